package github

import (
	"context"
	"time"
)

// UseClock replaces the client's time, so that a test does not wait.
func (c *Client) UseClock(now func() time.Time, advance func(time.Duration)) {
	c.now = now
	c.sleep = func(ctx context.Context, duration time.Duration) error {
		advance(duration)
		return ctx.Err()
	}
}
