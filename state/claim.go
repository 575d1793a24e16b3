package state

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ClaimFeature takes the lease on a feature for a run, and marks the feature claimed.
// It takes over a stale lock, and closes the run that left it. It does not wait for a
// live holder: the error is then a *LockedError. See [Store.WatchLocks] for waiting.
//
// The lease is renewed until it is committed or released, even after ctx ends.
func (s *Store) ClaimFeature(ctx context.Context, featureID, runID string) (*Lease, error) {
	// Looking first keeps a mistyped id from creating anything.
	before, err := s.Features().Get(ctx, featureID)
	if err != nil {
		return nil, err
	}
	var holder Holder
	lease, err := s.claim(ctx, key{kindFeatureLease, featureID}, runID, func(claimant Holder) edit {
		holder = claimant
		return s.Features().edit(featureID, refuse, func(feature *Feature) error {
			before = *feature
			feature.markClaimed(claimant)
			return nil
		}, nil)
	})
	if err != nil {
		return nil, err
	}
	lease.feature, lease.holder = before, holder
	s.keep(lease)
	return lease, nil
}

// Hold takes a lease that is tied to no feature, under the same rules as
// [Store.ClaimFeature]. name has the form of an id.
func (s *Store) Hold(ctx context.Context, name, runID string) (*Lease, error) {
	lease, err := s.claim(ctx, key{kindNamedLease, name}, runID, nil)
	if err != nil {
		return nil, err
	}
	s.keep(lease)
	return lease, nil
}

// Held judges the lease that [Store.Hold] takes. The error is ErrNotFound if no one has it.
func (s *Store) Held(ctx context.Context, name string) (LockStatus, error) {
	if err := checkID(name); err != nil {
		return LockStatus{}, err
	}
	status, err := s.backend.lock(ctx, key{kindNamedLease, name})
	if err != nil {
		return LockStatus{}, err
	}
	if status == nil {
		return LockStatus{}, fmt.Errorf("lease %w: %s", ErrNotFound, name)
	}
	return *status, nil
}

// WatchLocks returns a channel that ticks when a lock may have come free: at once for a
// release on this host, and several times a second in any case, since a holder that dies
// tells no one. Call it before trying a claim. The channel is closed when ctx ends.
func (s *Store) WatchLocks(ctx context.Context) <-chan struct{} { return s.backend.watch(ctx) }

// Await claims a lease, and waits for its holder up to a limit, of which zero means not at all.
// waiting, unless nil, is told once of the lock that it waits for.
func (s *Store) Await(ctx context.Context, limit time.Duration, waiting func(*LockStatus), claim func() (*Lease, error)) (*Lease, error) {
	lease, err := claim()
	conflict, held := errors.AsType[*LockedError](err)
	if !held || limit == 0 {
		return lease, err
	}
	if waiting != nil {
		waiting(&conflict.Lock)
	}
	watching, stop := context.WithCancel(ctx)
	defer stop()
	changed, waitOver := s.WatchLocks(watching), time.After(limit)
	for {
		// A release before the watch began sent no event, so look again before waiting.
		lease, err = claim()
		if _, held := errors.AsType[*LockedError](err); !held {
			return lease, err
		}
		select {
		case <-changed:
		case <-waitOver:
			return claim()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// claim returns a lease that the caller must complete and pass to keep.
func (s *Store) claim(ctx context.Context, k key, runID string, subject func(Holder) edit) (*Lease, error) {
	if err := errors.Join(checkID(k.id), checkID(runID)); err != nil {
		return nil, err
	}
	held, reclaimed, err := s.backend.claim(ctx, k, runID, subject)
	if err != nil {
		return nil, err
	}
	lease := &Lease{store: s, key: k, runID: runID, tenure: held, reclaimed: reclaimed}
	lease.ctx, lease.cancel = context.WithCancelCause(ctx)
	return lease, nil
}

// keep starts renewing a new lease, and then tidies up after its predecessor.
func (s *Store) keep(lease *Lease) {
	renewing, stop := context.WithCancel(context.WithoutCancel(lease.ctx))
	lease.stopRenewing = stop
	s.mu.Lock()
	s.leases[lease] = struct{}{}
	s.mu.Unlock()
	go lease.renewEvery(renewing, s.policy.renewalPeriod())
	if old := lease.reclaimed; old != nil && old.Holder.RunID != lease.runID {
		s.closeRunOf(lease.ctx, *old)
	}
}

func (s *Store) forget(lease *Lease) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.leases, lease)
}
