package state

import (
	"context"
	"fmt"
	"slices"
)

// CopyOptions tunes [Store.CopyTo].
type CopyOptions struct {
	// Overwrite replaces what the destination has under the same name with other content.
	Overwrite bool
}

// Copied is what [Store.CopyTo] did. Names are paths within a store, such as findings/fnd_1.json.
type Copied struct {
	// Written counts what the destination lacked or had replaced; Unchanged what it had already.
	Written, Unchanged int
	// Kept names what the destination has with other content, and kept.
	Kept []string
	// Skipped holds one error for each thing that could not be copied.
	Skipped []error
}

// CopyTo copies every record and shelf into another store, byte for byte, whether or not it
// can be read. It deletes nothing, and running it again finishes a copy that was cut short.
//
// Leases are not copied, so the error is a *LockedError while either store has a live one,
// and a run that was left running arrives as cancelled. What [Options.Untrusted] names is
// skipped, since it would be trusted where it arrives. An empty store is ErrNotFound.
func (s *Store) CopyTo(ctx context.Context, to *Store, options CopyOptions) (Copied, error) {
	for _, store := range []*Store{s, to} {
		if err := store.checkIdle(ctx); err != nil {
			return Copied{}, err
		}
	}
	folders, err := s.backend.folders(ctx)
	if err != nil {
		return Copied{}, err
	}
	c := &copier{from: s, to: to, options: options, folders: slices.Clone(folders)}
	if s.answers != s.backend {
		if err := c.copyFolder(ctx, s.answers, string(Answers)); err != nil {
			return c.Copied, err
		}
	}
	// As in a commit, features come after their findings. The project record, which marks a store as initialised, is last.
	last := []string{kindFeature.folder, kindProject.folder}
	folders = slices.DeleteFunc(folders, func(folder string) bool { return slices.Contains(last, folder) || staysBehind(folder) })
	slices.Sort(folders)
	for _, folder := range append(folders, last...) {
		if err := c.copyFolder(ctx, s.backend, folder); err != nil {
			return c.Copied, err
		}
	}
	if c.Written+c.Unchanged+len(c.Kept)+len(c.Skipped) == 0 {
		return c.Copied, fmt.Errorf("state %w in %s", ErrNotFound, s.location)
	}
	for _, id := range c.running {
		if _, err := to.closeRun(ctx, id, "its state was moved"); err != nil {
			return c.Copied, err
		}
	}
	return c.Copied, nil
}

// staysBehind knows the folders that mean something only on their own host.
func staysBehind(folder string) bool {
	return slices.Contains([]string{kindFeatureLease.folder, kindNamedLease.folder, guardFolder, "scratch", "derived"}, folder)
}

func (s *Store) checkIdle(ctx context.Context) error {
	for _, of := range []kind{kindRunLease, kindFeatureLease, kindNamedLease} {
		locks, err := s.locksOf(ctx, of)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(locks, func(lock LockStatus) bool { return !lock.Stale }); i >= 0 {
			return fmt.Errorf("%s is in use: %w", s.location, &LockedError{Lock: locks[i], named: of != kindFeatureLease})
		}
	}
	return nil
}
