package provider

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/clawrun/clawrun/internal/provider/attempt"
)

const (
	// Waiting out a busy service costs nothing, so each configured retry buys several.
	rateLimitRetryFactor = 6
	outageRetryFactor    = 3

	rateLimitBackoff = time.Second
	outageBackoff    = 500 * time.Millisecond
	maxBackoff       = 30 * time.Second

	// shortPromptBytes fits any model. If it overflows, the settings are at fault and no split will help.
	shortPromptBytes = 4 << 10
)

// Ask puts a question until a reply is accepted, the retries are spent or the deadline
// passes. The deadline starts with the first attempt and covers all that follow.
// The error is an *Error, ErrDrained, the cause of ctx, or that of Options.Acquire.
func (c *Client) Ask(ctx context.Context, request Request) (Usage, error) {
	switch {
	case request.Edit && !c.CanEdit():
		return Usage{}, c.finish(attempt.Fail(Unavailable, "this provider cannot edit files here; choose an agent such as codex or claude"))
	case request.Edit && request.Dir == "":
		return Usage{}, c.finish(attempt.Fail(Failed, "an edit needs a directory of its own"))
	}
	if len(request.Tools) == 0 || !c.CanUseTools() || request.MustAnswer && len(request.Turns) == 0 {
		request = request.WithoutTools()
	}
	asked := question{client: c, request: request}
	err := asked.run(ctx)
	return asked.usage, err
}

// question is the state of one Ask.
type question struct {
	client   *Client
	request  Request
	usage    Usage
	deadline time.Time
	// busy and malformed count the retries that were spent on each.
	busy, malformed int
}

func (q *question) run(ctx context.Context) error {
	var last *Error
	var notBefore time.Time
	for {
		release, err := q.admit(ctx, notBefore)
		if errors.Is(err, errNoTimeLeft) {
			q.client.breaker.record(last)
			return last
		}
		if err != nil {
			return err
		}
		started := time.Now()
		last = q.callOnce(ctx)
		if last != nil && ctx.Err() != nil {
			release()
			return context.Cause(ctx)
		}
		delay, again := q.retryDelay(last)
		// The throttle and the breaker learn of it before the next caller is let in.
		q.client.throttle.observe(last, started)
		if !again {
			q.client.breaker.record(last)
		}
		release()
		switch {
		case last == nil:
			return nil
		case !again:
			return last
		}
		notBefore = time.Now().Add(delay)
	}
}

var errNoTimeLeft = errors.New("no time is left for a retry")

// admit waits until an attempt may start.
func (q *question) admit(ctx context.Context, notBefore time.Time) (release func(), err error) {
	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if !q.deadline.IsZero() {
		defer time.AfterFunc(time.Until(q.deadline), func() { stop(errNoTimeLeft) }).Stop()
	}
	go func() {
		select {
		case <-q.request.Drain:
			stop(ErrDrained)
		case <-q.client.breaker.open:
			stop(q.client.breaker.cause)
		case <-waiting.Done():
		}
	}()
	if err := q.halted(waiting); err != nil {
		return nil, err
	}
	release, err = q.client.enter(waiting, notBefore)
	if halt := q.halted(waiting); halt != nil {
		if err == nil {
			release()
		}
		return nil, halt
	}
	return release, err
}

// halted returns the reason, if there is one, to start no attempt.
func (q *question) halted(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-q.request.Drain:
		return ErrDrained
	case <-q.client.breaker.open:
		return q.client.breaker.cause
	default:
		return nil
	}
}

// enter passes the throttle first, so that no outer slot is held through a pause.
func (c *Client) enter(ctx context.Context, notBefore time.Time) (release func(), err error) {
	if err := c.throttle.enter(ctx, notBefore); err != nil {
		return nil, err
	}
	if c.options.Acquire == nil {
		return c.throttle.leave, nil
	}
	releaseOuter, err := c.options.Acquire(ctx)
	if err != nil {
		c.throttle.leave()
		return nil, fmt.Errorf("wait for a free call: %w", err)
	}
	return func() { releaseOuter(); c.throttle.leave() }, nil
}

func (c *Client) timeout() time.Duration { return c.options.Settings.TimeoutFor(c.Name()) }

// callOnce makes one call, and returns nil if its reply was accepted.
func (q *question) callOnce(ctx context.Context) *Error {
	client := q.client
	timeout := client.timeout()
	if q.deadline.IsZero() {
		q.deadline = time.Now().Add(timeout)
	}
	bounded, cancel := context.WithDeadline(ctx, q.deadline)
	defer cancel()
	q.usage.Attempts++
	got, failed := client.reviewer.Call(bounded, q.request)
	q.usage.Add(got.Usage)
	switch {
	case failed == nil:
		if failed = q.accept(got); failed == nil {
			return nil
		}
	case ctx.Err() != nil:
		return failed
	case bounded.Err() != nil:
		raw := failed.Raw
		failed = attempt.Fail(Timeout, "timed out after %v; raise CLAWPATCH_PROVIDER_TIMEOUT_MS if it needs longer", timeout)
		// Each is paid for, so a reviewer that is always too slow must stop the run.
		failed.Raw, failed.Systemic = raw, true
	case failed.Kind == Overflow:
		failed.Systemic = q.request.Bytes() < shortPromptBytes
	}
	failed.SavedAt = client.keepFailure(failed)
	return client.finish(failed)
}

func (q *question) accept(got attempt.Reply) *Error {
	if got.Turn != nil {
		return q.acceptTurn(*got.Turn)
	}
	if q.request.Accept == nil {
		return nil
	}
	err := q.request.Accept(got.Text)
	if err == nil {
		return nil
	}
	failed := attempt.Fail(Malformed, "malformed output: %w", err)
	failed.Raw = got.Text
	return failed
}

func (q *question) acceptTurn(turn Turn) *Error {
	if len(q.request.Tools) == 0 || q.request.MustAnswer || q.request.AcceptTurn == nil {
		// Some servers ignore a ban on tools, so the retry offers none.
		q.request = q.request.WithoutTools()
		return attempt.Fail(Malformed, "malformed output: the model asked for look-ups when it had to answer")
	}
	q.request.AcceptTurn(turn)
	return nil
}

// retryDelay decides whether and when to try again, and counts the retry.
func (q *question) retryDelay(failed *Error) (delay time.Duration, again bool) {
	// An agent that failed may have made half an edit, which a second try would build on.
	if failed == nil || failed.Retried || q.request.Edit && !failed.Busy {
		return 0, false
	}
	retries := q.client.options.Settings.RetriesFor(q.client.Name())
	switch {
	case failed.Kind == Malformed:
		q.malformed++
		again = q.malformed <= retries
	case failed.Busy:
		factor, base := outageRetryFactor, outageBackoff
		if failed.Kind == RateLimit {
			factor, base = rateLimitRetryFactor, rateLimitBackoff
		}
		delay = max(failed.RetryAfter, backoff(base, q.busy))
		q.busy++
		again = q.busy <= retries*factor
	}
	if failed.RetryAfter > q.client.timeout() {
		// The next question would be told the same.
		failed.StopRun()
		failed.Message += fmt.Sprintf("; told to wait %v", failed.RetryAfter.Round(time.Second))
	}
	return delay, again && delay < time.Until(q.deadline)
}

// backoff doubles with each retry, and is drawn from the upper half of that span.
func backoff(base time.Duration, retry int) time.Duration {
	span := min(base<<min(retry, 10), maxBackoff)
	return span/2 + rand.N(span/2)
}
