package runner

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/repos"
)

const (
	helpPeriod = 500 * time.Millisecond
	// helpChoices is how many running runs an idle worker looks at.
	helpChoices = 50
)

var errNoHelpWanted = errors.New("the run wants no more help")

// HelpWhenIdle joins other workers' large runs whenever this one has nothing to do, until it drains.
// A helper reviews the same commit, so feature leases divide the work and the owner finds the
// answers stored. It records no result and publishes nothing, so its death costs only its calls.
func (r *Runner) HelpWhenIdle(ctx context.Context) {
	helped := map[string]int{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.Drain:
			return
		case <-time.After(helpPeriod):
		}
		if r.active.Load() > 0 {
			continue
		}
		if err := r.helpOnce(ctx, helped); err != nil && !errors.Is(err, errNoHelpWanted) && !isInterruption(err) {
			r.Log.Warn("cannot help with a run", "error", err)
		}
	}
}

// helpOnce helps each attempt at most once. helped holds the last such attempt of each run.
func (r *Runner) helpOnce(ctx context.Context, helped map[string]int) error {
	looking, cancel := context.WithTimeout(ctx, errorBackoff)
	defer cancel()
	running, err := r.Queue.List(looking, queue.Filter{Status: queue.Running, Limit: helpChoices})
	if err != nil {
		return err
	}
	var best queue.Run
	stillRunning := map[string]bool{}
	for _, run := range running {
		if stillRunning[run.ID] = true; helped[run.ID] != run.Attempts && r.helpWanted(run) > r.helpWanted(best) {
			best = run
		}
	}
	maps.DeleteFunc(helped, func(id string, _ int) bool { return !stillRunning[id] })
	if best.ID == "" {
		return nil
	}
	a := &attempt{Runner: r, log: r.Log.With("run", best.ID, "repo", best.Repo)}
	a.run, err = r.Queue.Update(looking, best.ID, func(run *queue.Run) error {
		if r.helpWanted(*run) == 0 {
			return errNoHelpWanted
		}
		run.Helpers++
		return nil
	})
	if err != nil {
		return err
	}
	helped[a.run.ID] = a.run.Attempts
	return a.perform(ctx, queue.Event{Kind: queue.HelpStart}, func(ctx context.Context, checkout *repos.Checkout) error {
		if result, err := a.review(ctx, checkout, "CLAWPATCH_LOCK_WAIT_MS=0"); result == nil {
			return err
		}
		return nil // What is left undone is the owner's.
	})
}

// helpWanted counts the further workers that would each find a full load of features.
// A crash-looping run gets none, since it could kill their processes too.
func (r *Runner) helpWanted(run queue.Run) int {
	if run.Status != queue.Running || run.Stopping != "" || run.ReviewID != "" || crashLooping(run) {
		return 0
	}
	server := r.Settings.Current().Server
	return max(0, (run.Progress.Total-run.Progress.Done)/min(server.RunJobs, server.MaxInFlight)-1-run.Helpers)
}
