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
)

// ask puts a question to this client's own reviewer until a reply is accepted, the retries are spent
// or the deadline passes. The deadline starts with the first attempt and covers all that follow.
func (c *Client) ask(ctx context.Context, request Request) (*question, error) {
	switch {
	case request.Edit && !c.CanEdit():
		return &question{}, c.finish(attempt.Fail(Unavailable, "this provider cannot edit files here; choose an agent such as codex or claude"))
	case request.Edit && request.Dir == "":
		return &question{}, c.finish(attempt.Fail(Failed, "an edit needs a directory of its own"))
	}
	if len(request.Tools) == 0 || !c.CanUseTools() || request.MustAnswer && len(request.Turns) == 0 {
		request = request.WithoutTools()
	}
	request.SharedBytes = min(request.SharedBytes, len(request.Prompt))
	asked := &question{client: c, request: request, mayLookUp: len(request.Tools) > 0 && !request.MustAnswer, begun: func() {}}
	if request.SharedBytes > 0 && c.reviewer.Traits().MarksCache {
		asked.begun = c.warmer.wait(ctx, request.Prompt[:request.SharedBytes])
		defer asked.begun()
	}
	return asked, asked.run(ctx)
}

// question is the state of one Ask.
type question struct {
	client   *Client
	request  Request
	usage    Usage
	form     attempt.Form
	deadline time.Time
	// mayLookUp is of the request as it was first put.
	mayLookUp bool
	// begun is called when a reply begins.
	begun func()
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
		last = q.callOnce(ctx, started)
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
		if last != nil && last.Kind == Timeout && last.StopsRun() {
			q.client.clock.giveUp()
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
	drain := q.request.Drain // A retry may replace the request before this goroutine runs.
	go func() {
		select {
		case <-drain:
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
func (c *Client) silence() time.Duration { return c.options.Settings.SilenceFor(c.Name()) }

// callOnce makes one call, and returns nil if its reply was accepted.
func (q *question) callOnce(ctx context.Context, started time.Time) *Error {
	client := q.client
	if q.deadline.IsZero() {
		q.deadline = started.Add(client.timeout())
	}
	bounded, watch := client.clock.start(ctx, q.deadline, client.silence(), func() { client.throttle.crowded(started) })
	q.usage.Attempts++
	q.request.Progress = progress{watch, q.begun}
	got, failed := client.reviewer.Call(bounded, q.request)
	expiry := context.Cause(bounded)
	var anyAnswered bool
	q.deadline, anyAnswered = watch.stop(failed == nil)
	if failed == nil {
		q.usage.Replies++
	} else if expiry != nil && got.Usage.InputTokens == 0 {
		// We hung up, so no count came. The prompt was sent all the same.
		got.Usage.InputTokens = attempt.ApproxTokens(q.request.SentBytes())
	}
	q.usage.Add(client.priced(got.Usage))
	q.form = got.Form
	switch {
	case failed == nil:
		if failed = q.accept(got); failed == nil {
			q.usage.Origin = Origin{Provider: client.Name(), Model: client.Model(), Dropped: got.Dropped}
			if q.mayLookUp && !got.Form.Tools {
				q.usage.Origin.Dropped = append([]Feature{attempt.FeatureTools}, got.Dropped...)
			}
			return nil
		}
	case ctx.Err() != nil:
		return failed
	case expiry != nil:
		raw := failed.Raw
		failed = client.timedOut(expiry)
		// One slow question says nothing of the rest, as long as others get through.
		failed.Raw, failed.Systemic = raw, !anyAnswered
	case failed.Kind == Overflow:
		failed.Systemic = q.request.Bytes() < attempt.ShortPromptBytes
	}
	if failed.Busy || failed.Kind == Auth || failed.Kind == Quota || failed.Kind == Overflow {
		q.usage.TurnedAway++
	}
	failed.SavedAt = client.keepFailure(failed)
	return client.finish(failed)
}

func (c *Client) timedOut(expiry error) *Error {
	switch {
	case errors.Is(expiry, errSilence):
		return attempt.Fail(Timeout, "timed out after %v of silence; raise CLAWPATCH_GATEWAY_SILENCE_MS if it needs longer", c.silence())
	case errors.Is(expiry, errHung):
		return attempt.Fail(Timeout, "timed out: %v", errHung)
	default:
		return attempt.Fail(Timeout, "timed out after %v; raise CLAWPATCH_PROVIDER_TIMEOUT_MS if it needs longer", c.timeout())
	}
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
		if q.request.MustAnswer {
			q.malformed-- // The tools were still on offer, for the cache's sake, so this takes none of the retries.
		}
		return attempt.Fail(Malformed, "malformed output: the model asked for look-ups when it had to answer")
	}
	if said := fmt.Sprint(turn.Text, turn.Calls); q.client.redact(said) != said {
		// The caller cannot redact what must go back unchanged, so the turn goes back as text.
		turn.Opaque, turn.By = nil, "nobody"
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
		// A call may have been written as text, and without tools the schema can be enforced.
		q.request = q.request.WithoutTools()
		q.request.NoFormat = q.request.NoFormat || failed.OnlyThought
	case failed.Busy:
		factor, base := outageRetryFactor, outageBackoff
		if failed.Kind == RateLimit {
			factor, base = rateLimitRetryFactor, rateLimitBackoff
		}
		delay = max(failed.RetryAfter, backoff(base, q.busy))
		q.busy++
		again = q.busy <= retries*factor
	}
	if failed.RetryAfter > q.client.longestWait() {
		// The next question would be told the same.
		failed.StopRun()
		failed.Message += fmt.Sprintf("; told to wait %v", failed.RetryAfter.Round(time.Second))
	}
	return delay, again && delay < time.Until(q.deadline)
}

// longestWait is the longest Retry-After that is waited out. An endpoint's default deadline is for long replies.
func (c *Client) longestWait() time.Duration {
	if c.silence() > 0 {
		return min(c.timeout(), max(c.silence(), 5*time.Minute))
	}
	return c.timeout()
}

// backoff doubles with each retry, and is drawn from the upper half of that span.
func backoff(base time.Duration, retry int) time.Duration {
	span := min(base<<min(retry, 10), maxBackoff)
	return span/2 + rand.N(span/2)
}
