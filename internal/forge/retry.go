package forge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"time"

	"github.com/clawrun/clawrun/internal/trust"
)

const (
	maxAttempts = 4
	// maxWait is the longest rate limit that is waited out.
	maxWait = 5 * time.Minute
)

// SleepFunc is wait.For, or its stand-in on a test's clock.
type SleepFunc func(ctx context.Context, duration time.Duration) error

// Retry repeats step after a rate limit, a server error or a broken connection. A
// write may have landed although its reply was lost, so a step that creates must read first.
func Retry(ctx context.Context, sleep SleepFunc, action string, step func() error) error {
	for attempt := 0; ; attempt++ {
		err := step()
		if err == nil {
			return nil
		}
		if untrusted := trust.Refused(err); untrusted != nil {
			return fmt.Errorf("%s: %w", action, untrusted)
		}
		wait, transient := backoff(err, attempt)
		if !transient || attempt+1 == maxAttempts || ctx.Err() != nil {
			return fmt.Errorf("%s: %w", action, err)
		}
		if limit, ok := errors.AsType[*RateLimitError](err); ok && wait > maxWait {
			return fmt.Errorf("%s: %s's rate limit lasts another %s; publish again then: %w",
				action, limit.Forge, wait.Round(time.Second), err)
		}
		if err := sleep(ctx, wait); err != nil {
			return fmt.Errorf("%s: %w", action, err)
		}
	}
}

// IsPassing reports whether a request failed through a rate limit, a server error or a broken connection.
func IsPassing(err error) bool {
	_, limited := errors.AsType[*RateLimitError](err)
	_, unanswered := errors.AsType[*url.Error](err)
	return limited || unanswered || errors.Is(err, ErrUnavailable)
}

func backoff(err error, attempt int) (wait time.Duration, transient bool) {
	if limit, ok := errors.AsType[*RateLimitError](err); ok {
		if limit.WaitKnown {
			return limit.Wait, true
		}
		return time.Minute << attempt, true
	}
	_, network := errors.AsType[net.Error](err)
	return time.Second << attempt, network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, ErrUnavailable)
}
