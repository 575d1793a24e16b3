package runner

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
)

// queueSequel adds the run that goes on with a pull request once its repository's budget renews. A repeat adds nothing.
func (a *attempt) queueSequel(ctx context.Context) error {
	next := queue.Run{Request: a.run.Request, Status: queue.Queued, Reason: "waiting for the repository's budget to renew"}
	next.Continues, next.CreatedAt = a.run.FirstID(), queue.Now()
	// Its id sorts right after this run's, so that it never supersedes a later push.
	count, _ := strconv.Atoi(strings.TrimPrefix(a.run.ID, next.Continues+"-")) // The first run has no count.
	next.ID = fmt.Sprintf("%s-%04d", next.Continues, count+1)
	_, _, err := a.Queue.Add(ctx, next, "sequel:"+a.run.ID)
	if errors.Is(err, queue.ErrFull) {
		a.log.Warn("the review will not go on by itself", "error", err)
		return nil
	}
	return err
}

// awaitBudget returns how long a sequel stays queued for now. It looks again well before the renewal, since the
// budget may be raised. Until it starts, the pull request keeps the status that says why its review is incomplete.
func (r *Runner) awaitBudget(ctx context.Context, run queue.Run) (time.Duration, error) {
	if run.Continues == "" || run.Attempts > 0 {
		return 0, nil
	}
	renews, err := r.Spend.SpentUntil(ctx, run.Repo, r.Repos.Policies.For(run.Repo).Budget)
	if wait := time.Until(renews); err != nil || wait > 0 {
		return min(wait, probePause(r.Settings.Current().Server.RetryDelay, run.CreatedAt)), err
	}
	return 0, nil
}
