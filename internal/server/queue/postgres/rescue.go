package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/wait"
	"github.com/clawrun/clawrun/state"
)

const (
	rescuePeriod = 500 * time.Millisecond
	// leaselessFor is how long a job may be out with no lease on its run: between River's
	// handing it out and the claim, or between the release and River's taking it back.
	leaselessFor = 2 * time.Second
)

// delivered is an unfinished run whose job River will not offer again by itself.
type delivered struct {
	Run string
	Job int64
}

// leaseCheck is what the last look at a delivered run's lease found.
type leaseCheck struct {
	// lookAt spares the database: a lease that is live cannot be stale before this.
	lookAt    time.Time
	leaseless bool
}

// rescueRegularly runs on every replica, so that it needs no leader. A rescue too many costs
// nothing: the new job finds the lease taken, and waits.
func (q *Queue) rescueRegularly(ctx context.Context) {
	var known map[delivered]leaseCheck
	for wait.For(ctx, rescuePeriod) == nil {
		var err error
		if known, err = q.rescueOnce(ctx, known); err != nil && ctx.Err() == nil {
			q.Log.Warn("cannot look for the runs of dead replicas", "error", err)
		}
	}
}

func (q *Queue) rescueOnce(ctx context.Context, known map[delivered]leaseCheck) (map[delivered]leaseCheck, error) {
	const find = `
		SELECT run.id, run.job_id FROM clawrun.server_runs run LEFT JOIN clawrun.river_job job ON job.id = run.job_id
		WHERE run.finished_at IS NULL AND (job.id IS NULL OR job.state NOT IN ('available', 'scheduled', 'retryable'))`
	var out []delivered
	err := q.try(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		rows, _ := conn.Query(ctx, find)
		out, err = pgx.CollectRows(rows, pgx.RowToStructByPos[delivered])
		return err
	})
	next := make(map[delivered]leaseCheck, len(out))
	for _, d := range out {
		if next[d] = known[d]; time.Now().Before(known[d].lookAt) {
			continue
		}
		lease, heldErr := q.Leases.Held(ctx, queue.LeaseName(d.Run))
		switch leaseless := errors.Is(heldErr, state.ErrNotFound); {
		case leaseless && !known[d].leaseless:
			next[d] = leaseCheck{lookAt: time.Now().Add(leaselessFor), leaseless: true}
		case leaseless, heldErr == nil && lease.Stale:
			err = errors.Join(err, q.rescue(ctx, d))
		case heldErr == nil:
			next[d] = leaseCheck{lookAt: time.Now().Add(lease.StaleIn)}
		default:
			err = errors.Join(err, heldErr)
		}
	}
	return next, err
}

// rescue gives the run a new job. Whatever the old one's worker reports to River then goes nowhere.
func (q *Queue) rescue(ctx context.Context, d delivered) error {
	err := q.try(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return transact(ctx, conn, func(tx pgx.Tx) error {
			job, err := q.enqueue(ctx, tx, d.Run, rescueQueue, nextOfItsRepo)
			if err != nil {
				return err
			}
			done, err := tx.Exec(ctx, "UPDATE clawrun.server_runs SET job_id = $3 WHERE id = $1 AND job_id = $2 AND finished_at IS NULL", d.Run, d.Job, job)
			if err != nil {
				return err
			}
			if done.RowsAffected() == 0 {
				return errDuplicate
			}
			// River's own JobDelete refuses a job that it believes to be running.
			_, err = tx.Exec(ctx, "DELETE FROM clawrun.river_job WHERE id = $1", d.Job)
			return err
		})
	})
	if errors.Is(err, errDuplicate) {
		return nil // Another replica came first.
	}
	if err == nil {
		q.Log.Info("run rescued", "run", d.Run)
	}
	return err
}
