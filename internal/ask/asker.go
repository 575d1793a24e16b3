// Package ask is the only code that pays. Every question to a reviewer takes the same steps:
// look for a stored answer, reserve budget, call, count the usage, and store the answer.
package ask

import (
	"context"
	"errors"
	"sync"

	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// ErrStopped is the error of a question that was not asked because its run is stopping.
var ErrStopped = errors.New("the run has stopped")

// Options tunes an [Asker]. Every field may be left out.
type Options struct {
	Budget Budget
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

	mu    sync.Mutex
	usage state.Usage
}

// New returns the asker of one run.
func New(s *session.Session, options Options) *Asker {
	if options.Budget == nil {
		options.Budget = &RunBudget{}
	}
	return &Asker{session: s, options: options, inFlight: make(chan struct{}, max(1, options.Parallel))}
}

// Usage returns what the questions have cost so far.
func (a *Asker) Usage() state.Usage {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.usage
}

// CountReuse counts a question that the store answered.
func (a *Asker) CountReuse() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.usage.Reused++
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

// call makes one call, for which the budget has reserved estimated tokens, and counts it.
func (a *Asker) call(ctx context.Context, client *provider.Client, request provider.Request, estimated int) error {
	var usage provider.Usage
	var err error
	select {
	case <-a.options.Drain:
		err = provider.ErrDrained
	default:
		request.Drain = a.options.Drain
		usage, err = client.Ask(ctx, request)
	}
	a.settle(ctx, estimated, usage)
	if failed, ok := errors.AsType[*provider.Error](err); ok && failed.StopsRun() && a.options.Stop != nil {
		a.options.Stop(err)
	}
	if errors.Is(err, provider.ErrDrained) {
		return ErrStopped
	}
	return err
}

func (a *Asker) settle(ctx context.Context, estimated int, usage provider.Usage) {
	ctx, cancel := a.session.Closing(ctx)
	defer cancel()
	a.options.Budget.Settle(ctx, estimated, usage)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.usage.Calls += min(1, usage.Attempts)
	a.usage.InputTokens += usage.InputTokens
	a.usage.OutputTokens += usage.OutputTokens
	a.usage.CostUSD += usage.CostUSD
}

// Keep stores an answer even if ctx has ended, since it is paid for.
func Keep[T any](ctx context.Context, a *Asker, slot Slot[T], answer T) error {
	return a.store(ctx, func(ctx context.Context) error { return slot.Keep(ctx, answer) })
}

func (a *Asker) store(ctx context.Context, write func(context.Context) error) error {
	ctx, cancel := a.session.Closing(ctx)
	defer cancel()
	err := write(ctx)
	if err != nil && a.options.Stop != nil {
		a.options.Stop(err) // Every further answer would be lost too.
		return nil
	}
	return err
}
