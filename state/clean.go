package state

import (
	"context"
	"slices"
)

// CleanOptions says which locks [Store.CleanLocks] clears.
type CleanOptions struct {
	// StaleOnly keeps the locks that are live.
	StaleOnly bool
	// DryRun reports what would be cleared and clears nothing.
	DryRun bool
}

// Cleaned is what [Store.CleanLocks] did.
type Cleaned struct {
	// Features are the ids of the features whose record said claimed and no longer does.
	Features []string
	// Locks are the names of the locks that were removed.
	Locks []string
	// Kept are the live locks that were left.
	Kept []LockStatus
}

// Locks returns the lock of each feature that has one, with its verdict, sorted by name.
func (s *Store) Locks(ctx context.Context) ([]LockStatus, error) {
	return s.locksOf(ctx, kindFeatureLease)
}

func (s *Store) locksOf(ctx context.Context, of kind) ([]LockStatus, error) {
	ids, err := s.backend.ids(ctx, of)
	if err != nil {
		return nil, err
	}
	locks := make([]LockStatus, 0, len(ids))
	for _, id := range ids {
		status, err := s.backend.lock(ctx, key{of, id})
		if err != nil {
			return nil, err
		}
		if status != nil {
			locks = append(locks, *status)
		}
	}
	return locks, nil
}

// CleanLocks clears the locks of features and the leases of [Store.Hold], frees features
// that say claimed but have no lock, and closes abandoned runs. Clearing a live lock is
// safe: its holder gets ErrLeaseLost and stores nothing more.
func (s *Store) CleanLocks(ctx context.Context, options CleanOptions) (Cleaned, error) {
	var cleaned Cleaned
	leases, looksClaimed, err := s.leasesToClean(ctx)
	if err != nil {
		return cleaned, err
	}
	for _, lease := range leases {
		wasClaimed := lease.kind == kindFeatureLease && looksClaimed[lease.id]
		status, err := s.cleanLock(ctx, lease, options, &wasClaimed)
		if err != nil {
			return cleaned, err
		}
		if !options.clears(status) {
			cleaned.Kept = append(cleaned.Kept, *status)
			continue
		}
		if status != nil {
			cleaned.Locks = append(cleaned.Locks, lease.id)
		}
		if wasClaimed {
			cleaned.Features = append(cleaned.Features, lease.id)
		}
	}
	if options.DryRun {
		return cleaned, nil
	}
	_, err = s.CloseAbandonedRuns(ctx)
	if options.StaleOnly {
		s.sweep(ctx, sweepAll)
	} else {
		s.sweep(ctx, sweepForced)
	}
	return cleaned, err
}

func (o CleanOptions) clears(lock *LockStatus) bool { return lock == nil || lock.Stale || !o.StaleOnly }

func (s *Store) leasesToClean(ctx context.Context) (leases []key, looksClaimed map[string]bool, err error) {
	features, err := s.Features().All(ctx)
	if err != nil {
		return nil, nil, err
	}
	ids, err := s.backend.ids(ctx, kindFeatureLease)
	if err != nil {
		return nil, nil, err
	}
	looksClaimed = map[string]bool{}
	for i := range features {
		if feature := &features[i]; feature.looksClaimed() {
			looksClaimed[feature.ID] = true
			ids = append(ids, feature.ID)
		}
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		leases = append(leases, key{kindFeatureLease, id})
	}
	names, err := s.backend.ids(ctx, kindNamedLease)
	for _, name := range names {
		leases = append(leases, key{kindNamedLease, name})
	}
	return leases, looksClaimed, err
}

// cleanLock returns the lock as it was judged, or nil if there was none.
func (s *Store) cleanLock(ctx context.Context, lease key, options CleanOptions, wasClaimed *bool) (*LockStatus, error) {
	status, err := s.backend.lock(ctx, lease)
	if err != nil || options.DryRun || !options.clears(status) {
		return status, err
	}
	var subject *edit
	if lease.kind == kindFeatureLease {
		subject = new(s.releaseFeature(lease.id, wasClaimed))
	}
	// The lock may have changed hands since, so the verdict that counts is the one inside clear.
	err = s.backend.clear(ctx, lease, func(current *LockStatus) bool {
		status = current
		return options.clears(current)
	}, subject)
	if err == nil && status != nil && status.Stale {
		s.closeRunOf(ctx, *status)
	}
	return status, err
}
