package session

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// View returns the reviewed files as findings are judged against them.
func (s *Session) View(ctx context.Context, snapshot *repo.Snapshot) *findings.View {
	// A run that was cancelled still judges what it has read.
	ctx = context.WithoutCancel(ctx)
	return &findings.View{
		Tree:     snapshot,
		History:  s.newHistory(ctx, snapshot, s.Head.Commit, func() ([]string, error) { return s.pathsBeyondHead(ctx) }),
		Identify: sync.OnceValues(func() (string, string) { return s.identifyContent(ctx, snapshot) }),
		Contains: func(commit string) bool { return s.IsAncestor(ctx, commit, s.Head.Commit) },
	}
}

func (s *Session) viewOfCommit(ctx context.Context, files *repo.Snapshot, commit string) *findings.View {
	return &findings.View{
		Tree:     files,
		History:  s.newHistory(ctx, files, commit, func() ([]string, error) { return nil, nil }),
		Identify: sync.OnceValues(func() (string, string) { return s.treeDigest(ctx, commit, nil), commit }),
		Contains: func(ancestor string) bool { return s.IsAncestor(ctx, ancestor, commit) },
	}
}

// identifyContent differs from IdentifyTree in that it leaves out what is not under review:
// uncommitted changes in a run that reads a commit, and untracked files unless they are part of the change.
// If git fails it returns nothing, which matches no stored tree.
func (s *Session) identifyContent(ctx context.Context, snapshot *repo.Snapshot) (tree, commit string) {
	if s.Head.Commit == "" {
		identity, _ := s.IdentifyTree(ctx, snapshot)
		return identity.Digest, ""
	}
	paths, err := s.pathsBeyondHead(ctx)
	if err != nil {
		return "", ""
	}
	var differing []string
	for _, path := range paths {
		if s.Scope.IncludeDirty || !snapshot.Has(path) || snapshot.IsTracked(path) {
			digest, _ := snapshot.Digest(path) // A deleted or unreadable file counts by its path.
			differing = append(differing, path, digest)
		}
	}
	if len(differing) == 0 {
		commit = s.Head.Commit
	}
	return s.treeDigest(ctx, s.Head.Commit, differing), commit
}

// pathsBeyondHead lists the paths in which the snapshot differs from the head commit.
func (s *Session) pathsBeyondHead(ctx context.Context) ([]string, error) {
	switch {
	case s.readsCommit():
		return nil, nil
	case s.Scope.Staged:
		return s.Checkout.StagedPaths(ctx, s.Head.Commit)
	}
	seen, err := s.readWorkTree(ctx)
	if err != nil {
		return nil, err
	}
	return seen.dirty, nil
}

func (s *Session) treeDigest(ctx context.Context, commit string, differing []string) string {
	var id string
	if seen := s.workTree.Load(); seen != nil && commit == s.Head.Commit {
		id = seen.id
	} else if out, err := s.Checkout.Git(ctx, "rev-parse", commit+"^{tree}"); err == nil {
		id = string(out)
	} else {
		return ""
	}
	return text.DigestOf(append([]string{id, s.Checkout.Prefix}, differing...)...)
}

// ChangeRules returns the rules of this diff run. The caller must call done.
func (s *Session) ChangeRules(ctx context.Context, m *CheckoutMap, known *findings.Known, runID string) (rules *findings.Change, done func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var baseFiles *repo.Snapshot
	rules = &findings.Change{Known: known, RunID: runID, Diff: s.Diff}
	rules.Base = sync.OnceValue(func() *findings.View {
		base := s.Base()
		if base == "" {
			return nil
		}
		var err error
		baseFiles, err = s.Checkout.Snapshot(ctx, repo.SnapshotOptions{
			Commit: base, Committed: true, IgnoreDirs: s.Place.Ignored, MaxFileBytes: s.Settings.Review.MaxFileBytes,
			Cache: s.cache(), Near: m.Snapshot,
		})
		if err != nil {
			s.Warn(fmt.Sprintf("the base commit cannot be listed, so no finding counts as known there: %v", err))
			return nil
		}
		return s.viewOfCommit(ctx, baseFiles, base)
	})
	rules.ContentAtBase = func(path string) string {
		owner, owned := m.Owner(path)
		if !owned {
			return ""
		}
		var atBase mapper.Feature
		for _, file := range slices.Sorted(slices.Values(PathsOf(owner))) {
			if digest, err := baseFiles.Digest(file); err == nil {
				atBase.Files = append(atBase.Files, mapper.File{Path: file, Digest: digest})
			}
		}
		return ContentDigest(&atBase)
	}
	rules.IsOwnCommit = func(commit string) bool { return s.isOwnCommit(ctx, commit) }
	rules.Run = s.runReader(ctx)
	return rules, func() {
		if baseFiles != nil {
			_ = baseFiles.Close() // It was only read.
		}
		cancel()
	}
}

// runReader reads each run's record once. One that is gone, or that the checkout wrote, is empty.
func (s *Session) runReader(ctx context.Context) func(id string) state.Run {
	var mu sync.Mutex
	read := map[string]state.Run{}
	return func(id string) state.Run {
		mu.Lock()
		defer mu.Unlock()
		if _, found := read[id]; !found && !s.Place.Tracked["runs/"+id+".json"] {
			ctx, cancel := s.Closing(ctx)
			defer cancel()
			record, _ := s.Store.Runs().Get(ctx, id)
			read[id] = state.Run{HeadSHA: record.HeadSHA, BaseSHA: record.BaseSHA}
		}
		return read[id]
	}
}
