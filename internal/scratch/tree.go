// Package scratch makes throwaway trees in which programs can run without touching the
// user's files or repository.
//
// A tree is a repository of its own with a detached head. It borrows the source's objects
// and has a copy of its refs, but shares no config, hook, remote or credential with it.
//
// The order is lease, record, tree, and the reverse at the end. So every tree has a
// record, and a record whose lease is stale or gone has no owner.
package scratch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/state"
)

// Owner says who wants a tree, and where.
type Owner struct {
	// Store gives the lease that shows the owner to be alive.
	Store *state.Store
	// Homes is what [Homes] returns for that store.
	Homes          []string
	RunID, Purpose string
	// Environ is git's environment.
	Environ config.Environ
}

// Tree is a scratch tree. The caller must close it.
type Tree struct {
	// Dir is the top of the tree.
	Dir string

	lease *state.Lease
}

func create(ctx context.Context, owner Owner, record Record, fill func(*Tree) error) (*Tree, error) {
	home, err := firstUsable(owner.Homes)
	if err != nil {
		return nil, err
	}
	record.SchemaVersion, record.RunID, record.Purpose, record.CreatedAt = 1, owner.RunID, owner.Purpose, state.Now()
	record.Lease = "scratch-" + strings.ToLower(rand.Text()[:12])
	t := &Tree{Dir: filepath.Join(home, record.Lease)}
	if t.lease, err = owner.Store.Hold(ctx, record.Lease, owner.RunID); err != nil {
		return nil, fmt.Errorf("take a lease for a scratch tree: %w", err)
	}
	if err = writeRecord(t.Dir, &record); err == nil {
		err = os.Mkdir(t.Dir, 0o700)
	}
	if err == nil {
		err = fill(t)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make a scratch tree: %w", err), t.Close(ctx))
	}
	return t, nil
}

// Context ends with the context that the tree was made with, or when its lease is lost.
func (t *Tree) Context() context.Context { return t.lease.Context() }

// Close removes the tree, its record and its lease, even if ctx has ended.
func (t *Tree) Close(ctx context.Context) error {
	return errors.Join(Remove(t.Dir), t.lease.Release(ctx))
}
