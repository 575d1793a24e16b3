package postgres

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	testdb "github.com/clawrun/clawrun/test/harness/postgres"
)

// openQueue returns a queue with one worker, and a run for each name. A name's first letter is its repository.
func openQueue(t *testing.T, names ...string) *Queue {
	t.Helper()
	url := testdb.NewDatabase(t)
	store, err := state.Open(t.Context(), state.Options{DatabaseURL: url, Project: "test"})
	harness.Must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	database, err := state.OpenDatabase(t.Context(), url)
	harness.Must(t, err)
	t.Cleanup(database.Close)
	q, err := Open(t.Context(), Options{Database: database, Leases: store, Limits: queue.Limits{Depth: 10, Workers: 1}, Log: slog.New(slog.DiscardHandler)})
	harness.Must(t, err)
	for _, name := range names {
		_, _, err := q.Add(t.Context(), queue.Run{Status: queue.Queued, Request: queue.Request{ID: name, Repo: name[:1]}}, "")
		harness.Must(t, err)
	}
	return q
}

// order dispatches until count runs have ended, and returns their ids.
func order(t *testing.T, q *Queue, count int) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	var ids []string
	stop := make(chan struct{})
	harness.Must(t, q.Dispatch(ctx, stop, func(ctx context.Context, id string) time.Duration {
		if _, err := queue.Stop(ctx, q, id, queue.Cancelled, ""); err != nil {
			t.Error(err)
		}
		if ids = append(ids, id); len(ids) == count {
			close(stop)
		}
		return 0
	}))
	return strings.Join(ids, " ")
}

// passTurns relies on River reading priority and scheduled_at from the row when it hands a job out, in that order.
func TestRiverHeedsAPriorityThatIsChangedInItsTable(t *testing.T) {
	q := openQueue(t, "a1", "a2", "a3", "b1", "b2", "c1")
	if got, want := order(t, q, 6), "a1 b1 c1 a2 b2 a3"; got != want {
		t.Errorf("got the order %s, want %s", got, want)
	}
}

// A rescue relies on River coping with a job that was deleted from its table while it was running.
func TestRiverGoesOnWhenARunningJobIsDeleted(t *testing.T) {
	q := openQueue(t, "a1")
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	stop, offers := make(chan struct{}), make(chan string, 2)
	first := make(chan struct{}, 1)
	first <- struct{}{}
	harness.Must(t, q.Dispatch(ctx, stop, func(ctx context.Context, id string) time.Duration {
		offers <- id
		select {
		case <-first:
		default:
			close(stop)
			return 0
		}
		var job int64
		err := q.try(ctx, func(ctx context.Context, conn *pgx.Conn) error {
			return conn.QueryRow(ctx, "SELECT job_id FROM clawrun.server_runs").Scan(&job)
		})
		if err == nil {
			err = q.rescue(ctx, delivered{Run: id, Job: job})
		}
		if err != nil {
			t.Error(err)
		}
		return time.Millisecond
	}))
	if len(offers) != 2 {
		t.Errorf("the run was offered %d times, want 2", len(offers))
	}
}
