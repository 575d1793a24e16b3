package state

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
)

// leaseRow is a lease as the database had it at the time now.
type leaseRow struct {
	Token          string
	Holder         Holder
	RenewalMS      int64
	Wanted         bool
	RenewedAt, Now time.Time
}

// judge applies rule L4 on the database's clock. Every holder counts as one on another host.
func (r *leaseRow) judge(name string, p policy) *LockStatus {
	if r == nil {
		return nil
	}
	limit := p.threshold(time.Duration(r.RenewalMS) * time.Millisecond)
	status := &LockStatus{Name: name, Holder: r.Holder, Age: max(0, r.Now.Sub(r.RenewedAt)), Rule: RuleAge}
	if status.Stale = status.Age > limit; status.Stale {
		status.Reason = fmt.Sprintf("the last renewal in the database is older than %s", limit)
		return status
	}
	status.Reason = fmt.Sprintf("the last renewal in the database is not yet %s old", limit)
	status.StaleIn = max(limit-status.Age, time.Millisecond)
	return status
}

type leaseAction string

const (
	leaseKeep leaseAction = "keep"
	leaseTake leaseAction = "take"
	leaseDrop leaseAction = "drop"
)

// leaseStep is what a write expects of a lease, and does to it.
type leaseStep struct {
	Folder string `json:"folder"`
	Name   string `json:"name"`
	// ExpectToken is empty if the lease must be free.
	ExpectToken string `json:"expectToken,omitempty"`
	// ExpectRenewedAt is set if the step rests on the lease being stale, which a renewal undoes.
	// It is in UTC, since JSON cannot spell every local offset.
	ExpectRenewedAt time.Time   `json:"expectRenewedAt,omitzero"`
	Action          leaseAction `json:"action"`

	Token     string `json:"token,omitempty"`
	Holder    Holder `json:"holder,omitzero"`
	RenewalMS int64  `json:"renewalMs,omitempty"`
}

// stepOn returns a step that holds only while the lease has the holder that was seen, or none.
func stepOn(lease key, action leaseAction, seen *leaseRow) *leaseStep {
	step := &leaseStep{Folder: lease.kind.folder, Name: lease.fileName(), Action: action}
	if seen != nil {
		step.ExpectToken = seen.Token
	}
	return step
}

func (s *leaseStep) changesNothing() bool {
	return s == nil || s.Action == leaseDrop && s.ExpectToken == ""
}

const (
	whereKey = " WHERE project = $1 AND folder = $2 AND name = $3"
	// withoutSync ends a statement that need not wait for the disk.
	withoutSync = " RETURNING set_config('synchronous_commit', 'off', true)"
)

// readLease returns nil if the lease is free.
func (b *postgresBackend) readLease(ctx context.Context, lease key) (*leaseRow, error) {
	const query = "SELECT token, holder, renewal_ms, wanted, renewed_at, clock_timestamp() FROM clawrun.leases" + whereKey
	if !lease.storable() {
		return nil, notStorable(lease)
	}
	found, err := selectAll(ctx, b, pgx.RowToAddrOfStructByPos[leaseRow], query, b.project, lease.kind.folder, lease.fileName())
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// touchLease sets a column of the lease while it has the token, and reports whether it has.
// It does not wait for the disk: a crash that undoes it costs a lease or a wake-up, and never a commit.
func (b *postgresBackend) touchLease(ctx context.Context, lease key, token, assignment string) (held bool, err error) {
	query := "UPDATE clawrun.leases SET " + assignment + whereKey + " AND token = $4" + withoutSync
	err = b.database.try(ctx, b.retry, func(ctx context.Context, conn *pgx.Conn) error {
		tag, err := conn.Exec(ctx, query, oneMessage, b.project, lease.kind.folder, lease.fileName(), token)
		held = tag.RowsAffected() > 0
		return err
	})
	return held, err
}

func (b *postgresBackend) lock(ctx context.Context, lease key) (*LockStatus, error) {
	seen, err := b.readLease(ctx, lease)
	return seen.judge(lease.id, b.policy), err
}

func (b *postgresBackend) claim(ctx context.Context, lease key, runID string, subject func(Holder) edit) (tenure, *LockStatus, error) {
	hostname, _ := os.Hostname() // It is only shown to people.
	for conflicts := 0; ; conflicts++ {
		seen, err := b.readLease(ctx, lease)
		if err != nil {
			return nil, nil, err
		}
		status := seen.judge(lease.id, b.policy)
		if status != nil && !status.Stale {
			held := true
			if !seen.Wanted {
				if held, err = b.touchLease(ctx, lease, seen.Token, "wanted = true"); err != nil {
					return nil, nil, err
				}
			}
			if !held {
				continue
			}
			return nil, nil, &LockedError{Lock: *status, named: lease.kind != kindFeatureLease}
		}
		step := stepOn(lease, leaseTake, seen)
		if seen != nil {
			step.ExpectRenewedAt = seen.RenewedAt.UTC()
		}
		step.Token, step.RenewalMS = randomHex(16), b.policy.renewalPeriod().Milliseconds()
		step.Holder = Holder{RunID: runID, LockedAt: Now(), Hostname: hostname, PID: os.Getpid()}
		var edits []edit
		if subject != nil {
			edits = []edit{subject(step.Holder)}
		}
		result, err := b.apply(ctx, b.retry, step, edits)
		if result == outcomeDone {
			return &postgresTenure{backend: b, lease: lease, token: step.Token}, status, nil
		}
		if err == nil {
			err = afterConflict(ctx, conflicts)
		}
		if err != nil {
			return nil, nil, err
		}
	}
}

func (b *postgresBackend) clear(ctx context.Context, lease key, allow func(*LockStatus) bool, subject *edit) error {
	var edits []edit
	if subject != nil {
		edits = []edit{*subject}
	}
	for conflicts := 0; ; conflicts++ {
		seen, err := b.readLease(ctx, lease)
		status := seen.judge(lease.id, b.policy)
		if err != nil || !allow(status) {
			return err
		}
		step := stepOn(lease, leaseDrop, seen)
		if status != nil && status.Stale {
			step.ExpectRenewedAt = seen.RenewedAt.UTC()
		}
		if result, err := b.apply(ctx, b.retry, step, edits); err != nil || result == outcomeDone {
			return err
		}
		if err := afterConflict(ctx, conflicts); err != nil {
			return err
		}
	}
}

// postgresTenure is a lease row that has this process's token.
type postgresTenure struct {
	backend *postgresBackend
	lease   key
	token   string
}

func (t *postgresTenure) renew(ctx context.Context) error {
	held, err := t.backend.touchLease(ctx, t.lease, t.token, "renewed_at = clock_timestamp()")
	if err == nil && !held {
		return ErrLeaseLost
	}
	return err
}

// commit checks the token, writes every record and releases the lease in one transaction.
func (t *postgresTenure) commit(ctx context.Context, edits []edit, release bool) error {
	step := stepOn(t.lease, leaseKeep, &leaseRow{Token: t.token})
	if release {
		step.Action = leaseDrop
	}
	for conflicts := 0; ; conflicts++ {
		result, err := t.backend.apply(ctx, t.backend.retry, step, edits)
		if result == outcomeLeaseChanged {
			return ErrLeaseLost
		}
		if result != outcomeConflict {
			return err
		}
		if err := afterConflict(ctx, conflicts); err != nil {
			return err
		}
	}
}

// abandon makes the lease stale at once if the database answers. If not, age does.
func (t *postgresTenure) abandon() {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	_, _ = t.backend.touchLease(ctx, t.lease, t.token, "renewed_at = 'epoch'")
}
