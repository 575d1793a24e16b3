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
	"github.com/clawrun/clawrun/state"
)

// dispatcher hands features to workers in the plan's order.
type dispatcher struct {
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

func newDispatcher(r *run) *dispatcher {
	return &dispatcher{run: r, session: r.session, monitor: r.monitor, slots: make(chan struct{}, r.options.Jobs)}
}

// dispatch does every feature that is free, and then waits for the rest.
func (d *dispatcher) dispatch(ctx context.Context, jobs []*job) {
	defer d.workers.Wait()
	held := d.tryAll(ctx, jobs)
	if len(held) == 0 {
		return
	}
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	changed := d.session.Store.WatchLocks(watching)
	waitOver := time.After(d.session.Settings.Locks.Wait)
	// A release before the watch began sent no event, so look again before waiting.
	for held = d.tryAll(ctx, held); len(held) > 0; held = d.tryAll(ctx, held) {
		d.announce(held)
		select {
		case <-changed:
		case <-d.monitor.halted:
			return
		case <-waitOver:
			d.workers.Wait()
			for _, j := range d.tryAll(ctx, held) {
				d.run.fail(j, 0, j.conflict)
			}
			return
		}
	}
}

// tryAll starts each job as soon as a worker is free, and returns those that another run holds.
func (d *dispatcher) tryAll(ctx context.Context, jobs []*job) []*job {
	for _, j := range jobs {
		select {
		case d.slots <- struct{}{}:
		case <-d.monitor.halted:
			continue
		}
		reserved := make(chan struct{})
		d.claims.Add(1)
		d.workers.Go(func() { d.work(ctx, j, sync.OnceFunc(func() { close(reserved) })) })
		if d.run.budget.IsLimited() {
			// The riskier feature takes its share of the budget before the next one may.
			<-reserved
		}
	}
	d.claims.Wait()
	held := d.takeHeld()
	slices.SortFunc(held, func(a, b *job) int { return cmp.Compare(a.index, b.index) })
	return held
}

// work makes its own claim, since that waits for the disk or the database.
func (d *dispatcher) work(ctx context.Context, j *job, reserved func()) {
	defer func() { <-d.slots }()
	defer reserved()
	lease, conflict := d.claim(ctx, j)
	if conflict != nil {
		j.conflict = conflict
		d.addHeld(j)
	}
	if lease == nil {
		d.claims.Done()
		return
	}
	// While this worker waits for its reviewer, read what other runs have finished.
	go func() {
		defer d.claims.Done()
		d.addHeld(slices.DeleteFunc(d.takeHeld(), func(other *job) bool { return d.monitor.isHalted() || d.run.finishWithoutClaim(ctx, other) })...)
	}()
	d.run.reviewFeature(ctx, j, lease, reserved)
}

func (d *dispatcher) addHeld(jobs ...*job) {
	d.heldMu.Lock()
	defer d.heldMu.Unlock()
	d.held = append(d.held, jobs...)
}

func (d *dispatcher) takeHeld() []*job {
	d.heldMu.Lock()
	defer d.heldMu.Unlock()
	held := d.held
	d.held = nil
	return held
}

func (d *dispatcher) announce(held []*job) {
	for _, h := range held {
		if !h.announced && d.session.Settings.Locks.Wait > 0 {
			h.announced = true
			event := h.event(EventLockWait)
			event.Lock = &h.conflict.Lock
			d.monitor.emit(event)
		}
	}
}

// claim returns neither a lease nor a conflict if there is no more to do for j.
func (d *dispatcher) claim(ctx context.Context, j *job) (*state.Lease, *state.LockedError) {
	if d.monitor.isHalted() || d.run.finishWithoutClaim(ctx, j) {
		return nil, nil
	}
	if spent := d.run.budget.Exhausted(); spent != nil && !d.run.reader.isAnswered(ctx, j) {
		j.gap = spent.Error()
		return nil, nil
	}
	lease, err := d.session.Store.ClaimFeature(ctx, j.id(), d.run.id)
	if conflict, held := errors.AsType[*state.LockedError](err); held {
		return nil, conflict
	}
	if err != nil {
		if ctx.Err() == nil {
			d.run.failInStore(j, fmt.Errorf("claim %s: %w", j.id(), err))
		}
		return nil, nil
	}
	if reclaimed := lease.Reclaimed(); reclaimed != nil {
		event := j.event(EventLockReclaimed)
		event.Lock = reclaimed
		d.monitor.emit(event)
	}
	return lease, nil
}
