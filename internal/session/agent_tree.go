package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/scratch"
)

// isElsewhere reports whether the working tree lacks the index or the named commit that snapshot lists.
func (s *Session) isElsewhere(ctx context.Context, snapshot *repo.Snapshot) (bool, error) {
	switch {
	case s.Scope.Staged:
		return s.Checkout.HasUnstagedChanges(ctx)
	case !s.Scope.NamesHead():
		return false, nil
	case s.Head.Commit != s.checkedOut:
		return true, nil
	}
	dirty, err := s.DirtyPaths(ctx)
	return slices.ContainsFunc(dirty, snapshot.Has), err
}

// AgentDir is where a reviewing program finds the code.
func (s *Session) AgentDir() string { return cmp.Or(s.exported, s.Checkout.Root) }

// ExportForAgents writes the reviewed files to a scratch tree if the working tree does not hold them,
// and has agents run there. It must come before any question. The caller must call remove.
func (s *Session) ExportForAgents(ctx context.Context, snapshot *repo.Snapshot, runID string) (remove func(), err error) {
	if elsewhere, err := s.isElsewhere(ctx, snapshot); err != nil || !elsewhere {
		return func() {}, err
	}
	if s.isExported = true; s.PlanOnly {
		return func() {}, nil
	}
	environ := s.Settings.Environ
	owner := scratch.Owner{
		Store: s.Store, RunID: runID, Purpose: "review", Environ: environ, Homes: scratch.Homes(s.Store.Location(), scratch.Top(s.Checkout), environ),
	}
	tree, root, err := scratch.Export(ctx, owner, s.Checkout, s.Head.Commit, snapshot)
	if err != nil {
		return nil, err
	}
	s.exported = root
	return func() {
		closing, cancel := s.Closing(ctx)
		defer cancel()
		if err := tree.Close(closing); err != nil {
			s.Warn(fmt.Sprintf("%v; `%s gc` reclaims it", err, s.Options.Program))
		}
	}, nil
}

// RefuseLinterElsewhere is for a linter, which needs the dependencies that only the working tree has.
func (s *Session) RefuseLinterElsewhere(ctx context.Context, snapshot *repo.Snapshot) error {
	switch elsewhere, err := s.isElsewhere(ctx, snapshot); {
	case err != nil || !elsewhere:
		return err
	case s.Scope.Staged:
		return config.Invalid("a linter reads the working tree, which has unstaged changes; stage or stash them, or leave out its lane")
	default:
		return config.Invalid("a linter reads the working tree, which differs from %.12s; check that commit out with no other change, or leave out its lane", s.Head.Commit)
	}
}
