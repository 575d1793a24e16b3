package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/wait"
	"github.com/clawrun/clawrun/state"
)

// execute reviews the plan. What goes wrong is recorded in the run, and in each job's gap.
func (r *run) execute(ctx context.Context, runLease *state.Lease) {
	work, stop := context.WithCancelCause(ctx)
	var supervisor sync.WaitGroup
	if wait.IsOver(r.options.Drain) {
		r.monitor.halt(failure.ErrInterrupted)
	}
	supervisor.Go(func() { r.supervise(work, stop, runLease.Context()) })
	if r.change != nil {
		r.reviewChange(work)
	} else {
		r.reviewFeatures(work)
	}
	if ctx.Err() != nil {
		r.monitor.halt(context.Cause(ctx))
	}
	stop(errFinished)
	supervisor.Wait()
}

var (
	errFinished = errors.New("the run has finished")
	errDeadline = errors.New("the run's deadline passed")
)

// supervise ends the work at a drain, at the deadline, or when the run's own lease is lost.
func (r *run) supervise(work context.Context, stop context.CancelCauseFunc, runLease context.Context) {
	var grace <-chan time.Time
	deadline := r.deadline()
	end := func(cause error) { r.monitor.halt(cause); stop(cause) }
	drain, lost := r.options.Drain, runLease.Done()
	for {
		select {
		case <-drain:
			r.monitor.halt(failure.ErrInterrupted)
			r.monitor.emit(Event{Kind: EventStopping})
			drain, grace = nil, time.After(r.session.Settings.ShutdownGrace)
		case <-grace:
			end(failure.ErrInterrupted)
		case <-deadline:
			end(errDeadline)
		case <-lost:
			lost = nil
			if cause := context.Cause(runLease); errors.Is(cause, state.ErrLeaseLost) {
				end(fmt.Errorf("another process took this run for dead: %w", cause))
			}
		case <-work.Done():
			if cause := context.Cause(work); !errors.Is(cause, errFinished) {
				r.monitor.halt(cause)
			}
			return
		}
	}
}

// stopWhenTold bounds the closing writes. It outlives supervise, because a drain or
// the deadline may come while the report waits for a store that is away.
func (r *run) stopWhenTold() {
	select {
	case <-r.options.Drain:
	case <-r.deadline():
	case <-r.session.Lifetime.Done():
	}
	r.session.Stop()
}

// deadline returns nil if the run has none.
func (r *run) deadline() <-chan time.Time {
	limit := cmp.Or(r.options.Deadline, r.session.Settings.Deadline)
	if limit <= 0 {
		return nil
	}
	return time.After(time.Until(r.started.Add(limit)))
}
