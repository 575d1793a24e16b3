package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/clawrun/clawrun/state"
)

// maxPacks is how many fetches a mirror collects before it is packed again.
const maxPacks = 50

// Sweep removes the trees of dead processes and the mirrors last used before a time, and
// repacks the others. It keeps a mirror whose key is in wanted, or that a tree borrows from.
func (m *Mirrors) Sweep(ctx context.Context, before time.Time, wanted map[string]bool) error {
	entries, err := os.ReadDir(m.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	errs := []error{err}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if err := m.sweep(ctx, entry.Name(), before, wanted[entry.Name()]); err != nil {
			errs = append(errs, fmt.Errorf("sweep the mirror %s: %w", entry.Name(), err))
		}
	}
	return errors.Join(errs...)
}

func (m *Mirrors) sweep(ctx context.Context, key string, before time.Time, wanted bool) error {
	lease, err := m.hold(ctx, key)
	if err != nil {
		return err
	}
	defer lease.Release(ctx) //nolint:errcheck // A lease that stays is found stale.
	home := filepath.Join(m.Dir, key)
	borrowed, err := m.sweepTrees(ctx, filepath.Join(home, treeFolder))
	if err != nil {
		return err
	}
	gitDir := filepath.Join(home, mirrorFolder)
	if used, err := os.Stat(filepath.Join(gitDir, usedFile)); !wanted && !borrowed && (errors.Is(err, fs.ErrNotExist) || err == nil && used.ModTime().Before(before)) {
		return errors.Join(discard(gitDir), os.RemoveAll(home))
	}
	if packs, _ := filepath.Glob(filepath.Join(gitDir, "objects", "pack", "*.pack")); len(packs) > maxPacks {
		// A commit on no branch stays for as long as a run of it may. A busy mirror may never be without a tree.
		prune := before.UTC().Format(time.RFC3339)
		if borrowed {
			prune = "never"
		}
		_, err = m.inMirror(lease.Context(), gitDir, "gc", "--quiet", "--force", "--prune="+prune)
	}
	return err
}

func (m *Mirrors) sweepTrees(ctx context.Context, dir string) (inUse bool, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	for _, entry := range entries {
		lease, err := m.Leases.Hold(ctx, treeLease(entry.Name()), leaseRunID)
		if _, held := errors.AsType[*state.LockedError](err); held {
			inUse = true
			continue
		}
		if err == nil {
			err = errors.Join(lease.Release(ctx), os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
		if err != nil {
			return false, err
		}
	}
	return inUse, nil
}
