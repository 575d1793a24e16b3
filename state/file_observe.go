package state

import (
	"context"
	"errors"
	"io/fs"
	"os"
)

func (b *fileBackend) lock(ctx context.Context, lease key) (*LockStatus, error) {
	d, err := b.readable(ctx, lease.kind.folder)
	if d == nil {
		return nil, err
	}
	status, _, err := b.examine(d, lease)
	return status, err
}

// examine observes a lock and judges it. The status is nil if there is no lock.
// Without the guard, the verdict may be out of date by the time it returns.
func (b *fileBackend) examine(d *disk, lease key) (*LockStatus, observation, error) {
	for {
		seen, err := b.observe(d, lease)
		if isAbsent(err) {
			return nil, seen, nil
		}
		if err != nil {
			return nil, seen, b.failed("read", lease.name(), err)
		}
		status := judge(seen, b.self(), b.policy)
		status.Name = lease.id
		// A holder that released while we looked would seem to have died.
		if status.Stale && seen.lock != nil {
			again, err := d.readLock(lease)
			if isAbsent(err) || (again != nil && again.Token != seen.lock.Token) {
				continue
			}
		}
		return &status, seen, nil
	}
}

func (b *fileBackend) observe(d *disk, lease key) (observation, error) {
	seen, f, err := d.openLock(lease)
	if err != nil {
		return seen, err
	}
	seen.tracked = b.untrusted(lease.name())
	now, exact := d.now()
	seen.now = now
	if f == nil {
		return seen, nil
	}
	defer func() { _ = f.Close() }()
	// A time in the future would keep the lock young until then, so its age starts over now.
	if exact && seen.modified.After(now.Add(clockSlack)) {
		_ = f.touch()
	}
	switch self := b.self(); {
	case seen.lock == nil:
	case kernelDecides(seen, self, b.policy):
		seen.locked, err = lockedByOthers(f)
	case sameHost(seen.lock, self):
		seen.process = findProcess(seen.lock.PID)
	case sameName(seen.lock, self):
		seen.witnessFree = b.witness.isFree(seen.lock.Witness)
	}
	return seen, err
}

// openLock reads a lock and returns it still open, unless it is not a regular file.
// It follows no link, wherever the store is.
func (d *disk) openLock(lease key) (seen observation, f file, err error) {
	info, err := d.fs.Lstat(lease.name())
	if err != nil {
		return seen, nil, err
	}
	if !info.Mode().IsRegular() {
		return observation{irregular: true, flaw: irregular(info).flaw, modified: info.ModTime()}, nil, nil
	}
	if f, err = d.fs.open(lease.name(), os.O_RDONLY, 0); err != nil {
		return seen, nil, err
	}
	var stored content
	if info, err = f.Stat(); err == nil {
		stored, err = readOpen(f, info, lease.kind.maxBytes)
	}
	if err != nil {
		return seen, nil, errors.Join(err, f.Close())
	}
	seen = observation{flaw: stored.flaw, inode: inodeOf(info), modified: info.ModTime()}
	if seen.flaw == nil {
		seen.lock, seen.flaw = parseLock(stored.data)
	}
	return seen, f, nil
}

// readLock returns nil for a lock that names no holder.
func (d *disk) readLock(lease key) (*lockFile, error) {
	seen, f, err := d.openLock(lease)
	if f != nil {
		_ = f.Close()
	}
	return seen.lock, err
}

// removeLock sets aside what is not a file, since it may be a folder with something in it.
func (d *disk) removeLock(lease key, seen observation) error {
	if !seen.irregular {
		return d.remove(lease.name())
	}
	movedTo, err := d.setAside(lease.name(), nil)
	if err == nil {
		d.warnings.add(&UnreadableError{Name: lease.name(), MovedTo: movedTo, Err: seen.flaw})
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
