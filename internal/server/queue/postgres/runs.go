package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/text"
)

// errDuplicate rolls back the job of a run that is there already.
var errDuplicate = errors.New("the run exists")

// Add implements [queue.Queue]. The run and its job are stored in one transaction.
func (q *Queue) Add(ctx context.Context, run queue.Run, key string) (queue.Run, bool, error) {
	select {
	case q.adding <- struct{}{}:
		defer func() { <-q.adding }()
	case <-ctx.Done():
		return queue.Run{}, false, fmt.Errorf("wait for the database: %w", context.Cause(ctx))
	}
	var digest *string
	if key != "" {
		digest = new(text.DigestOf(key))
	}
	stored := run
	err := q.try(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		for {
			// The id finds our own run, if the reply to its commit was lost.
			earlier, err := selectRuns(ctx, conn, "id = $1 OR key = $2", run.ID, digest)
			if err != nil {
				return err
			}
			if len(earlier) > 0 {
				stored = earlier[0]
				return nil
			}
			if err := transact(ctx, conn, func(tx pgx.Tx) error { return q.insert(ctx, tx, run, digest) }); !errors.Is(err, errDuplicate) {
				return err
			}
		}
	})
	if err == nil && stored.Fingerprint() != run.Fingerprint() {
		err = queue.ErrKeyReused
	}
	return stored, err == nil && stored.ID == run.ID, err
}

func (q *Queue) insert(ctx context.Context, tx pgx.Tx, run queue.Run, key *string) error {
	var depth, ofRepo int
	const count = "SELECT count(*), count(*) FILTER (WHERE repo = $1 AND status = 'queued') FROM clawrun.server_runs WHERE finished_at IS NULL"
	if err := tx.QueryRow(ctx, count, run.Repo).Scan(&depth, &ofRepo); err != nil {
		return err
	}
	if depth >= q.Limits.Depth {
		return queue.ErrFull
	}
	priority := nextOfItsRepo
	if ofRepo > 0 {
		priority = behindItsRepo
	}
	job, err := q.enqueue(ctx, tx, run.ID, runQueue, priority)
	if err != nil {
		return err
	}
	record, err := json.Marshal(run)
	if err != nil {
		return err
	}
	done, err := tx.Exec(ctx, `INSERT INTO clawrun.server_runs (id, key, repo, pull, status, record, job_id)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`, run.ID, key, run.Repo, run.Group(), string(run.Status), string(record), job)
	if err == nil && done.RowsAffected() == 0 {
		return errDuplicate
	}
	return err
}

// selectRuns takes a constant for where.
func selectRuns(ctx context.Context, conn *pgx.Conn, where string, args ...any) ([]queue.Run, error) {
	rows, _ := conn.Query(ctx, "SELECT record FROM clawrun.server_runs WHERE "+where, args...) // CollectRows returns the error.
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (run queue.Run, err error) {
		var record []byte
		if err = row.Scan(&record); err == nil {
			err = json.Unmarshal(record, &run)
		}
		return run, err
	})
}

func (q *Queue) runs(ctx context.Context, where string, args ...any) (runs []queue.Run, err error) {
	err = q.try(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		runs, err = selectRuns(ctx, conn, where, args...)
		return err
	})
	return runs, err
}

// Get implements [queue.Queue].
func (q *Queue) Get(ctx context.Context, id string) (queue.Run, error) {
	if !queue.IsID(id) {
		return queue.Run{}, queue.ErrNotFound
	}
	runs, err := q.runs(ctx, "id = $1", id)
	if err != nil {
		return queue.Run{}, err
	}
	if len(runs) == 0 {
		return queue.Run{}, queue.ErrNotFound
	}
	return runs[0], nil
}

// Update implements [queue.Queue] by compare-and-swap, so that a paused replica holds no lock.
func (q *Queue) Update(ctx context.Context, id string, change func(*queue.Run) error) (run queue.Run, err error) {
	if !queue.IsID(id) {
		return run, queue.ErrNotFound
	}
	ours := 1 + rand.Int64N(1<<62)
	err = q.try(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		for {
			var record []byte
			var version int64
			err := conn.QueryRow(ctx, "SELECT record, version FROM clawrun.server_runs WHERE id = $1", id).Scan(&record, &version)
			if errors.Is(err, pgx.ErrNoRows) {
				return queue.ErrNotFound
			}
			run = (queue.Run{})
			if err == nil {
				err = json.Unmarshal(record, &run)
			}
			if err != nil || version == ours {
				return err
			}
			if err := change(&run); err != nil {
				return err
			}
			if swapped, err := swap(ctx, conn, run, version, ours); swapped || err != nil {
				return err
			}
		}
	})
	return run, err
}

func swap(ctx context.Context, conn *pgx.Conn, run queue.Run, from, to int64) (bool, error) {
	record, err := json.Marshal(run)
	if err != nil {
		return false, err
	}
	var finished *time.Time
	if run.Status.Final() {
		finished = &run.FinishedAt
	}
	done, err := conn.Exec(ctx, "UPDATE clawrun.server_runs SET record = $4, status = $5, finished_at = $6, version = $3 WHERE id = $1 AND version = $2",
		run.ID, from, to, string(record), string(run.Status), finished)
	return done.RowsAffected() > 0, err
}

// List implements [queue.Queue].
func (q *Queue) List(ctx context.Context, filter queue.Filter) ([]queue.Run, error) {
	return q.runs(ctx, "($1 = '' OR id < $1) AND ($2 = '' OR status = $2) AND ($3 = '' OR repo = $3) ORDER BY id DESC LIMIT $4",
		filter.Before, string(filter.Status), filter.Repo, filter.Limit)
}

// Unfinished implements [queue.Queue].
func (q *Queue) Unfinished(ctx context.Context, group string) ([]queue.Request, error) {
	runs, err := q.runs(ctx, "finished_at IS NULL AND ($1 = '' OR pull = $1) ORDER BY id", group)
	requests := make([]queue.Request, len(runs))
	for i, run := range runs {
		requests[i] = run.Request
	}
	return requests, err
}

// Prune implements [queue.Queue]. It takes the jobs too, since River keeps one that a killed worker left running.
func (q *Queue) Prune(ctx context.Context, before time.Time, keep int) (ids []string, err error) {
	const prune = `
		WITH pruned AS (
			DELETE FROM clawrun.server_runs WHERE finished_at < $1 OR id IN (
				SELECT id FROM clawrun.server_runs WHERE finished_at IS NOT NULL ORDER BY id DESC OFFSET $2
			) RETURNING id, job_id
		), jobs AS (DELETE FROM clawrun.river_job WHERE id IN (SELECT job_id FROM pruned))
		SELECT id FROM pruned`
	err = q.try(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		rows, _ := conn.Query(ctx, prune, before, keep)
		ids, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	})
	return ids, err
}
