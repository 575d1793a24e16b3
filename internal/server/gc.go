package server

import (
	"context"
	"errors"
	"time"

	"github.com/clawrun/clawrun/internal/server/auth"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/wait"
	"github.com/clawrun/clawrun/state"
)

// collectRegularly collects at the start too, since a server that is redeployed often may never see an interval end.
func (p *parts) collectRegularly(ctx context.Context) {
	for {
		if err := p.collect(ctx); err != nil && ctx.Err() == nil {
			p.log.Warn("gc did not finish", "error", err)
		}
		if wait.For(ctx, p.settings.Current().Server.GCInterval) != nil {
			return
		}
	}
}

// collect bounds the disk. Each step is safe beside runs and beside another collection.
func (p *parts) collect(ctx context.Context) error {
	server := p.settings.Current().Server
	before := time.Now().Add(-server.KeepFor)
	unfinished, err := p.queue.Unfinished(ctx, "")
	if err != nil {
		return err
	}
	wanted := map[string]bool{}
	for _, request := range unfinished {
		wanted[mirror.Key(request.Repo)] = true
	}
	sweepErr := p.repos.Mirrors.Sweep(ctx, before, wanted)
	pruned, pruneErr := p.queue.Prune(ctx, before, server.KeepRuns)
	for _, id := range pruned {
		// A worker that was killed just after it ended a run has left the lease.
		if _, err := p.shared.Held(ctx, queue.LeaseName(id)); err == nil {
			if lease, err := p.shared.Hold(ctx, queue.LeaseName(id), id); err == nil {
				pruneErr = errors.Join(pruneErr, lease.Release(ctx))
			}
		}
	}
	_, tempErr := p.disk.SweepTemp(ctx, false)
	err = errors.Join(sweepErr, pruneErr, tempErr, p.service.Reports.Prune(ctx, p.queue), p.inbox.Prune(before), auth.PruneLogouts(ctx, p.shared))
	reclaimed, storesErr := p.repos.Stores.Collect(ctx, p.settings.Environ(), server.GCInterval, p.compareWithDefaultBranch)
	p.log.Info("gc", "runsRemoved", len(pruned), "stateBytesRemoved", reclaimed)
	return errors.Join(err, storesErr)
}

// compareWithDefaultBranch leaves alone a repository that has no run, since only a run says where to fetch it.
func (p *parts) compareWithDefaultBranch(ctx context.Context, repo string, store *state.Store) error {
	runs, err := p.queue.List(ctx, queue.Filter{Repo: repo, Limit: 1})
	if err != nil || len(runs) == 0 {
		return err
	}
	log := p.log.With("repo", repo)
	return errors.Join(p.repos.NoteMerges(ctx, runs[0], log), p.repos.ExpireFindings(ctx, store, runs[0], log))
}
