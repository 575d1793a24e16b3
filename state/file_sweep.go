package state

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"
)

// mutexSuffix ends the empty folders that clawpatch makes beside a lock while it changes it.
const mutexSuffix = ".json.lock"

func (b *fileBackend) sweep(ctx context.Context, depth sweepDepth) {
	d, _ := b.readable(ctx, ".")
	if d == nil {
		return
	}
	folders := []string{kindFeature.folder, kindFeatureLease.folder, kindNamedLease.folder}
	if depth != sweepQuick {
		folders = d.folders()
	}
	now, _ := d.now()
	for _, folder := range append(folders, ".") {
		names, _ := d.names(folder)
		for _, name := range names {
			if ctx.Err() != nil {
				return
			}
			switch {
			case isTempName(name):
				b.sweepTemp(d, path.Join(folder, name), now, false)
			case folder == kindFeatureLease.folder && strings.HasSuffix(name, mutexSuffix):
				b.sweepMutex(d, path.Join(folder, name), now, depth == sweepForced)
			}
		}
	}
}

// isTempName is strict, since the state directory may hold other programs' files.
func isTempName(name string) bool {
	random, ok := strings.CutPrefix(name, tempPrefix)
	return ok && len(random) == 16 && strings.Trim(random, "0123456789abcdef") == ""
}

// sweepTemp removes a temporary file that no one has locked, and reports whether it did or,
// with dryRun, would. It holds a lock meanwhile, so a writer that has created the file but
// not yet locked it notices and starts over.
func (b *fileBackend) sweepTemp(d *disk, name string, now time.Time, dryRun bool) (Entry, bool) {
	info, err := d.fs.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || (!b.policy.probe && now.Sub(info.ModTime()) < b.policy.grace) {
		return Entry{}, false
	}
	f, err := d.fs.open(name, os.O_RDONLY, 0)
	if err != nil {
		return Entry{}, false
	}
	defer unlockAndClose(f)
	free, _ := f.tryLock(syscall.LOCK_SH)
	return Entry{Name: name, Size: info.Size(), Modified: info.ModTime()}, free && (dryRun || d.remove(name) == nil)
}

func (b *fileBackend) sweepMutex(d *disk, name string, now time.Time, force bool) {
	if info, err := d.fs.Lstat(name); err == nil && (force || now.Sub(info.ModTime()) > b.policy.grace) {
		_ = d.fs.Remove(name)
	}
}

// folders lists the real folders at the top of the store, but for the guards.
func (d *disk) folders() []string {
	names, _ := d.names(".")
	folders := names[:0]
	for _, name := range names {
		if info, err := d.fs.Lstat(name); err == nil && info.IsDir() && name != guardFolder {
			folders = append(folders, name)
		}
	}
	return folders
}

func (b *fileBackend) folders(ctx context.Context) ([]string, error) {
	d, err := b.readable(ctx, ".")
	if d == nil {
		return nil, err
	}
	return slices.DeleteFunc(d.folders(), func(name string) bool { return checkID(name) != nil }), nil
}
