package server

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/queue/postgres"
	"github.com/clawrun/clawrun/internal/server/repos"
	"github.com/clawrun/clawrun/state"
)

const (
	// serverProject holds the fleet's leases and reports. No remote's scope has this form.
	serverProject = "clawrun serve"
	// defaultStaleAfter is the store's own threshold for a lease that renews.
	defaultStaleAfter = 30 * time.Second
)

// useDatabase keeps all but the mirrors and the inbox in PostgreSQL.
func (p *parts) useDatabase(ctx context.Context) error {
	settings := p.settings.Current()
	database, err := state.OpenDatabase(ctx, settings.Database.URL.Reveal())
	if errors.Is(err, state.ErrDatabaseURL) {
		return config.Invalid("CLAWPATCH_DATABASE_URL: %w", err)
	}
	if err != nil {
		return err
	}
	p.closers = append(p.closers, func() error { database.Close(); return nil })
	open := func(ctx context.Context, scope string) (*state.Store, error) {
		options := p.storeOptions()
		options.DatabaseURL, options.Project, options.DatabaseWait = settings.Database.URL.Reveal(), scope, settings.Database.Wait
		return state.Open(ctx, options)
	}
	if p.shared, err = open(ctx, serverProject); err != nil {
		return err
	}
	p.closers = append(p.closers, p.shared.Close)
	runs, err := postgres.Open(ctx, postgres.Options{
		Database: database, Leases: p.shared, Wait: settings.Database.Wait, Log: p.log,
		Limits: queue.Limits{Depth: settings.Server.MaxQueued, Workers: settings.Server.Workers},
	})
	if err != nil {
		return err
	}
	calls := runs.NewLimiter(settings.Server.MaxInFlight, cmp.Or(settings.Locks.StaleAfter, defaultStaleAfter))
	p.closers = append(p.closers, calls.Close)
	p.queue, p.limiter, p.helps = runs, calls, true
	p.repos.Stores = repos.NewStores(p.shared, func(ctx context.Context, name string) (*state.Store, error) {
		// With a remote's scope, the command line finds the same findings and answers.
		return open(ctx, cmp.Or(repo.RemoteScope(name), name))
	})
	return nil
}
