package session

import (
	"context"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/repo"
)

// startsEmpty reports whether the root stands for its head commit, and has files only once they are asked for.
func (s *Session) startsEmpty() bool { return s.Options.CheckOut != nil }

// readsCommit reports whether the session's files are those of its head commit, whatever is on disk.
func (s *Session) readsCommit() bool { return s.Scope.IsCommitted() || s.startsEmpty() }

// WriteFiles must come before any program runs in the root.
func (s *Session) WriteFiles(ctx context.Context) error {
	if !s.startsEmpty() {
		return nil
	}
	return s.Options.CheckOut(ctx)
}

// DirtyPaths lists what differed from the head commit when git first answered. Files that were never written out do not.
func (s *Session) DirtyPaths(ctx context.Context) ([]string, error) {
	if s.startsEmpty() {
		return nil, nil
	}
	d := &s.dirty
	d.mu.Lock()
	defer d.mu.Unlock()
	var err error
	if !d.known {
		d.paths, err = s.Checkout.DirtyPaths(ctx, s.Place.Ignored)
		d.known = err == nil
	}
	return slices.Clone(d.paths), err
}

type dirtyPaths struct {
	mu    sync.Mutex
	known bool
	paths []string
}

// UnreadObject returns git's failure to give a file, where no checkout has shown that it has them all.
func (s *Session) UnreadObject(snapshot *repo.Snapshot) error {
	if !s.startsEmpty() {
		return nil
	}
	return snapshot.GitFailure()
}
