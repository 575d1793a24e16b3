package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// addFallback sets up the whole chain at once, so that a missing key shows before the outage does.
func (c *Client) addFallback() (err error) {
	options := c.options
	if len(options.Settings.Fallback) == 0 {
		return nil
	}
	options.Settings = options.Settings.FirstFallback()
	if c.fallback, err = New(options); err != nil {
		return c.finish(attempt.Fail(Unavailable, "CLAWPATCH_FALLBACK: %v", err))
	}
	c.breaker.hasFallback, c.fallback.isFallback = true, true
	// A budget takes every call for priced if the reviewer is.
	_, priced := c.Price()
	if _, alsoPriced := c.fallback.Price(); priced && !alsoPriced {
		return c.finish(attempt.Fail(Unavailable, "CLAWPATCH_PRICES has no price for the fallback %s", c.fallback.Model()))
	}
	return nil
}

// Fallback returns the client that takes over from this one, or nil.
func (c *Client) Fallback() *Client { return c.fallback }

// Ask puts a question to the reviewer. Once that is down or out of quota, the rest of the run's questions
// go to the first fallback that works. An edit goes to none, since an endpoint cannot make one.
// The error is an *Error, ErrDrained, the cause of ctx, or that of Options.Acquire.
func (c *Client) Ask(ctx context.Context, request Request) (Usage, error) {
	asked, err := c.ask(ctx, request)
	own, isFailure := errors.AsType[*Error](err)
	// The reviewer's bad key must be seen, but a fallback's must not keep the next from answering.
	passOn := isFailure && (own.IsDown() || c.isFallback && own.StopsRun())
	if !passOn || c.fallback == nil || request.Edit {
		return asked.usage, err
	}
	used, err := c.fallback.Ask(ctx, request)
	used.Add(asked.usage)
	used.Origin.Fallback = err == nil
	if failed, ok := errors.AsType[*Error](err); ok && failed.StopsRun() {
		both := *own
		both.Message += fmt.Sprintf("; fallback %v", failed)
		return used, &both
	}
	return used, err
}
