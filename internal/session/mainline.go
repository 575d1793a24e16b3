package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// Mainline tells which changes have merged. It asks git nothing until it must. The caller must close it.
type Mainline struct {
	views     func() ([]*findings.View, error)
	snapshots []*repo.Snapshot
	ancestry  *ancestry
}

// Mainline returns the head commit together with the default branch, unless headIsDefault says that they are one.
func (s *Session) Mainline(ctx context.Context, headIsDefault bool) *Mainline {
	m := &Mainline{ancestry: &s.ancestry}
	m.views = sync.OnceValues(func() (views []*findings.View, err error) {
		if s.Checkout.IsShallow(ctx) {
			return nil, errors.New("this clone is shallow; run: git fetch --unshallow")
		}
		commits := []string{s.Head.Commit}
		if !headIsDefault {
			branch, err := s.Checkout.DefaultBranch(ctx)
			if err == nil {
				branch, err = s.Checkout.Resolve(ctx, branch)
			}
			if err != nil {
				return nil, errors.New("git knows no default branch: origin/HEAD, main, master or trunk")
			}
			commits = slices.Compact(append(commits, branch))
		}
		for _, commit := range commits {
			snapshot, err := s.Checkout.Snapshot(ctx, repo.SnapshotOptions{Commit: commit, Committed: true, MaxFileBytes: s.Settings.Review.MaxFileBytes})
			if err != nil {
				return nil, err
			}
			m.snapshots, views = append(m.snapshots, snapshot), append(views, s.viewOfCommit(ctx, snapshot, commit))
		}
		return views, nil
	})
	return m
}

// Has reports whether a change that brought the finding is present.
func (m *Mainline) Has(finding *state.Finding) (bool, error) {
	views, err := m.views()
	has := slices.ContainsFunc(views, func(view *findings.View) bool { return view.Sighting(finding) != nil })
	for _, snapshot := range m.snapshots {
		err = cmp.Or(err, snapshot.GitFailure())
	}
	return has, cmp.Or(err, m.ancestry.firstFailure())
}

// Close ends the git processes.
func (m *Mainline) Close() {
	for _, snapshot := range m.snapshots {
		_ = snapshot.Close() // It was only read.
	}
}
