package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawrun/clawrun/state"
)

// Await claims a lease, and waits for its holder as long as the settings allow.
// waiting is told once of the lock that it waits for.
func (s *Session) Await(ctx context.Context, waiting func(*state.LockStatus), claim func() (*state.Lease, error)) (*state.Lease, error) {
	lease, err := claim()
	conflict, held := errors.AsType[*state.LockedError](err)
	if !held || s.Settings.Locks.Wait == 0 {
		return lease, err
	}
	if waiting != nil {
		waiting(&conflict.Lock)
	}
	watching, stop := context.WithCancel(ctx)
	defer stop()
	changed, waitOver := s.Store.WatchLocks(watching), time.After(s.Settings.Locks.Wait)
	for {
		// A release before the watch began sent no event, so look again before waiting.
		lease, err = claim()
		if _, held := errors.AsType[*state.LockedError](err); !held {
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

// Release gives up a lease. A failure is a warning, since the lock then goes stale.
func (s *Session) Release(ctx context.Context, lease *state.Lease) {
	if err := lease.Release(ctx); err != nil {
		s.Warn(fmt.Sprintf("release a lease: %v", err))
	}
}
