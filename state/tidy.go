package state

import (
	"context"
	"os"
	"path"
	"syscall"
	"time"
)

// unchangedRemover is a back end that can check an entry's time and remove it in one step.
type unchangedRemover interface {
	removeUnchanged(ctx context.Context, k key, modified time.Time) (bool, error)
}

// Shared reports whether other stores may use this shelf too, as under Options.AnswerDir.
func (s Shelf) Shared() bool { return s.backend() != s.store.backend }

// Touch sets an entry's Modified to now, to show that it is in use. The new time need
// not survive a power cut. It is no error if there is no such entry.
func (s Shelf) Touch(ctx context.Context, name string) error {
	k, err := s.key(name)
	if err != nil || s.untrusted(k) {
		return err
	}
	if files, ok := s.backend().(*fileBackend); ok {
		return files.touch(ctx, k)
	}
	return s.backend().update(ctx, []edit{{k, func(old content) (revision, error) { return revision{data: old.data}, nil }}})
}

// Expire removes an entry that [Shelf.List] returned, unless it has been written,
// touched or removed since. It reports whether it did.
func (s Shelf) Expire(ctx context.Context, entry Entry) (bool, error) {
	k, err := s.key(entry.Name)
	if err != nil {
		return false, err
	}
	if remover, ok := s.backend().(unchangedRemover); ok {
		return remover.removeUnchanged(ctx, k, entry.Modified)
	}
	err = s.backend().remove(ctx, k)
	return err == nil, err
}

// SweepTemp removes the temporary files of writers that were killed, and returns them by
// their path within the store. With dryRun it only lists them.
func (s *Store) SweepTemp(ctx context.Context, dryRun bool) ([]Entry, error) {
	files, ok := s.backend.(*fileBackend)
	if !ok {
		return nil, nil
	}
	d, err := files.readable(ctx, ".")
	if d == nil {
		return nil, err
	}
	now, _ := d.now()
	var swept []Entry
	for _, folder := range append(d.folders(), ".") {
		names, _ := d.names(folder) // A folder that cannot be read is another program's.
		for _, name := range names {
			if !isTempName(name) {
				continue
			}
			entry, abandoned := files.abandonedTemp(d, path.Join(folder, name), now)
			if abandoned && !dryRun {
				files.sweepTemp(d, entry.Name, now)
				_, err := d.fs.Lstat(entry.Name)
				abandoned = isAbsent(err)
			}
			if abandoned {
				swept = append(swept, entry)
			}
		}
	}
	return swept, context.Cause(ctx)
}

// abandonedTemp judges as sweepTemp does.
func (b *fileBackend) abandonedTemp(d *disk, name string, now time.Time) (Entry, bool) {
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
	return Entry{Name: name, Size: info.Size(), Modified: info.ModTime()}, free
}

func (b *fileBackend) touch(ctx context.Context, k key) error {
	d, err := b.readable(ctx, k.kind.folder)
	if d == nil {
		return err
	}
	if info, err := d.stat(k.name()); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := d.fs.open(k.name(), os.O_RDONLY, 0)
	if err != nil {
		return b.failed("touch", k.name(), err)
	}
	defer func() { _ = f.Close() }()
	return b.failed("touch", k.name(), f.touch())
}

// removeUnchanged does not sync: an entry that a power cut brings back expires again.
func (b *fileBackend) removeUnchanged(ctx context.Context, k key, modified time.Time) (removed bool, err error) {
	err = b.guarded(ctx, k, func(d *disk) error {
		info, err := d.stat(k.name())
		if isAbsent(err) {
			return nil
		}
		if err == nil && info.ModTime().Equal(modified) {
			err = d.remove(k.name())
			removed = err == nil
		}
		return b.failed("remove", k.name(), err)
	})
	return removed, err
}
