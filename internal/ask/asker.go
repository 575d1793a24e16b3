// Package ask is the only code that pays. Every question to a reviewer takes the same steps:
// look for a stored answer, reserve budget, call, count the usage, and store the answer.
package ask

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/session"
)

// ErrStopped is the error of a question that was not asked because its run is stopping.
var ErrStopped = errors.New("the run has stopped")

// Options tunes an [Asker]. Every field may be left out.
type Options struct {
	// RunID names the run whose usage is noted in the store as it goes.
	RunID string
	// Budget defaults to the limit on cost in the settings.
	Budget *RunBudget
	// Parallel is the most calls in flight. The default is one.
	Parallel int
	// Drain, once closed, lets no further call start.
	Drain <-chan struct{}
	// Stop hears of a failure that every later question would meet too. If it is set, an answer
	// that cannot be stored is still returned.
	Stop func(cause error)
}

// Asker holds what the questions of one run share. It is safe for concurrent use.
type Asker struct {
	session *session.Session
	options Options
	// inFlight holds a token for each question that is being asked.
	inFlight chan struct{}

	tally tally

	diskCheck sync.Once
	diskErr   error
	// diskDownSince is nil unless a write waits for the disk.
	diskDownSince atomic.Pointer[time.Time]
}

// New returns the asker of one run.
func New(s *session.Session, options Options) *Asker {
	if options.Budget == nil {
		options.Budget = &RunBudget{MaxCost: s.Settings.MaxCost}
	}
	return &Asker{session: s, options: options, inFlight: make(chan struct{}, max(1, options.Parallel))}
}

// waitForTurn waits until fewer than Parallel questions are being asked.
func (a *Asker) waitForTurn(ctx context.Context) (done func(), err error) {
	select {
	case a.inFlight <- struct{}{}:
		return func() { <-a.inFlight }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// call makes one call that the budget has reserved, and counts it.
func (a *Asker) call(ctx context.Context, client *provider.Client, request provider.Request, estimate Estimate) error {
	budget := a.options.Budget
	if err := a.mayCall(ctx); err != nil {
		budget.release(estimate)
		return err
	}
	if err := budget.start(estimate); err != nil {
		return err
	}
	var used provider.Usage
	defer func() { budget.settle(estimate, used) }()
	settle, err := charge(ctx, estimate)
	if errors.Is(err, ErrBudget) {
		budget.stop(err)
		return err
	}
	if err != nil {
		return a.stopUnlessCancelled(ctx, err)
	}
	if err = a.stopUnlessCancelled(ctx, a.countStart(ctx, estimate)); err == nil {
		request.Drain = a.options.Drain
		used, err = client.Ask(ctx, request)
	}
	a.countEnd(estimate, used)
	if failed, ok := errors.AsType[*provider.Error](err); ok && failed.StopsRun() && a.options.Stop != nil {
		a.options.Stop(err)
	}
	closing, cancel := a.session.Closing(ctx)
	defer cancel()
	settle(closing, used)
	if errors.Is(err, provider.ErrDrained) {
		return ErrStopped
	}
	return err
}

func (a *Asker) mayCall(ctx context.Context) error {
	select {
	case <-a.options.Drain:
		return ErrStopped
	default:
		return a.stopUnlessCancelled(ctx, a.checkDisk(ctx))
	}
}

// stopUnlessCancelled stops the run for a failure of the store, which every later question would meet too.
func (a *Asker) stopUnlessCancelled(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || a.options.Stop == nil {
		return err
	}
	a.options.Stop(err)
	return ErrStopped
}

// Keep stores an answer even if ctx has ended, since it is paid for. It waits for a store that cannot be written.
func Keep[T any](ctx context.Context, a *Asker, slot Slot[T], answer T) error {
	return a.store(ctx, func(ctx context.Context) error { return slot.Keep(ctx, answer) })
}

func (a *Asker) store(ctx context.Context, write func(context.Context) error) error {
	ctx, cancel := a.session.Closing(ctx)
	defer cancel()
	err := a.waitForDisk(ctx, write)
	if err != nil && a.options.Stop != nil {
		a.options.Stop(err) // Every further answer would be lost too.
		return nil
	}
	return err
}
