// Package catchup finds the pushes, commands and merges whose webhook came while the server was down.
// A forge does not send a delivery again, so the server asks it what changed.
package catchup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/pulls"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/internal/wait"
	"github.com/clawrun/clawrun/state"
)

// overlap is how far each look reaches back into the one before, since the forge has its own clock.
const overlap = 5 * time.Minute

// CatchUp looks at the repositories that have sent a webhook, and those that the allowlist names outright.
type CatchUp struct {
	Service *service.Service
	// Shelf keeps a watch for each repository. All replicas share it.
	Shelf state.Shelf
}

// watch is how far a repository has been looked at.
type watch struct {
	CloneURL string     `json:"cloneUrl"`
	Repo     queue.Pull `json:"repo"`
	// Since starts at the time when the server first knew the repository, so that older pull requests cost nothing.
	Since time.Time `json:"since"`
}

// Watch looks at once and then regularly, since a delivery is also lost when a proxy fails, until ctx ends.
func (c *CatchUp) Watch(ctx context.Context) {
	period := c.Service.Settings.Current().Server.CatchUp
	for period > 0 {
		if err := c.look(ctx); err != nil && ctx.Err() == nil {
			c.Service.Log.Warn("cannot look for missed pull requests; will try again", "error", err)
		}
		if wait.For(ctx, period) != nil {
			return
		}
	}
}

func (c *CatchUp) look(ctx context.Context) error {
	server := c.Service.Settings.Current().Server
	runs, err := c.Service.Queue.List(ctx, queue.Filter{Limit: server.KeepRuns + server.MaxQueued})
	if err != nil {
		return err
	}
	watches, err := c.watches(ctx, runs)
	if err != nil {
		return err
	}
	for key, w := range watches {
		lookErr := c.lookAt(ctx, key, w, runs)
		if lookErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", w.CloneURL, lookErr))
		}
		if _, limited := errors.AsType[*forge.RateLimitError](lookErr); limited || ctx.Err() != nil {
			break
		}
	}
	return err
}

// watches returns the stored watches by their keys, and a new one for each repository that has none.
func (c *CatchUp) watches(ctx context.Context, newestFirst []queue.Run) (map[string]watch, error) {
	watches := map[string]watch{}
	for _, address := range c.Service.Repos.Mirrors.Allowed.Named() {
		if repo, found := c.Service.Repos.Tokens.Locate(address); found {
			watches[mirror.Key(address.String())] = watch{CloneURL: address.URL(), Repo: repo, Since: time.Now()}
		}
	}
	for _, run := range slices.Backward(newestFirst) {
		if run.Pull != nil {
			watches[mirror.Key(run.Repo)] = watch{CloneURL: run.CloneURL, Repo: *run.Pull, Since: run.CreatedAt}
		}
	}
	entries, err := c.Shelf.List(ctx)
	for _, entry := range entries {
		data, err := c.Shelf.Get(ctx, entry.Name)
		if err != nil && !errors.Is(err, state.ErrNotFound) {
			return nil, err
		}
		if stored := (watch{}); json.Unmarshal(data, &stored) == nil {
			watches[entry.Name] = stored
		}
	}
	return watches, err
}

// lookAt moves the watch on only once every missed pull request has its run.
func (c *CatchUp) lookAt(ctx context.Context, key string, w watch, runs []queue.Run) error {
	address, err := c.Service.Allowed(w.CloneURL)
	if err != nil {
		return c.Shelf.Delete(ctx, key)
	}
	started := time.Now()
	changed, err := c.Service.Pulls.Changed(ctx, w.Repo, w.Since)
	for _, change := range changed {
		change.Repo, change.CloneURL = address.String(), w.CloneURL
		switch {
		case err != nil:
		case change.Merged:
			err = c.Service.Pulls.Merged(ctx, change.Request)
		case change.Draft || hasRun(change, runs):
			err = c.Service.Commented(ctx, change.Request) // What changed may be a new command.
		default:
			err = c.submit(ctx, change)
		}
	}
	if next := started.Add(-overlap); err == nil && next.After(w.Since) {
		w.Since = next
	}
	data, _ := json.Marshal(w) // It holds only strings, numbers and times.
	return errors.Join(err, c.Shelf.Put(ctx, key, data))
}

// hasRun reports whether the pull request's latest push has a run. The run may have failed, or a
// person may have cancelled it, and a comment on the pull request is no reason to pay again.
func hasRun(change pulls.Update, runs []queue.Run) bool {
	return slices.ContainsFunc(runs, func(run queue.Run) bool {
		if run.Group() != change.Group() || run.Head != change.Head {
			return false
		}
		rebased := run.Pull.BaseBranch != "" && run.Pull.BaseBranch != change.Pull.BaseBranch
		return !rebased && run.Status != queue.Superseded && run.Reason != service.PullClosed
	})
}

func (c *CatchUp) submit(ctx context.Context, change pulls.Update) error {
	run, created, err := c.Service.Submit(ctx, service.Submission{
		Ask: service.Ask{Repo: change.CloneURL, Head: change.Head, Base: change.Base}, Pull: change.Pull, Origin: queue.FromWebhook,
		// Replicas that look at the same time make one run.
		Key: text.DigestOf("missed", change.CloneURL, fmt.Sprint(change.Pull.Number), change.Head, change.Base, change.Pull.UpdatedAt.UTC().String()),
	})
	if created {
		c.Service.Log.Info("found a pull request whose webhook was missed", "run", run.ID, "repo", run.Repo, "pull", change.Pull.Number)
	}
	if errors.Is(err, service.ErrSkipped) {
		return nil
	}
	return err
}
