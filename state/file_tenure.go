package state

import "context"

// fileTenure is a lock that this process has published, and the open file whose kernel
// lock proves it alive.
type fileTenure struct {
	backend *fileBackend
	disk    *disk
	lease   key
	token   string
	file    file
}

// renew touches the open file and not the path, so it cannot refresh a successor's lock.
func (t *fileTenure) renew(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	touchErr := t.file.touch()
	if err := t.fence(); err != nil {
		return err
	}
	return t.backend.failed("renew", t.lease.name(), touchErr)
}

// fence returns ErrLeaseLost unless the lock is still this tenure's.
// Under the guard, the answer stays true until the guard is let go.
func (t *fileTenure) fence() error {
	lock, err := t.disk.readLock(t.lease)
	if err != nil && !isAbsent(err) {
		return t.backend.failed("read", t.lease.name(), err)
	}
	if lock == nil || lock.Token != t.token {
		return ErrLeaseLost
	}
	return nil
}

// commit has each step durable before the next: the other records, the lease's own
// record, and the removal of the lock. Every prefix of that is a valid state.
func (t *fileTenure) commit(ctx context.Context, edits []edit, release bool) error {
	b := t.backend
	var own *edit
	if last := len(edits) - 1; last >= 0 && guardOf(edits[last].key) == guardOf(t.lease) {
		own, edits = &edits[last], edits[:last]
	}
	return b.guarded(ctx, t.lease, func(d *disk) error {
		if err := t.fence(); err != nil {
			return err
		}
		if err := b.update(ctx, edits); err != nil {
			return err
		}
		if own != nil {
			if err := b.applyAndSync(d, *own); err != nil {
				return err
			}
		}
		if !release {
			return nil
		}
		if err := d.remove(t.lease.name()); err != nil {
			return b.failed("remove", t.lease.name(), err)
		}
		unlockAndClose(t.file)
		return nil
	})
}

// abandon needs no free space, and works on the open file, so it cannot harm a successor's lock.
func (t *fileTenure) abandon() {
	if !t.backend.policy.probe {
		// Rule L3 would keep the lock for as long as this process lives. Empty and old, it is stale by L1.
		_ = t.file.Truncate(0)
		_ = t.file.backdate()
	}
	unlockAndClose(t.file)
}

func (t *fileTenure) sync(of kind) error {
	return t.backend.failed("sync", of.folder, t.disk.sync(of.folder))
}
