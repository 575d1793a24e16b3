package state

import (
	"context"
	"errors"
	"fmt"
)

// StartRun takes a lease for a run and then stores its record, so that a record that
// says running always has a lease that tells whether that is still true. It replaces
// an earlier record of the same ID. End the run with [Store.FinishRun]; releasing the
// lease instead closes the run as cancelled.
func (s *Store) StartRun(ctx context.Context, run Run) (*Lease, error) {
	lease, err := s.claim(ctx, key{kindRunLease, run.ID}, run.ID, func(Holder) edit {
		return s.Runs().edit(run.ID, rebuild, func(stored *Run) error {
			*stored = run
			return nil
		}, nil)
	})
	if err != nil {
		return nil, err
	}
	s.keep(lease)
	return lease, nil
}

// FinishRun changes the run's record and ends its lease. It keeps trying for 10 seconds
// after ctx has ended. A run that change leaves running becomes completed. If the record
// cannot be written, the lease is left stale, so that a later run closes this one. The
// error is ErrLeaseLost if another run has done so already.
func (s *Store) FinishRun(ctx context.Context, lease *Lease, change func(*Run)) error {
	if lease.key.kind != kindRunLease {
		return errors.New("FinishRun needs a lease from StartRun")
	}
	return lease.finish(ctx, []edit{s.Runs().edit(lease.key.id, rebuild, func(run *Run) error {
		run.ID = lease.key.id
		if change != nil {
			change(run)
		}
		if run.Status == RunRunning {
			run.Status = RunCompleted
		}
		fallBack(&run.FinishedAt, Now())
		return nil
	}, nil)})
}

// CloseAbandonedRuns marks each run whose lease is stale as cancelled, returns their ids,
// and removes the temporary files of killed processes. It reads only the leases, so its
// cost does not grow with the number of finished runs.
func (s *Store) CloseAbandonedRuns(ctx context.Context) ([]string, error) {
	leases, err := s.locksOf(ctx, kindRunLease)
	if err != nil {
		return nil, err
	}
	var closed []string
	depth := sweepQuick
	for _, lease := range leases {
		if !lease.Stale {
			continue
		}
		depth = sweepAll
		wasRunning, err := s.closeRun(ctx, lease.Name, lease.Reason)
		if err != nil {
			return closed, err
		}
		if wasRunning {
			closed = append(closed, lease.Name)
		}
	}
	s.sweep(ctx, depth)
	return closed, nil
}

// closeRunOf closes the run that left a stale lock. The lock has been dealt with, so a failure is only a warning.
func (s *Store) closeRunOf(ctx context.Context, stale LockStatus) {
	id := stale.Holder.RunID
	if checkID(id) != nil {
		return
	}
	closed, err := s.closeRun(ctx, id, stale.Reason)
	if err != nil && ctx.Err() == nil {
		s.warnings.add(fmt.Errorf("close the abandoned run %s: %w", id, err))
	}
	if closed {
		s.sweep(ctx, sweepAll)
	}
}

// closeRun spares a run whose own lease is live. A run of clawpatch has none.
func (s *Store) closeRun(ctx context.Context, id, reason string) (wasRunning bool, err error) {
	cancel := s.abandonRun(id, reason, &wasRunning)
	err = s.backend.clear(ctx, key{kindRunLease, id}, func(lease *LockStatus) bool {
		return lease == nil || lease.Stale
	}, &cancel)
	return wasRunning && err == nil, err
}

func (s *Store) abandonRun(id, reason string, wasRunning *bool) edit {
	return s.Runs().edit(id, skip, func(run *Run) error {
		if wasRunning != nil {
			*wasRunning = run.Status == RunRunning
		}
		run.markAbandoned(reason)
		return nil
	}, nil)
}

func (s *Store) sweep(ctx context.Context, depth sweepDepth) {
	s.backend.sweep(ctx, depth)
	if s.answers != s.backend && depth != sweepQuick {
		s.answers.sweep(ctx, depth)
	}
}
