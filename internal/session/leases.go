package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawrun/clawrun/state"
)

// Await claims a lease, and waits for its holder as long as the settings allow.
// waiting is told once why it waits.
func (s *Session) Await(ctx context.Context, waiting func(reason string), claim func() (*state.Lease, error)) (*state.Lease, error) {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	changed, patience := s.Store.WatchLocks(watching), time.After(s.Settings.Locks.Wait)
	for {
		lease, err := claim()
		conflict, held := errors.AsType[*state.LockedError](err)
		if !held || s.Settings.Locks.Wait == 0 {
			return lease, err
		}
		if waiting != nil {
			waiting(conflict.Lock.Reason)
			waiting = nil
		}
		select {
		case <-changed:
		case <-patience:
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
