package state

import (
	"context"
	"errors"
	"io/fs"
)

// errLockAppeared means that a program which takes no guard, such as clawpatch, got in first.
var errLockAppeared = errors.New("another program has just claimed it")

func (b *fileBackend) claim(ctx context.Context, lease key, runID string, subject func(Holder) edit) (tenure, *LockStatus, error) {
	d, err := b.location.forWriting()
	if err != nil {
		return nil, nil, err
	}
	if err := errors.Join(d.makeFolder(lease.kind.folder), d.makeClock()); err != nil {
		return nil, nil, b.failed("write", lease.name(), err)
	}
	// A live lock is refused without the guard, so that waiters never slow its holder.
	status, err := b.lock(ctx, lease)
	if err != nil {
		return nil, nil, err
	}
	var held *fileTenure
	if status == nil || status.Stale {
		err = b.guarded(ctx, lease, func(d *disk) (err error) {
			var seen observation
			if status, seen, err = b.examine(d, lease); err != nil || (status != nil && !status.Stale) {
				return err
			}
			held, err = b.take(d, lease, runID, status != nil, seen, subject)
			return err
		})
	}
	switch {
	case held != nil:
		return held, status, nil
	case errors.Is(err, errGuardBusy):
		status = busy(lease, status, errGuardBusy)
	case errors.Is(err, errLockAppeared):
		status = busy(lease, status, errLockAppeared)
	case err != nil:
		return nil, nil, err
	}
	return nil, nil, &LockedError{Lock: *status, named: lease.kind != kindFeatureLease}
}

// busy describes a lease that is free or stale by the rules, but cannot be had just now.
func busy(lease key, last *LockStatus, why error) *LockStatus {
	status := &LockStatus{Name: lease.id, Rule: RuleKernel, Reason: why.Error()}
	if last != nil {
		status.Holder, status.Age = last.Holder, last.Age
	}
	return status
}

// take runs under the guard. It publishes the lock first and then the subject, so that a
// record that says claimed or running is never ahead of its lock.
func (b *fileBackend) take(d *disk, lease key, runID string, stale bool, seen observation, subject func(Holder) edit) (*fileTenure, error) {
	lock := b.newLock(runID)
	writeSubject := func() error { return nil }
	if subject != nil {
		var err error
		if writeSubject, err = b.prepare(d, subject(lock.Holder), false); err != nil {
			return nil, err
		}
	}
	if seen.irregular {
		if err := d.removeLock(lease, seen); err != nil {
			return nil, b.failed("set aside", lease.name(), err)
		}
	}
	f, err := d.publish(lease, lock, stale && !seen.irregular)
	if err != nil {
		return nil, b.failed("write", lease.name(), err)
	}
	held := &fileTenure{backend: b, disk: d, lease: lease, token: lock.Token, file: f}
	if err := held.start(writeSubject); err != nil {
		// A run's lease stays, in case its record was written after all.
		if lease.kind != kindRunLease {
			_ = d.remove(lease.name())
		}
		held.abandon()
		return nil, err
	}
	return held, nil
}

// start makes a new lease as durable as it needs to be. A feature's lock and its claimed
// mark mean nothing after a power cut. A run's lease is how the run is found afterwards.
func (t *fileTenure) start(writeSubject func() error) error {
	if t.lease.kind != kindFeatureLease {
		if err := t.sync(t.lease.kind); err != nil {
			return err
		}
	}
	if err := writeSubject(); err != nil || t.lease.kind != kindRunLease {
		return err
	}
	return t.sync(kindRun)
}

func (b *fileBackend) newLock(runID string) *lockFile {
	self := b.self()
	lock := &lockFile{
		Holder: Holder{RunID: runID, LockedAt: Now(), Hostname: self.hostname, PID: self.pid},
		Token:  randomHex(16), BootID: self.bootID, Namespaces: self.namespaces, ProcessStart: self.start,
		RenewalMS: b.policy.renewalPeriod().Milliseconds(),
	}
	if !b.policy.probe && len(self.namespaces) > 0 {
		lock.Witness = b.witness.own()
	}
	return lock
}

// publish puts a complete lock in place, with the kernel lock already on it. A takeover
// renames it over the stale one, so the path is never empty. A first claim links it,
// which fails if a program that takes no guard was quicker.
func (d *disk) publish(lease key, lock *lockFile, replace bool) (file, error) {
	t, err := d.createTemp(lease.kind.folder)
	if err != nil {
		return nil, err
	}
	lock.Device, lock.Inode = t.inode.device, t.inode.number
	data, err := lock.encode()
	if err == nil {
		_, err = t.Write(data)
	}
	if err == nil && lease.kind != kindFeatureLease {
		err = t.Sync()
	}
	if err == nil {
		err = d.place(t, lease.name(), replace)
	}
	d.dropName(t)
	if err == nil {
		return t.file, nil
	}
	unlockAndClose(t)
	if errors.Is(err, fs.ErrExist) {
		return nil, errLockAppeared
	}
	return nil, err
}

func (b *fileBackend) clear(ctx context.Context, lease key, allow func(*LockStatus) bool, subject *edit) error {
	return b.guarded(ctx, lease, func(d *disk) error {
		if err := d.makeFolder(lease.kind.folder); err != nil {
			return b.failed("write", lease.name(), err)
		}
		status, seen, err := b.examine(d, lease)
		if err != nil || !allow(status) {
			return err
		}
		if subject != nil {
			if err := b.applyAndSync(d, *subject); err != nil {
				return err
			}
		}
		if status == nil {
			return nil
		}
		return b.failed("remove", lease.name(), d.removeLock(lease, seen))
	})
}

func (b *fileBackend) applyAndSync(d *disk, e edit) error {
	if err := b.apply(d, e); err != nil {
		return err
	}
	return b.failed("sync", e.key.kind.folder, d.sync(e.key.kind.folder))
}
