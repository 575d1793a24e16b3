// Package postgres is the server's queue and its limit on calls when replicas share a PostgreSQL
// database and no disk. River delivers the runs. It neither notices a dead worker soon nor
// fences one, so the run's lease does both, as it does in files.
//
// Nothing here needs a session, so it works through a pooler in transaction mode.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/wait"
	"github.com/clawrun/clawrun/state"
)

const (
	schema = "clawrun"
	// statementLimit finds a connection that went silent.
	statementLimit = 10 * time.Second
	// migrationWait is how long replicas that start together may get in each other's way.
	migrationWait = time.Minute
)

// Options says where a fleet's queue is.
type Options struct {
	Database *state.Database
	// Leases is the store that holds the leases on runs.
	Leases *state.Store
	Limits queue.Limits
	// Wait is how long an operation rides out an outage, unless its context ends first.
	Wait time.Duration
	Log  *slog.Logger
}

// Queue is a [queue.Queue] in PostgreSQL.
type Queue struct {
	Options
	river *river.Client[pgx.Tx]
	// work is set before River starts.
	work queue.Work
	// adding holds a token, which makes the limit on depth exact within a process.
	adding chan struct{}
}

// Open brings River's tables up to date.
func Open(ctx context.Context, options Options) (*Queue, error) {
	q := &Queue{Options: options, adding: make(chan struct{}, 1)}
	driver := riverpgxv5.New(options.Database.Pool())
	log := slog.New(onlyWarnings{options.Log.Handler()})
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Schema: schema, Logger: log})
	if err == nil {
		err = migrate(ctx, migrator)
	}
	if err != nil {
		return nil, fmt.Errorf("create River's tables in %s: %w", options.Database, err)
	}
	if q.river, err = river.NewClient(driver, q.riverConfig(log)); err != nil {
		return nil, fmt.Errorf("set up River: %w", err)
	}
	return q, nil
}

// migrate takes no lock that a paused replica could keep. Each of River's steps is a transaction
// that also records its version, so of two replicas one fails, is rolled back, and looks again.
func migrate(ctx context.Context, migrator *rivermigrate.Migrator[pgx.Tx]) error {
	ctx, cancel := context.WithTimeout(ctx, migrationWait)
	defer cancel()
	for {
		_, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
		const notPermitted = "42501"
		if refusal, ok := errors.AsType[*pgconn.PgError](err); err == nil || ok && refusal.Code == notPermitted || !pause(ctx) {
			return err
		}
	}
}

// onlyWarnings keeps River's routine remarks out of the log.
type onlyWarnings struct{ slog.Handler }

func (onlyWarnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

// Check implements [queue.Queue].
func (q *Queue) Check(ctx context.Context) error { return q.Database.Ping(ctx) }

// try repeats do, which must be safe to repeat, through an outage.
func (q *Queue) try(ctx context.Context, do func(context.Context, *pgx.Conn) error) error {
	for start := time.Now(); ; {
		passing, err := q.once(ctx, do)
		if !passing {
			return err
		}
		if time.Since(start) >= q.Wait || !pause(ctx) {
			// The cause is not wrapped: a statement's deadline must not pass for the caller's.
			return errors.Join(fmt.Errorf("%w: %s: %v", state.ErrUnavailable, q.Database, err), context.Cause(ctx))
		}
	}
}

func (q *Queue) once(ctx context.Context, do func(context.Context, *pgx.Conn) error) (passing bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	conn, err := q.Database.Pool().Acquire(ctx)
	if err != nil {
		return true, err
	}
	defer conn.Release()
	err = do(ctx, conn.Conn())
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// A broken connection, a lost race, a server that stops or starts, a transaction that idled too long.
		passing = slices.Contains([]string{"08", "40", "57", "25"}, refusal.Code[:min(2, len(refusal.Code))])
		if passing {
			_ = conn.Conn().Close(ctx) // After a failover, a new connection finds the new primary.
		}
		return passing, err
	}
	return err != nil && (conn.Conn().IsClosed() || ctx.Err() != nil), err
}

// transact bounds the time for which a replica that is paused in a transaction keeps its locks.
func transact(ctx context.Context, conn *pgx.Conn, do func(pgx.Tx) error) error {
	const begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '3s'"
	return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{BeginQuery: begin}, do)
}

// pause reports false if ctx ended first.
func pause(ctx context.Context) bool {
	return wait.For(ctx, 100*time.Millisecond+rand.N(300*time.Millisecond)) == nil
}
