package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// TreeIdentity says what a program that runs in the checkout can read.
type TreeIdentity struct {
	// Digest covers every file.
	Digest string
	// Commit is empty if a file differs from the head commit.
	Commit string
}

// IdentifyTree returns the identity of the tree at [Session.AgentDir], which snapshot lists.
func (s *Session) IdentifyTree(ctx context.Context, snapshot *repo.Snapshot) (TreeIdentity, error) {
	var identity TreeIdentity
	if s.isExported && s.Head.Commit != "" {
		if identity.Digest, identity.Commit = s.identifyContent(ctx, snapshot); identity.Digest == "" {
			return identity, errors.New("identify the tree: git could not read it")
		}
		return identity, nil
	}
	var parts []string
	paths := snapshot.Paths()
	if s.Head.Commit != "" {
		seen, err := s.readWorkTree(ctx)
		if err != nil {
			return identity, fmt.Errorf("identify the tree: %w", err)
		}
		parts, paths = []string{seen.id, s.Checkout.Prefix}, seen.dirty
		if len(paths) == 0 {
			identity.Commit = s.Head.Commit
		}
	}
	for _, path := range paths {
		digest, _ := snapshot.Digest(path) // A deleted or unreadable file counts by its path.
		parts = append(parts, path, digest)
	}
	identity.Digest = text.DigestOf(parts...)
	return identity, nil
}

// PrefetchTree does the slow part of IdentifyTree early. If it fails, so will that.
func (s *Session) PrefetchTree(ctx context.Context) { _, _ = s.readWorkTree(ctx) }

// workTree is the head's tree id, and the paths that differ from it.
type workTree struct {
	id    string
	dirty []string
}

// readWorkTree asks git until it has an answer, which then stands for the session.
func (s *Session) readWorkTree(ctx context.Context) (*workTree, error) {
	if seen := s.workTree.Load(); seen != nil {
		return seen, nil
	}
	id, err := s.Checkout.Git(ctx, "rev-parse", s.Head.Commit+"^{tree}")
	if err != nil {
		return nil, err
	}
	dirty, err := s.DirtyPaths(ctx)
	if err != nil {
		return nil, err
	}
	seen := &workTree{id: string(id), dirty: dirty}
	s.workTree.Store(seen)
	return seen, nil
}
