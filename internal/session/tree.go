package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// Identity tells one state of the files from every other.
type Identity struct {
	// Tree is a digest of all the files.
	Tree string
	// Commit is empty if a file differs from the head commit.
	Commit string
}

// Identify returns the identity of the files under review, which snapshot lists. That leaves out
// uncommitted changes in a run that reads a commit, and untracked files unless they are part of the change.
func (s *Session) Identify(ctx context.Context, snapshot *repo.Snapshot) (Identity, error) {
	paths, err := s.PathsBeyondHead(ctx)
	if err != nil {
		return Identity{}, fmt.Errorf("identify the tree: %w", err)
	}
	return s.identify(ctx, snapshot, slices.DeleteFunc(paths, func(path string) bool {
		return !s.Scope.IncludeDirty && snapshot.Has(path) && !snapshot.IsTracked(path)
	}))
}

// IdentifyWorkTree returns the identity of all that a program can read in the checkout.
func (s *Session) IdentifyWorkTree(ctx context.Context, snapshot *repo.Snapshot) (identity Identity, err error) {
	var dirty []string
	if s.Head.Commit != "" {
		if dirty, err = s.DirtyPaths(ctx); err != nil {
			return identity, fmt.Errorf("identify the tree: %w", err)
		}
	}
	return s.identify(ctx, snapshot, dirty)
}

// identify returns the identity of the head commit with these paths as snapshot has them.
func (s *Session) identify(ctx context.Context, snapshot *repo.Snapshot, differing []string) (Identity, error) {
	if s.Head.Commit == "" {
		differing = snapshot.Paths()
	}
	var parts []string
	for _, path := range differing {
		digest, _ := snapshot.Digest(path) // A deleted or unreadable file counts by its path.
		parts = append(parts, path, digest)
	}
	if s.Head.Commit == "" {
		return Identity{Tree: text.DigestOf(parts...)}, nil
	}
	return s.IdentifyCommit(ctx, s.Head.Commit, parts...)
}

// IdentifyCommit returns the identity of a commit's files. differing holds the paths and digests of files that replace some.
func (s *Session) IdentifyCommit(ctx context.Context, commit string, differing ...string) (Identity, error) {
	id, known := s.treeIDs.Load(commit)
	if !known {
		out, err := s.Checkout.Git(ctx, "rev-parse", commit+"^{tree}")
		if err != nil {
			return Identity{}, fmt.Errorf("identify the tree: %w", err)
		}
		id, _ = s.treeIDs.LoadOrStore(commit, string(out))
	}
	identity := Identity{Tree: text.DigestOf(append([]string{id.(string), s.Checkout.Prefix}, differing...)...)}
	if len(differing) == 0 {
		identity.Commit = commit
	}
	return identity, nil
}

// PathsBeyondHead lists the paths in which the files under review differ from the head commit.
func (s *Session) PathsBeyondHead(ctx context.Context) ([]string, error) {
	switch {
	case s.readsCommit(), s.Head.Commit == "":
		return nil, nil
	case s.Scope.Staged:
		return s.Checkout.StagedPaths(ctx, s.Head.Commit)
	default:
		return s.DirtyPaths(ctx)
	}
}

// IsElsewhere reports whether the working tree lacks the index or the named commit that snapshot lists.
func (s *Session) IsElsewhere(ctx context.Context, snapshot *repo.Snapshot) (bool, error) {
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
