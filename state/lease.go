package state

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// releaseTimeout bounds the writes that must be tried even though the caller's context has ended.
const releaseTimeout = 10 * time.Second

// Lease is the right to write the result for one feature, run or name. Every write
// through it is fenced: once the lease has gone to another holder, the write fails with
// ErrLeaseLost and changes nothing. Its methods are safe for concurrent use.
type Lease struct {
	store     *Store
	key       key
	runID     string
	holder    Holder
	feature   Feature
	reclaimed *LockStatus
	tenure    tenure

	ctx          context.Context
	cancel       context.CancelCauseFunc
	stopRenewing context.CancelFunc

	// mu orders the writes. Renewal does not wait for it, so a slow write cannot cost the lease.
	mu sync.Mutex
	// ended is why the lease can no longer be used.
	ended error
}

// Context returns a child of the context that the lease was claimed with. It ends
// when the lease does, with the cause ErrLeaseLost if the lease was lost.
func (l *Lease) Context() context.Context { return l.ctx }

// Feature returns the feature as it was stored just before the claim.
func (l *Lease) Feature() Feature { return l.feature }

// Reclaimed returns the stale lock that the claim replaced, or nil.
func (l *Lease) Reclaimed() *LockStatus { return l.reclaimed }

// Check renews the lease now, and returns ErrLeaseLost if it is no longer held.
// Call it before work that costs money or cannot be undone.
func (l *Lease) Check(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended != nil {
		return l.ended
	}
	return l.endIfLost(l.tenure.renew(ctx))
}

// Update stores a change and keeps the lease.
func (l *Lease) Update(ctx context.Context, change Change) error { return l.apply(ctx, change, false) }

// Commit stores a change and releases the lease. On success the change is durable.
// After an error other than ErrLeaseLost the lease is still held, some of the findings
// may be stored, and the same commit can be tried again.
func (l *Lease) Commit(ctx context.Context, change Change) error { return l.apply(ctx, change, true) }

// Release gives up the lease and puts the feature back to its status before the claim.
// It does nothing to a lease that has ended or was lost, so it can always be deferred.
// It works even if ctx has ended. If it fails, the lock is left stale for the next claim.
func (l *Lease) Release(ctx context.Context) error {
	var edits []edit
	switch l.key.kind {
	case kindFeatureLease:
		edits = []edit{l.store.releaseFeature(l.key.id, nil)}
	case kindRunLease:
		edits = []edit{l.store.abandonRun(l.key.id, "its lease was released", nil)}
	}
	ctx, giveUp := context.WithCancel(ctx)
	giveUp() // A release stores no result, so it does not wait out an outage.
	if err := l.finish(ctx, edits); !errors.Is(err, ErrLeaseLost) {
		return err
	}
	return nil
}

func (l *Lease) apply(ctx context.Context, change Change, release bool) error {
	if l.key.kind == kindRunLease && release {
		return errors.New("a run's lease is committed with FinishRun")
	}
	edits, err := l.editsFor(change, release)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.commit(ctx, edits, release)
}

// finish ends the lease, whether or not edits can be written. They have releaseTimeout once caller has ended.
func (l *Lease) finish(caller context.Context, edits []edit) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended != nil {
		return l.ended
	}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(caller))
	defer cancel(nil)
	defer context.AfterFunc(caller, func() {
		select {
		case <-time.After(releaseTimeout):
			cancel(context.DeadlineExceeded)
		case <-ctx.Done():
		}
	})()
	err := l.commit(ctx, edits, true)
	if l.ended == nil {
		l.tenure.abandon()
		l.end(context.Canceled)
	}
	return err
}

// The caller of commit, endIfLost and end holds mu.

func (l *Lease) commit(ctx context.Context, edits []edit, release bool) error {
	if l.ended != nil {
		return l.ended
	}
	if err := l.tenure.commit(ctx, edits, release); err != nil {
		return l.endIfLost(err)
	}
	if release {
		l.end(context.Canceled)
	}
	return nil
}

func (l *Lease) endIfLost(err error) error {
	if !errors.Is(err, ErrLeaseLost) {
		return err
	}
	if l.ended == nil {
		l.tenure.abandon()
		l.end(ErrLeaseLost)
	}
	return l.ended
}

func (l *Lease) end(cause error) {
	how := "was already released"
	if errors.Is(cause, ErrLeaseLost) {
		how = "was taken over or cleared"
	}
	l.ended = fmt.Errorf("%w: %s %s", ErrLeaseLost, l.key.id, how)
	l.stopRenewing()
	l.store.forget(l)
	l.cancel(cause)
}

// renewEvery rides out any failure but a loss: the fence keeps writes safe meanwhile.
func (l *Lease) renewEvery(ctx context.Context, period time.Duration) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := l.tenure.renew(ctx); errors.Is(err, ErrLeaseLost) {
			// If this only saw our own release, the lease has ended by the time mu is free.
			l.mu.Lock()
			_ = l.endIfLost(err)
			l.mu.Unlock()
			return
		}
	}
}
