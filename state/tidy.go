package state

import (
	"context"
	"path"
)

// Shared reports whether other stores may use this shelf too, as under Options.AnswerDir.
func (s Shelf) Shared() bool { return s.backend() != s.store.backend }

// Touch sets an entry's Modified to now, to show that it is in use. The new time need
// not survive a power cut. It is no error if there is no such entry.
func (s Shelf) Touch(ctx context.Context, name string) error {
	k, err := s.key(name)
	if err != nil || s.untrusted(k) {
		return err
	}
	return s.backend().touch(ctx, k)
}

// Expire removes an entry that [Shelf.List] returned, unless it has been written,
// touched or removed since. It reports whether it did.
func (s Shelf) Expire(ctx context.Context, entry Entry) (bool, error) {
	k, err := s.key(entry.Name)
	if err != nil {
		return false, err
	}
	return s.backend().removeUnchanged(ctx, k, entry.Modified)
}

// SweepTemp removes the temporary files of writers that were killed, and returns them by
// their path within the store. With dryRun it only lists them. It also removes the idle guards, which are empty.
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
			if entry, ok := files.sweepTemp(d, path.Join(folder, name), now, dryRun); ok {
				swept = append(swept, entry)
			}
		}
	}
	if !dryRun {
		s.sweepGuards(ctx, files, d)
	}
	return swept, context.Cause(ctx)
}

// sweepGuards does nothing without the probe, since kernel locks are then not trusted to tell what is idle.
func (s *Store) sweepGuards(ctx context.Context, files *fileBackend, d *disk) {
	entries, _ := files.entries(ctx, kind{folder: guardFolder}) // They only take up names.
	for _, entry := range entries {
		if name := path.Join(guardFolder, entry.Name); files.policy.probe && name != clockFile && entry.Size == 0 && !s.untrusted(name) {
			d.removeIdleGuard(name)
		}
	}
}
