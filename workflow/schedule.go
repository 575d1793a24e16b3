package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	var deadline, grace <-chan time.Time
	if limit := cmp.Or(r.options.Deadline, r.settings.Deadline); limit > 0 {
		deadline = time.After(time.Until(r.started.Add(limit)))
	}
	end := func(cause error) { r.halt(cause); stop(cause) }
	drain, lost := r.options.Drain, runLease.Done()
	for {
		select {
		case <-drain:
			r.halt(ErrInterrupted)
			r.giveUp()
			r.emit(Event{Kind: EventStopping})
			drain, grace = nil, time.After(r.settings.ShutdownGrace)
		case <-grace:
			end(ErrInterrupted)
		case <-deadline:
			r.giveUp()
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

// dispatcher hands features to workers in the plan's order.
type dispatcher struct {
	*run
	slots   chan struct{}
	workers sync.WaitGroup
}

// heldJob is a job that another run has.
type heldJob struct {
	*job
	conflict *state.LockedError
}

// dispatch does every feature that is free, and then waits for the rest.
func (d *dispatcher) dispatch(ctx context.Context) {
	defer d.workers.Wait()
	held := make([]heldJob, len(d.jobs))
	for i, j := range d.jobs {
		held[i].job = j
	}
	if held = d.tryAll(ctx, held); len(held) == 0 {
		return
	}
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	changed := d.store.WatchLocks(watching)
	patience := time.After(d.settings.Locks.Wait)
	// A release before the watch began sent no event, so look again before waiting.
	for held = d.tryAll(ctx, held); len(held) > 0; held = d.tryAll(ctx, held) {
		d.announce(held)
		select {
		case <-changed:
		case <-d.halted:
			return
		case <-patience:
			d.workers.Wait()
			for _, h := range d.tryAll(ctx, held) {
				d.fail(h.job, 0, h.conflict)
			}
			return
		}
	}
}

// tryAll starts each job as soon as a worker is free, and returns those that another run holds.
// A claim waits for the disk or the database, so each worker makes its own.
func (d *dispatcher) tryAll(ctx context.Context, jobs []heldJob) []heldJob {
	var claims sync.WaitGroup
	for i := range jobs {
		h := &jobs[i]
		h.conflict = nil
		select {
		case d.slots <- struct{}{}:
		case <-d.halted:
			continue
		}
		funded := make(chan struct{})
		claims.Add(1)
		d.workers.Go(func() {
			defer func() { <-d.slots }()
			j, fund := h.job, sync.OnceFunc(func() { close(funded) })
			defer fund()
			var lease *state.Lease
			lease, h.conflict = d.claim(ctx, j)
			claims.Done()
			if lease != nil {
				d.reviewFeature(ctx, j, lease, fund)
			}
		})
		if d.budget.isLimited() {
			// The riskier feature takes its share of the budget before the next one may.
			<-funded
		}
	}
	claims.Wait()
	return slices.DeleteFunc(jobs, func(h heldJob) bool { return h.conflict == nil })
}

func (d *dispatcher) announce(held []heldJob) {
	for _, h := range held {
		if !h.announced && d.settings.Locks.Wait > 0 {
			h.announced = true
			event := h.event(EventLockWait)
			event.Lock = &h.conflict.Lock
			d.emit(event)
		}
	}
}

// claim returns neither a lease nor a conflict if there is no more to do for j.
func (d *dispatcher) claim(ctx context.Context, j *job) (*state.Lease, *state.LockedError) {
	if d.isHalted() || d.replay(ctx, j) {
		return nil, nil
	}
	if spent := d.budget.exhausted(); spent != nil && !d.isAnswered(ctx, j) {
		j.gap = spent.Error()
		return nil, nil
	}
	lease, err := d.store.ClaimFeature(ctx, j.Record.ID, d.id)
	if conflict, held := errors.AsType[*state.LockedError](err); held {
		return nil, conflict
	}
	if err != nil {
		if ctx.Err() == nil {
			d.failInStore(j, fmt.Errorf("claim %s: %w", j.Record.ID, err))
		}
		return nil, nil
	}
	if reclaimed := lease.Reclaimed(); reclaimed != nil {
		event := j.event(EventLockReclaimed)
		event.Lock = reclaimed
		d.emit(event)
	}
	return lease, nil
}

// failInStore also stops the run, unless the trouble is this one feature's: a full or
// read-only disk would fail every other one after its calls were paid for.
func (r *run) failInStore(j *job, err error) {
	r.fail(j, 0, err)
	_, unreadable := errors.AsType[*state.UnreadableError](err)
	if !unreadable && !errors.Is(err, state.ErrNotFound) && !errors.Is(err, state.ErrLeaseLost) {
		r.halt(err)
	}
}
