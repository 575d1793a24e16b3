// Package wait pauses, and looks at a signal without pausing.
package wait

import (
	"context"
	"time"
)

// For waits for the duration, or returns the cause of ctx's end.
func For(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// IsOver reports whether a channel is closed. A nil one never is.
func IsOver(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
