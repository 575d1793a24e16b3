package state

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A guard is a short kernel lock around one read-modify-write. Its file is removed only by
// one who holds it, and a lock counts only if the file still has its name, so there is never a second holder.
//
// A lease shares the guard of its record. The only nesting is a finding's guard inside
// a lease's, and no one holds two findings' guards in one goroutine, so none can deadlock.
const (
	guardFolder = "guards"
	// guardStripes bounds the number of guard files for the kinds that grow without end.
	guardStripes = 256
	// defaultGuardWait is long for a write, so that only a frozen process or disk exceeds it.
	defaultGuardWait = 20 * time.Second
	clockFile        = guardFolder + "/clock"
)

var errGuardBusy = errors.New("another process is stuck in the middle of a write; resume it or end it")

func guardOf(k key) string {
	switch k.kind {
	case kindFeature, kindFeatureLease:
		return path.Join(guardFolder, k.id+".feature")
	case kindRunLease:
		k.kind = kindRun
	}
	return fmt.Sprintf("%s/%s-%02x", guardFolder, k.kind.folder, crc32.ChecksumIEEE([]byte(k.id))%guardStripes)
}

// guarded runs do under the guard of k.
func (b *fileBackend) guarded(ctx context.Context, k key, do func(*disk) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	d, err := b.location.forWriting()
	if err != nil {
		return err
	}
	guard, err := d.lockGuard(ctx, guardOf(k), b.guardWait)
	if err != nil {
		return b.failed("write", k.name(), err)
	}
	defer unlockAndClose(guard)
	return do(d)
}

// lockGuard starts over if the file was removed before it was locked.
func (d *disk) lockGuard(ctx context.Context, name string, limit time.Duration) (file, error) {
	for start := time.Now(); ; {
		isLate := time.Since(start) > limit
		guard, err := d.openGuard(name)
		if err != nil {
			return nil, err
		}
		if err = waitForLock(ctx, guard, limit); err == nil {
			err = d.checkNamed(guard, name)
		}
		if err == nil {
			return guard, nil
		}
		unlockAndClose(guard)
		if isLate || !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}

// checkNamed returns fs.ErrNotExist unless an open file is the one of that name.
func (d *disk) checkNamed(f file, name string) error {
	opened, err := f.Stat()
	if err != nil {
		return err
	}
	named, err := d.fs.Lstat(name)
	if err == nil && !os.SameFile(opened, named) {
		return fs.ErrNotExist
	}
	return err
}

// removeIdleGuard leaves the guard of a lease that is held. So the fence does not depend on
// checkNamed, which a process of an earlier release on the same volume lacks.
func (d *disk) removeIdleGuard(name string) {
	guard, err := d.fs.open(name, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer unlockAndClose(guard)
	if locked, _ := guard.tryLock(syscall.LOCK_EX); locked && d.checkNamed(guard, name) == nil && !d.guardsLease(name) {
		_ = d.fs.Remove(name) // Then the next collection tries again.
	}
}

func (d *disk) guardsLease(guard string) bool {
	for _, of := range []kind{kindFeatureLease, kindRunLease, kindNamedLease} {
		names, err := d.names(of.folder)
		if err != nil || slices.ContainsFunc(names, func(name string) bool { return guardOf(key{of, strings.TrimSuffix(name, of.suffix)}) == guard }) {
			return true
		}
	}
	return false
}

// waitForLock polls, because a blocking flock could be neither cancelled nor bounded.
func waitForLock(ctx context.Context, f file, limit time.Duration) error {
	const longestPause = 4 * time.Millisecond
	deadline := time.Now().Add(limit)
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, longestPause) {
		// The clock is read first, so that a process that was itself frozen gets one more try.
		late := time.Now().After(deadline)
		if locked, err := f.tryLock(syscall.LOCK_EX); locked || err != nil {
			return err
		}
		if late {
			return errGuardBusy
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause/2 + rand.N(pause)):
		}
	}
}

func (d *disk) openGuard(name string) (file, error) {
	if err := d.makeFolder(guardFolder); err != nil {
		return nil, err
	}
	info, err := d.fs.Lstat(name)
	if err == nil && info.Mode().IsRegular() {
		f, err := d.fs.open(name, os.O_RDWR, 0)
		if errors.Is(err, fs.ErrPermission) {
			// Another user's guard. Only NFS needs it writable.
			f, err = d.fs.open(name, os.O_RDONLY, 0)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return f, err
		}
	} else if err == nil {
		err = d.evict(name, fs.FileMode.IsRegular)
	}
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	f, err := d.fs.open(name, os.O_RDWR|os.O_CREATE, d.access.fileMode())
	if err == nil {
		d.access.grant(f, d.access.fileMode())
	}
	return f, err
}

// now reads the file system's clock, which is the one that stamps renewals, by touching
// a file. Where that cannot be done it falls back on this host's, and exact is false.
func (d *disk) now() (now time.Time, exact bool) {
	if ok, _ := d.hasFolder(guardFolder); !ok {
		return time.Now(), false
	}
	if info, err := d.fs.Lstat(clockFile); err != nil || !info.Mode().IsRegular() {
		return time.Now(), false
	}
	clock, err := d.fs.open(clockFile, os.O_RDONLY, 0)
	if err != nil {
		return time.Now(), false
	}
	defer func() { _ = clock.Close() }()
	if clock.touch() == nil {
		if info, err := clock.Stat(); err == nil {
			return info.ModTime(), true
		}
	}
	return time.Now(), false
}

// makeClock is for writers, so that a reader creates nothing.
func (d *disk) makeClock() error {
	clock, err := d.openGuard(clockFile)
	if err != nil {
		return err
	}
	return clock.Close()
}
