package postgres

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/clawrun/clawrun/internal/server/queue"
)

const (
	runQueue = "runs"
	// rescueQueue has workers of its own, so that a dead replica's runs do not wait behind a backlog.
	rescueQueue = "rescues"

	// River takes jobs by priority and then by time. Each repository has one job at the
	// better priority, and it passes that place on when it starts. So repositories take turns.
	nextOfItsRepo = 1
	behindItsRepo = 2

	pollPeriod = 200 * time.Millisecond
	// errorBackoff is when to try a job again whose run could not be read.
	errorBackoff = 2 * time.Second
)

// runJob is a River job that stands for a run.
type runJob struct {
	Run string `json:"run"`
}

func (runJob) Kind() string { return "clawrun_run" }

func (q *Queue) riverConfig(log *slog.Logger) *river.Config {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(q.workOn))
	return &river.Config{
		Schema: schema, Workers: workers, Logger: log,
		Queues: map[string]river.QueueConfig{runQueue: {MaxWorkers: q.Limits.Workers}, rescueQueue: {MaxWorkers: 2 * q.Limits.Workers}},
		// A pooler passes no notification on, and a run takes as long as it takes.
		PollOnly: true, FetchPollInterval: pollPeriod, FetchCooldown: pollPeriod / 10, JobTimeout: -1,
	}
}

func (q *Queue) enqueue(ctx context.Context, tx pgx.Tx, id, name string, priority int) (int64, error) {
	inserted, err := q.river.InsertTx(ctx, tx, runJob{id}, &river.InsertOpts{Queue: name, Priority: priority})
	if err != nil {
		return 0, fmt.Errorf("queue the run: %w", err)
	}
	return inserted.Job.ID, nil
}

// Dispatch implements [queue.Queue].
func (q *Queue) Dispatch(ctx context.Context, stop <-chan struct{}, work queue.Work) error {
	q.work = work
	if err := q.river.Start(ctx); err != nil {
		return fmt.Errorf("start River: %w", err)
	}
	rescuing, stopRescuing := context.WithCancel(ctx)
	defer stopRescuing()
	var rescuer sync.WaitGroup
	rescuer.Go(func() { q.rescueRegularly(rescuing) })
	select {
	case <-stop:
	case <-ctx.Done():
	}
	stopRescuing()
	rescuer.Wait()
	// If ctx has ended, so have the jobs' contexts, and they need a moment to give up their leases.
	stopping, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(errorBackoff, cancel) })()
	if err := q.river.Stop(stopping); err != nil && ctx.Err() == nil {
		return fmt.Errorf("stop River: %w", err)
	}
	return nil
}

// workOn snoozes and never fails, because the run's record counts the attempts and River must not.
func (q *Queue) workOn(ctx context.Context, job *river.Job[runJob]) error {
	var current bool
	err := q.try(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, passTurns, nextOfItsRepo); err != nil {
			return err
		}
		return conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM clawrun.server_runs WHERE id = $1 AND job_id = $2)", job.Args.Run, job.ID).Scan(&current)
	})
	again := errorBackoff
	if err == nil {
		if !current {
			return nil // The run is gone, or a rescue has replaced this job.
		}
		again = q.work(ctx, job.Args.Run)
	}
	if again > 0 {
		return river.JobSnooze(again)
	}
	return nil
}

// passTurns puts each repository's oldest waiting job at the back of the better priority, unless one is there.
// It looks at all repositories: a job that came just as its predecessor started has no other to pass it the turn.
// River has no call that changes a job's priority, so this writes to its table. river_test.go pins what that relies on.
const passTurns = `
	UPDATE clawrun.river_job SET priority = $1, scheduled_at = greatest(scheduled_at, now()) WHERE id IN (
		SELECT id FROM clawrun.river_job WHERE state = 'available' AND priority <> $1 AND id IN (
			SELECT DISTINCT ON (run.repo) job.id FROM clawrun.server_runs run JOIN clawrun.river_job job ON job.id = run.job_id
			WHERE run.finished_at IS NULL AND job.state = 'available' ORDER BY run.repo, job.priority, run.id
		) FOR UPDATE SKIP LOCKED
	)`
