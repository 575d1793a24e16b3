package history

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// Mainline tells which changes have merged. It asks git nothing until it must. The caller must close it.
type Mainline struct {
	open     func() error
	versions []*Findings
}

// NewMainline returns the head commit together with the default branch, unless headIsDefault says that they are one.
func NewMainline(ctx context.Context, s *session.Session, headIsDefault bool) *Mainline {
	m := &Mainline{}
	m.open = sync.OnceValue(func() error {
		if s.Checkout.IsShallow(ctx) {
			return errors.New("this clone is shallow; run: git fetch --unshallow")
		}
		commits := []string{s.Head.Commit}
		if !headIsDefault {
			branch, err := defaultCommit(ctx, s)
			if err != nil {
				return err
			}
			commits = slices.Compact(append(commits, branch))
		}
		for _, commit := range commits {
			snapshot, err := s.Checkout.Snapshot(ctx, repo.SnapshotOptions{Commit: commit, Committed: true, MaxFileBytes: s.Settings.Review.MaxFileBytes})
			if err != nil {
				return err
			}
			m.versions = append(m.versions, newFindings(ctx, s, snapshot, commit, true))
		}
		return nil
	})
	return m
}

func defaultCommit(ctx context.Context, s *session.Session) (string, error) {
	branch, err := s.Checkout.DefaultBranch(ctx)
	if err != nil {
		return "", errors.New("git knows no default branch: origin/HEAD, main, master or trunk")
	}
	return s.Checkout.Resolve(ctx, branch)
}

// Merged returns the ids of those findings whose change is present.
func (m *Mainline) Merged(ctx context.Context, records []state.Finding) (map[string]bool, error) {
	if err := m.open(); err != nil {
		return nil, err
	}
	merged := map[string]bool{}
	for _, h := range m.versions {
		if err := cmp.Or(h.identify(), h.learnPast(ctx, records)); err != nil {
			return nil, err
		}
		for i := range records {
			merged[records[i].ID] = merged[records[i].ID] || h.Version.Sighting(&records[i]) != nil
		}
		if err := h.snapshot.GitFailure(); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

// Close ends the git processes.
func (m *Mainline) Close() {
	for _, h := range m.versions {
		_ = h.snapshot.Close() // It was only read.
	}
}
