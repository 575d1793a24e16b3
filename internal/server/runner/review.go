package runner

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/server/pulls"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/repos"
	"github.com/clawrun/clawrun/workflow"
)

// review runs one workflow run on the checkout. settings beat the server's.
func (a *attempt) review(ctx context.Context, checkout *repos.Checkout, settings ...string) (*workflow.ReviewResult, error) {
	if checkout.Base == "" {
		// Every file will be read, which is faster from the disk than from git.
		if err := checkout.WriteFiles(ctx); err != nil {
			return nil, err
		}
	}
	workspace, err := checkout.Workspace(ctx, settings...)
	if err != nil {
		return nil, err
	}
	intent, err := a.Pulls.Prepare(a.stopping, a.run.Request)
	if err != nil {
		return nil, err
	}
	server, policy := a.Settings.Current().Server, checkout.Policy
	a.meter = a.newMeter(policy.Budget)
	return workspace.CI(ask.WithAccount(ctx, account{a.meter, a.journal}), workflow.ReviewOptions{
		All: true, Since: checkout.Base, BaseTip: checkout.BaseTip, Change: a.run.ChangeName(), Lanes: policy.Lanes, Verify: policy.Verify, FailOn: policy.FailOn, Rules: policy.Rules,
		Jobs: min(server.RunJobs, server.MaxInFlight), Args: []string{queue.ReviewCommand, a.run.ID},
		MaxTokens: math.MaxInt, // The meter keeps the limit.
		// An attempt that follows a kill must not pay again for what the one before it asked anew.
		Intent: intent, Fresh: a.run.Fresh, FreshKey: a.run.FirstID(),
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
	published, err := a.Pulls.Publish(ctx, a.run.Request, checkout, *result, a.lease.Check)
	if errors.Is(err, pulls.ErrNoToken) {
		a.log.Warn("not published: " + err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	return a.update(ctx, func(run *queue.Run) { run.Published = published.Summary })
}
