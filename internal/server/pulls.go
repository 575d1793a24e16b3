package server

import (
	"context"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/server/pulls"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
)

// connectPulls gives the service and the runner their way to pull requests. Commands use the runs' queue, limits and budgets.
func (p *parts) connectPulls() {
	p.pulls = &pulls.Pulls{
		Settings: p.settings, Queue: p.queue, Store: p.shared, Repos: p.repos, Log: p.log, Started: time.Now(),
		Submit: func(ctx context.Context, request queue.Request, key string) error {
			_, _, err := p.service.Submit(ctx, service.Submission{
				Ask:    service.Ask{Repo: request.CloneURL, Head: request.Head, Base: request.Base},
				Origin: queue.FromComment, Key: key, Pull: request.Pull, Fresh: request.Fresh,
			})
			return err
		},
		Admit: func(ctx context.Context, repo string) (func(), error) {
			if err := p.runner.Pace.Wait(ctx); err != nil {
				return nil, err
			}
			return p.limiter.Acquire(ctx, repo)
		},
		Account: func(repo string) ask.Account {
			return p.service.Spend.Meter(repo, queue.NewID(), p.repos.Policies.For(repo).Budget, p.log)
		},
	}
	p.service.Pulls, p.runner.Pulls = p.pulls, p.pulls
}
