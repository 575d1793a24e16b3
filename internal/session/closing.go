package session

import (
	"context"
	"fmt"
	"time"

	"github.com/clawrun/clawrun/state"
)

const (
	// ClosingTime bounds a write that follows a stop.
	ClosingTime = 30 * time.Second
	// lastTryTime takes its place once a write has used it up, so that the waits do not add up.
	lastTryTime = 2 * time.Second
)

// Closing returns the context for a write that must not be dropped. While the command is
// meant to go on, the write waits for a store that is away, even if its lease is lost.
// Once the command is cancelled, drained or past its deadline, it has ClosingTime more.
func (s *Session) Closing(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	forget := context.AfterFunc(s.Lifetime, func() {
		limit := ClosingTime
		if s.overdue.Load() {
			limit = lastTryTime
		}
		select {
		case <-time.After(limit):
			s.overdue.Store(true)
			cancel(context.DeadlineExceeded)
		case <-ctx.Done():
		}
	})
	return ctx, func() { forget(); cancel(nil) }
}

// Release gives up a lease. A failure is a warning, since the lock then goes stale.
func (s *Session) Release(ctx context.Context, lease *state.Lease) {
	if err := lease.Release(ctx); err != nil {
		s.Warn(fmt.Sprintf("release a lease: %v", err))
	}
}
