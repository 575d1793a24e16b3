package workflow

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// Status counts what the state holds, for all branches.
type Status struct {
	Project      string               `json:"project"`
	Branch       state.OptionalString `json:"branch"`
	Dirty        bool                 `json:"dirty"`
	Features     int                  `json:"features"`
	Findings     int                  `json:"findings"`
	OpenFindings int                  `json:"openFindings"`
	// ActiveLocks counts features that have a lock or a copy of one; StaleLocks those the next run reclaims.
	ActiveLocks int                  `json:"activeLocks"`
	LockFiles   int                  `json:"lockFiles"`
	LastRun     state.OptionalString `json:"lastRun"`
	StaleLocks  int                  `json:"staleLocks"`
}

// Status summarises the state.
func (w *Workspace) Status(ctx context.Context) (*Status, error) {
	s, err := w.beginReading(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	out := &Status{Project: filepath.Base(s.Checkout.Root), Branch: state.OptionalString(s.Head.Branch)}
	if project, err := s.Store.Project(ctx); err == nil {
		out.Project = project.Name
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		dirty, err := s.Checkout.DirtyPaths(ctx, s.Place.Ignored)
		out.Dirty = len(dirty) > 0
		return err
	})
	group.Go(func() error { return countFeatures(ctx, s, out) })
	group.Go(func() error {
		return s.Store.Findings().Each(ctx, func(finding state.Finding) {
			out.Findings++
			if finding.Status == state.FindingOpen && !findings.IsRefuted(&finding) {
				out.OpenFindings++
			}
		})
	})
	group.Go(func() error {
		runs, err := s.Store.Runs().IDs(ctx)
		if len(runs) > 0 {
			out.LastRun = state.OptionalString(slices.Max(runs))
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("read the status: %w", err)
	}
	return out, nil
}

func countFeatures(ctx context.Context, s *session.Session, out *Status) error {
	locks, err := s.Store.Locks(ctx)
	if err != nil {
		return err
	}
	locked := map[string]bool{}
	for _, lock := range locks {
		locked[lock.Name] = true
		if lock.Stale {
			out.StaleLocks++
		}
	}
	err = s.Store.Features().Each(ctx, func(feature state.Feature) {
		out.Features++
		if feature.Lock != nil {
			locked[feature.ID] = true
		}
	})
	out.ActiveLocks, out.LockFiles = len(locked), len(locks)
	return err
}

// Runs returns the newest runs, newest first. A limit of zero returns all.
// The usage of a run that is under way, or was killed, counts its last calls at their estimates.
func (w *Workspace) Runs(ctx context.Context, limit int) ([]state.Run, error) {
	s, err := w.beginReading(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	ids, err := s.Store.Runs().IDs(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the runs: %w", err)
	}
	runs := []state.Run{}
	for _, id := range slices.Backward(ids) {
		if limit > 0 && len(runs) == limit {
			break
		}
		record, err := s.Store.Runs().Get(ctx, id)
		if err == nil {
			if record.Usage == nil {
				record.Usage = ask.NotedUsage(ctx, s.Store, id)
			}
			runs = append(runs, record)
		} else if s.TolerateUnreadable(err) != nil {
			return nil, fmt.Errorf("read run %s: %w", id, err)
		}
	}
	return runs, nil
}

// Locks judges every feature lock.
func (w *Workspace) Locks(ctx context.Context) ([]state.LockStatus, error) {
	s, err := w.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	return s.Store.Locks(ctx)
}

// CleanLocks clears feature locks. A run needs none of this: it reclaims stale locks itself.
func (w *Workspace) CleanLocks(ctx context.Context, options state.CleanOptions) (state.Cleaned, error) {
	s, err := w.begin(ctx)
	if err != nil {
		return state.Cleaned{}, err
	}
	defer s.End()
	return s.Store.CleanLocks(ctx, options)
}
