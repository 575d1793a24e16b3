package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/clawrun/clawrun/state"
)

// execute reviews the plan. What goes wrong is recorded in the run, and in each job's gap.
func (r *run) execute(ctx context.Context, runLease *state.Lease) {
	work, stop := context.WithCancelCause(ctx)
	var supervisor sync.WaitGroup
	select {
	case <-r.options.Drain:
		r.halt(ErrInterrupted)
	default:
	}
	supervisor.Go(func() { r.supervise(work, stop, runLease.Context()) })
	d := dispatcher{run: r, slots: make(chan struct{}, r.options.Jobs)}
	d.dispatch(work)
	if ctx.Err() != nil {
		r.halt(context.Cause(ctx))
	}
	stop(errFinished)
	supervisor.Wait()
}

var (
	errFinished = errors.New("the run has finished")
	errDeadline = errors.New("the run's deadline passed")
	// errHalted stands for the halt's cause in work that did not start because of it.
	errHalted = errors.New("the run has stopped")
)

// supervise ends the work at a drain, at the deadline, or when the run's own lease is lost.
func (r *run) supervise(work context.Context, stop context.CancelCauseFunc, runLease context.Context) {
	var grace <-chan time.Time
	deadline := r.deadline()
	end := func(cause error) { r.halt(cause); stop(cause) }
	drain, lost := r.options.Drain, runLease.Done()
	for {
		select {
		case <-drain:
			r.halt(ErrInterrupted)
			r.emit(Event{Kind: EventStopping})
			drain, grace = nil, time.After(r.settings.ShutdownGrace)
		case <-grace:
			end(ErrInterrupted)
		case <-deadline:
			end(errDeadline)
		case <-lost:
			lost = nil
			if cause := context.Cause(runLease); errors.Is(cause, state.ErrLeaseLost) {
				end(fmt.Errorf("another process took this run for dead: %w", cause))
			}
		case <-work.Done():
			if cause := context.Cause(work); !errors.Is(cause, errFinished) {
				r.halt(cause)
			}
			return
		}
	}
}

// giveUpWhenStopped bounds the closing writes. It outlives supervise, because a drain or
// the deadline may come while the report waits for a store that is away.
func (r *run) giveUpWhenStopped() {
	select {
	case <-r.options.Drain:
	case <-r.deadline():
	case <-r.wanted.Done():
	}
	r.giveUp()
}

// deadline returns nil if the run has none.
func (r *run) deadline() <-chan time.Time {
	limit := cmp.Or(r.options.Deadline, r.settings.Deadline)
	if limit <= 0 {
		return nil
	}
	return time.After(time.Until(r.started.Add(limit)))
}

// halt lets no new work start. The first cause stands.
func (r *run) halt(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.haltCause == nil {
		r.haltCause = cause
		close(r.halted)
	}
}

func (r *run) isHalted() bool {
	select {
	case <-r.halted:
		return true
	default:
		return false
	}
}

// fail records why a feature was not reviewed.
func (r *run) fail(j *job, elapsed time.Duration, err error) {
	j.gap = r.redact(err.Error())
	event := j.event(EventFeatureError)
	event.Elapsed, event.Err = elapsed, err
	r.emit(event)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = append(r.failures, err)
}
