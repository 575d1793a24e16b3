// Package runner takes a queued run to its end: check out, review, publish.
//
// Each step is recorded before the next starts, and can be repeated. So an attempt that
// follows a kill does only what is left, and pays only for the calls that were in flight.
package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/server/metrics"
	"github.com/clawrun/clawrun/internal/server/pulls"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/repos"
	"github.com/clawrun/clawrun/internal/server/spend"
	"github.com/clawrun/clawrun/internal/wait"
	"github.com/clawrun/clawrun/state"
)

const (
	// pollInterval is the wait before another look at a run that another worker holds.
	pollInterval = 250 * time.Millisecond
	// errorBackoff is the wait after the queue itself failed.
	errorBackoff = 2 * time.Second
	// closingTime bounds the writes that end an attempt.
	closingTime = 30 * time.Second
	// crashLoopAfter is how often the process may die during a run, with no progress, before the run counts as crash-looping.
	crashLoopAfter = 2
)

// Limiter bounds the calls in flight.
type Limiter interface {
	Acquire(ctx context.Context, repo string) (release func(), err error)
}

// Runner works on runs. Fill in every exported field.
type Runner struct {
	Settings *config.Live
	Queue    queue.Queue
	Reports  queue.Reports
	// Leases is the store that holds the leases on runs.
	Leases  *state.Store
	Repos   *repos.Repos
	Pulls   *pulls.Pulls
	Spend   spend.Book
	Limiter Limiter
	// Pace spaces out the calls of all runs, each of which would otherwise have the calls a minute to itself.
	Pace    *rate.Limiter
	Metrics *metrics.Metrics
	Log     *slog.Logger
	// Worker names this process in records and events.
	Worker string
	// Drain is closed when the process is to stop.
	Drain <-chan struct{}

	// crashSlot is set while a crash-looping run is worked on. Such runs go one at a time until they
	// make progress, so that only the run that kills the process is parked, and not its neighbours.
	crashSlot atomic.Bool
	active    atomic.Int32
	outages   outages
}

// Work is a [queue.Work].
func (r *Runner) Work(ctx context.Context, id string) time.Duration {
	again, err := r.work(ctx, id)
	switch {
	case errors.Is(err, queue.ErrNotFound):
		return 0
	case err != nil:
		if ctx.Err() == nil {
			r.Log.Error("cannot work on the run now", "run", id, "error", err)
		}
		return errorBackoff
	default:
		return again
	}
}

func (r *Runner) work(ctx context.Context, id string) (time.Duration, error) {
	run, err := r.Queue.Get(ctx, id)
	if err != nil || run.Status.Final() {
		return 0, err
	}
	windingDown, err := queue.Supersede(ctx, r.Queue, run.Group())
	if wait := time.Until(run.NotBefore); err != nil || wait > 0 {
		return wait, err
	}
	// A newer push waits for the older run, whose answers it can then use.
	if windingDown && run.Status == queue.Queued || wait.IsOver(r.Drain) {
		return pollInterval, nil
	}
	if wait, err := r.awaitBudget(ctx, run); err != nil || wait > 0 {
		return wait, err
	}
	// A run that has only its publishing left needs no reviewer.
	if run.Status == queue.Queued && run.ReviewID == "" && r.mayWait(run) {
		done, wait, cause := r.outages.admit(r.reviewerOf(run))
		if wait > 0 {
			return wait, r.hold(ctx, run, cause)
		}
		defer done()
	}
	a := &attempt{Runner: r, log: r.Log.With("run", id, "repo", run.Repo), releaseCrashSlot: func() {}}
	a.lease, err = r.Leases.Hold(ctx, queue.LeaseName(id), id)
	if _, held := errors.AsType[*state.LockedError](err); held {
		return pollInterval, nil
	}
	if err != nil {
		return 0, fmt.Errorf("take the run's lease: %w", err)
	}
	defer a.lease.Release(ctx) //nolint:errcheck // A lease that stays is found stale.
	if reclaimed := a.lease.Reclaimed(); reclaimed != nil {
		r.Metrics.Reclaimed(reclaimed.Rule)
	}
	if crashLooping(run) {
		if !r.crashSlot.CompareAndSwap(false, true) {
			return pollInterval, nil
		}
		a.releaseCrashSlot = sync.OnceFunc(func() { r.crashSlot.Store(false) })
		defer a.releaseCrashSlot()
	}
	return a.do(ctx, id)
}

// reviewerOf names the reviewer that a run's questions go to.
func (r *Runner) reviewerOf(run queue.Run) string { return r.Repos.Policies.For(run.Repo).Reviewer() }

// crashLooping reports whether the run's last attempts all ended with the death of their process.
func crashLooping(run queue.Run) bool {
	return run.Status == queue.Running && run.Stalls >= crashLoopAfter
}
