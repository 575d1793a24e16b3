// Package ask is the only code that pays. Every question to a reviewer takes the same steps:
// look for a stored answer, take it from the budget, call, count the usage, and store the answer.
package ask

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/lookup"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/state"
)

// ErrStopped is the error of a question that was not asked because its run is stopping.
var ErrStopped = errors.New("the run has stopped")

// Options is all that an [Asker] needs. Only Store must be set.
type Options struct {
	Store *state.Store
	// ReadOnly keeps even the times of stored answers as they are.
	ReadOnly bool
	// LockWait and DiskWait bound the waits for another run's question, and for a disk that cannot be written.
	LockWait, DiskWait time.Duration
	Warn               func(messages ...string)
	Redact             func(string) string
	// Closing returns the context of a write that must be made although ctx has ended.
	Closing func(ctx context.Context) (context.Context, context.CancelFunc)

	// Tree is the code that questions are about. It is needed for agents and for look-ups.
	Tree Tree
	// Fresh, unless empty, names a fresh review. Only what was stored under that name is then found.
	Fresh string
	// Sample, unless empty, names a set of answers that is kept apart from all others.
	Sample string

	// RunID names the run whose usage is noted in the store as it goes.
	RunID  string
	Budget *RunBudget
	// Parallel is the most calls in flight. The default is one.
	Parallel int
	// Stored hears of each turn and each answer that has been paid for and stored.
	Stored func()
	// Drain, once closed, lets no further call start.
	Drain <-chan struct{}
	// Stop hears of a failure that every later question would meet too. If it is set, an answer
	// that cannot be stored is still returned.
	Stop func(cause error)
}

// Tree is what an answer may rest on beside its prompt.
type Tree interface {
	// Identify returns a digest of the files that look-ups or a program can read, and their commit if they are one.
	Identify(ctx context.Context, forProgram bool) (tree, commit string, err error)
	// Follows reports whether a commit is in the history of the files.
	Follows(ctx context.Context, commit string) bool
	// LookUp yields the result of each call, with its index.
	LookUp(ctx context.Context, calls []provider.ToolCall) iter.Seq2[int, lookup.Result]
}

// Asker holds what the questions of one run share. It is safe for concurrent use.
type Asker struct {
	options Options
	// inFlight holds a token for each question that is being asked.
	inFlight chan struct{}

	tally tally
	// storedSamples is read for the first forecast.
	samplesRead   sync.Once
	storedSamples samples

	diskCheck sync.Once
	diskErr   error
	// diskDownSince is nil unless a write waits for the disk.
	diskDownSince atomic.Pointer[time.Time]
}

// New returns the asker of one run.
func New(options Options) *Asker {
	options.Budget = cmp.Or(options.Budget, &RunBudget{})
	if options.Warn == nil {
		options.Warn = func(...string) {}
	}
	if options.Redact == nil {
		options.Redact = checks.Redact
	}
	if options.Closing == nil {
		options.Closing = func(ctx context.Context) (context.Context, context.CancelFunc) {
			return context.WithCancel(context.WithoutCancel(ctx))
		}
	}
	return &Asker{options: options, inFlight: make(chan struct{}, max(1, options.Parallel)), tally: tally{samples: samples{}}}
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

// call makes one call that is paid for, and counts it.
func (a *Asker) call(ctx context.Context, client *provider.Client, next paidCall) (used provider.Usage, err error) {
	if err = a.stopUnlessCancelled(ctx, a.countStart(ctx, next.estimate)); err == nil {
		next.request.Drain = a.options.Drain
		used, err = client.Ask(ctx, next.request)
	}
	a.countEnd(next.estimate, used)
	if failed, ok := errors.AsType[*provider.Error](err); ok && failed.StopsRun() && a.options.Stop != nil {
		a.options.Stop(err)
	}
	closing, cancel := a.options.Closing(ctx)
	defer cancel()
	next.settle(closing, used)
	if errors.Is(err, provider.ErrDrained) {
		return used, ErrStopped
	}
	return used, err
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

// store makes a write even if ctx has ended, since it is paid for. It waits for a store that cannot be written.
func (a *Asker) store(ctx context.Context, write func(context.Context) error) error {
	ctx, cancel := a.options.Closing(ctx)
	defer cancel()
	err := a.waitForDisk(ctx, write)
	if err != nil && a.options.Stop != nil {
		a.options.Stop(err) // Every further answer would be lost too.
		return nil
	}
	if err == nil && a.options.Stored != nil {
		a.options.Stored()
	}
	return err
}
