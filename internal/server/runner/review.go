package runner

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/forge/github"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/repos"
	"github.com/clawrun/clawrun/workflow"
)

// review runs one workflow run on the checkout. settings beat the server's.
func (a *attempt) review(ctx context.Context, checkout *repos.Checkout, settings ...string) (*workflow.ReviewResult, error) {
	workspace, err := checkout.Workspace(ctx, settings...)
	if err != nil {
		return nil, err
	}
	server, policy := a.Settings.Current().Server, checkout.Policy
	return workspace.CI(a.withAccount(ctx, policy.Budget), workflow.ReviewOptions{
		All: true, Since: checkout.Base, Lanes: policy.Lanes, Verify: policy.Verify, FailOn: policy.FailOn, Rules: policy.Rules,
		Jobs: min(server.RunJobs, server.MaxInFlight), Args: []string{queue.ReviewCommand, a.run.ID},
		Progress: a.journal.observe, Drain: a.stopping.Done(), Admit: a.admit,
	})
}

// admit waits for a slot among the calls in flight and for its time, but not through a drain.
func (a *attempt) admit(ctx context.Context) (func(), error) {
	waiting, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(a.stopping, func() { cancel(provider.ErrDrained) })()
	release, err := a.Limiter.Acquire(waiting, a.run.Repo)
	if err != nil {
		return nil, err
	}
	if err := a.Pace.Wait(waiting); err != nil {
		release()
		return nil, cmp.Or(context.Cause(waiting), err)
	}
	a.Metrics.CallsInFlight.Inc()
	started := time.Now()
	return func() {
		a.Metrics.CallsInFlight.Dec()
		a.Metrics.CallSeconds.Observe(time.Since(started).Seconds())
		release()
	}, nil
}

// publish sends the stored report, so that a repeat finds its own words there and writes nothing.
func (a *attempt) publish(ctx context.Context, checkout *repos.Checkout, result *workflow.Report) error {
	if a.run.Stopping != "" || a.stopping.Err() != nil {
		return workflow.ErrInterrupted
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	settings := a.Settings.Current()
	defer context.AfterFunc(a.stopping, func() {
		time.AfterFunc(settings.ShutdownGrace, func() { cancel(workflow.ErrInterrupted) })
	})()
	a.journal.note(queue.Event{Kind: queue.Publishing})
	published, err := a.send(ctx, settings, checkout, result)
	if err != nil {
		return fmt.Errorf("publish to GitHub: %w", err)
	}
	return a.update(ctx, func(run *queue.Run) { run.Published = published.Summary })
}

func (a *attempt) send(ctx context.Context, settings *config.Settings, checkout *repos.Checkout, result *workflow.Report) (none forge.Published, _ error) {
	pull := a.run.Pull
	token, err := a.Repos.Tokens.For(ctx, pull.Owner, pull.Repo)
	if err != nil {
		return none, err
	}
	if token == "" {
		a.log.Warn("not published: set GITHUB_TOKEN, or install the GitHub App on this repository")
		return none, nil
	}
	client, err := github.New(github.Options{APIURL: settings.GitHub.APIURL, Token: token.Reveal()})
	if err != nil {
		return none, err
	}
	tree, err := repo.Open(ctx, checkout.Dir, settings.Environ)
	if err != nil {
		return none, err
	}
	diff, err := tree.Diff(ctx, repo.DiffOptions{Since: checkout.Base, Head: checkout.Commit})
	if err == nil {
		err = a.lease.Check(ctx)
	}
	if err != nil {
		return none, err
	}
	target := forge.Target{Owner: pull.Owner, Repo: pull.Repo, PullRequest: pull.Number, HeadSHA: checkout.Commit}
	return client.Publisher(target).Publish(ctx, result, diff, "")
}
