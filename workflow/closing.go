package workflow

import (
	"context"
	"time"
)

// closingTime bounds the writes that follow a stop.
const closingTime = 30 * time.Second

// closing returns the context for a write that must not be dropped. While the operation is
// meant to go on, the write waits for a store that is away, even if its lease is lost.
// Once the operation is cancelled, drained or past its deadline, it has closingTime more.
func (s *session) closing(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	forget := context.AfterFunc(s.wanted, func() {
		select {
		case <-time.After(closingTime):
			cancel(context.DeadlineExceeded)
		case <-ctx.Done():
		}
	})
	return ctx, func() { forget(); cancel(nil) }
}
