package github

import (
	"context"
	"time"

	"github.com/clawrun/clawrun/internal/forge"
)

// UseClock replaces the client's time, so that a test does not wait.
func (c *Client) UseClock(now func() time.Time, advance func(time.Duration)) {
	c.now = now
	c.sleep = func(ctx context.Context, duration time.Duration) error {
		advance(duration)
		return ctx.Err()
	}
}

// Publisher returns a publisher for the target that waits by the client's clock.
func (c *Client) Publisher(target forge.Target) *forge.Publisher {
	return forge.NewPublisher(c.API(target), target, c.account, c.sleep)
}
