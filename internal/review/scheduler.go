package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/wait"
	"github.com/clawrun/clawrun/state"
)

// step is what the scheduler does with each job.
type step struct {
	// skip reports whether it has dealt with a job without a claim.
	skip func(ctx context.Context, j *job) bool
	// work must give up the lease. It calls reserved as soon as the job has taken its share of the budget.
	work func(ctx context.Context, j *job, lease *state.Lease, reserved func())
	// halted, unless nil, lets no further job start once it is closed.
	halted <-chan struct{}
}

// scheduler hands features to workers in the plan's order.
type scheduler struct {
	step
	run     *run
	session *session.Session
	monitor *monitor
	// slots holds a token for each busy worker.
	slots   chan struct{}
	workers sync.WaitGroup
	// claims counts the work that may still change held.
	claims sync.WaitGroup

	heldMu sync.Mutex
	held   []*job
}

// schedule does every job that is free, and then waits for the rest.
func (r *run) schedule(ctx context.Context, jobs []*job, each step) {
	s := &scheduler{step: each, run: r, session: r.session, monitor: r.monitor, slots: make(chan struct{}, r.options.Jobs)}
	s.runAll(ctx, jobs)
}

func (s *scheduler) runAll(ctx context.Context, jobs []*job) {
	defer s.workers.Wait()
	held := s.tryAll(ctx, jobs)
	if len(held) == 0 {
		return
	}
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	changed := s.session.Store.WatchLocks(watching)
	waitOver := time.After(s.session.Settings.Locks.Wait)
	// A release before the watch began sent no event, so look again before waiting.
	for held = s.tryAll(ctx, held); len(held) > 0; held = s.tryAll(ctx, held) {
		s.announce(held)
		select {
		case <-changed:
		case <-s.monitor.halted:
			return
		case <-waitOver:
			s.workers.Wait()
			for _, j := range s.tryAll(ctx, held) {
				s.run.fail(j, 0, j.conflict)
			}
			return
		}
	}
}

// tryAll starts each job as soon as a worker is free, and returns those that another run holds.
func (s *scheduler) tryAll(ctx context.Context, jobs []*job) []*job {
	for _, j := range jobs {
		select {
		case s.slots <- struct{}{}:
		case <-s.halted:
			continue
		}
		reserved := make(chan struct{})
		s.claims.Add(1)
		s.workers.Go(func() { s.claimAndWork(ctx, j, sync.OnceFunc(func() { close(reserved) })) })
		if s.run.change == nil && s.run.budget.IsLimited() {
			// The riskier feature takes its share of the budget before the next one may.
			<-reserved
		}
	}
	s.claims.Wait()
	held := s.takeHeld()
	slices.SortFunc(held, func(a, b *job) int { return cmp.Compare(a.index, b.index) })
	return held
}

// claimAndWork makes its own claim, since that waits for the disk or the database.
func (s *scheduler) claimAndWork(ctx context.Context, j *job, reserved func()) {
	defer func() { <-s.slots }()
	defer reserved()
	lease, conflict := s.claim(ctx, j)
	if conflict != nil {
		j.conflict = conflict
		s.addHeld(j)
	}
	if lease == nil {
		s.claims.Done()
		return
	}
	// While this worker waits for its reviewer, read what other runs have finished.
	go func() {
		defer s.claims.Done()
		s.addHeld(slices.DeleteFunc(s.takeHeld(), func(other *job) bool { return s.isOver(ctx, other) })...)
	}()
	s.work(ctx, j, lease, reserved)
}

func (s *scheduler) addHeld(jobs ...*job) {
	s.heldMu.Lock()
	defer s.heldMu.Unlock()
	s.held = append(s.held, jobs...)
}

func (s *scheduler) takeHeld() []*job {
	s.heldMu.Lock()
	defer s.heldMu.Unlock()
	held := s.held
	s.held = nil
	return held
}

func (s *scheduler) announce(held []*job) {
	for _, h := range held {
		if !h.announced && s.session.Settings.Locks.Wait > 0 {
			h.announced = true
			s.monitor.lockReporter(EventLockWait, h)(&h.conflict.Lock)
		}
	}
}

// claim returns neither a lease nor a conflict if there is no more to do for j.
func (s *scheduler) claim(ctx context.Context, j *job) (*state.Lease, *state.LockedError) {
	if s.isOver(ctx, j) {
		return nil, nil
	}
	lease, err := s.session.Store.ClaimFeature(ctx, j.id(), s.run.id)
	if conflict, held := errors.AsType[*state.LockedError](err); held {
		return nil, conflict
	}
	if err != nil {
		if ctx.Err() == nil {
			s.run.failInStore(j, fmt.Errorf("claim %s: %w", j.id(), err))
		}
		return nil, nil
	}
	if reclaimed := lease.Reclaimed(); reclaimed != nil {
		s.monitor.lockReporter(EventLockReclaimed, j)(reclaimed)
	}
	return lease, nil
}

// isOver reports whether a job needs no claim, since it may no longer start or has been dealt with.
func (s *scheduler) isOver(ctx context.Context, j *job) bool {
	return wait.IsOver(s.halted) || s.skip(ctx, j)
}
