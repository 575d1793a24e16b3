package provider

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// These tests run on synctest's clock, so their waits are exact and take no time.

// scripted is a reviewer whose calls take a second and fail as outcome says.
type scripted struct {
	outcome func(call int) *Error

	mu       sync.Mutex
	begun    time.Time
	starts   []time.Duration
	inFlight int
	// crowds holds the calls in flight at the start of each, itself included.
	crowds []int
}

func (s *scripted) Call(ctx context.Context, _ Request) (attempt.Reply, *Error) {
	s.mu.Lock()
	s.inFlight++
	s.starts, s.crowds = append(s.starts, time.Since(s.begun)), append(s.crowds, s.inFlight)
	call := len(s.starts)
	s.mu.Unlock()
	defer func() { s.mu.Lock(); s.inFlight--; s.mu.Unlock() }()
	select {
	case <-time.After(time.Second):
		return attempt.Reply{Text: []byte("ok"), Usage: Usage{InputTokens: 10}}, s.outcome(call)
	case <-ctx.Done():
		return attempt.Reply{}, attempt.TransportFailure(ctx.Err())
	}
}

func (*scripted) Version(context.Context) (string, *Error) { return "", nil }
func (*scripted) Traits() attempt.Traits                   { return attempt.Traits{CanEdit: true} }

func newScripted(t *testing.T, settings config.Provider, outcome func(call int) *Error) (*Client, *scripted) {
	settings.Gateway.BaseURL = "http://unused.invalid"
	client, err := New(Options{Settings: settings})
	if err != nil {
		t.Fatal(err)
	}
	reviewer := &scripted{outcome: outcome, begun: time.Now()}
	client.reviewer = reviewer
	return client, reviewer
}

func always(status int) func(int) *Error {
	return func(int) *Error { return attempt.StatusFailure(status, "no") }
}

func succeed(int) *Error { return nil }

func limitedFor(wait time.Duration) *Error {
	failed := attempt.StatusFailure(429, "slow down")
	failed.RetryAfter = wait
	return failed
}

// askMany puts questions from several workers, as a run does, and counts the failures.
func askMany(t *testing.T, client *Client, workers, questions int) (failures int) {
	var next, failed atomic.Int64
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for next.Add(1) <= int64(questions) {
				if _, err := client.Ask(t.Context(), Request{}); err != nil {
					failed.Add(1)
				}
			}
		})
	}
	group.Wait()
	return int(failed.Load())
}

func wantFailure(t *testing.T, err error, kind Kind, words ...string) Error {
	t.Helper()
	failed, ok := errors.AsType[*Error](err)
	if !ok || failed.Kind != kind {
		t.Fatalf("got %v, want a failure of kind %s", err, kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
	return *failed
}

func TestAttemptsByFailure(t *testing.T) {
	reject := func([]byte) error { return errors.New("not JSON") }
	for name, test := range map[string]struct {
		outcome  func(int) *Error
		request  Request
		kind     Kind
		attempts int
	}{
		"bad key":          {outcome: always(401), kind: Auth, attempts: 1},
		"no credit":        {outcome: always(402), kind: Quota, attempts: 1},
		"too large":        {outcome: always(413), kind: Overflow, attempts: 1},
		"not found":        {outcome: always(404), kind: Failed, attempts: 1},
		"rate limit":       {outcome: always(429), kind: RateLimit, attempts: 7},
		"outage":           {outcome: always(503), kind: Failed, attempts: 4},
		"malformed":        {outcome: succeed, request: Request{Accept: reject}, kind: Malformed, attempts: 2},
		"malformed edit":   {outcome: succeed, request: Request{Accept: reject, Edit: true, Dir: "/"}, kind: Malformed, attempts: 1},
		"agent's own loop": {outcome: func(int) *Error { return attempt.AlreadyRetried(limitedFor(0)) }, kind: RateLimit, attempts: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, _ := newScripted(t, config.Provider{Retries: 1}, test.outcome)
				usage, err := client.Ask(t.Context(), test.request)
				wantFailure(t, err, test.kind)
				if usage.Attempts != test.attempts || usage.InputTokens != 10*test.attempts {
					t.Errorf("usage = %+v, want %d attempts", usage, test.attempts)
				}
			})
		})
	}
}

func TestBackoffDoublesWithJitter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, reviewer := newScripted(t, config.Provider{Retries: 1}, always(429))
		askMany(t, client, 1, 1)
		for i, seconds := range []int{1, 2, 4, 8, 16, 30} {
			span := time.Duration(seconds) * time.Second
			if wait := reviewer.starts[i+1] - reviewer.starts[i] - time.Second; wait < span/2 || wait >= span {
				t.Errorf("wait %d is %v, want the upper half of %v", i, wait, span)
			}
		}
	})
	if first, second := backoff(time.Hour, 0), backoff(time.Hour, 0); first == second {
		t.Error("no jitter")
	}
}

func TestRetryAfterHoldsTheWholeRunAndHalvesItsCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, reviewer := newScripted(t, config.Provider{Retries: 1}, func(call int) *Error {
			if call <= 8 {
				return limitedFor(20 * time.Second)
			}
			return nil
		})
		if failures := askMany(t, client, 8, 100); failures > 0 {
			t.Errorf("%d questions failed", failures)
		}
		if reviewer.starts[8] != 21*time.Second || reviewer.starts[11] != reviewer.starts[8] || reviewer.starts[12] == reviewer.starts[8] {
			t.Errorf("calls started at %v", reviewer.starts[:13])
		}
		if slices.Max(reviewer.crowds[50:]) != 8 {
			t.Errorf("concurrency never recovered: %v", reviewer.crowds)
		}
	})
}

func TestALongRetryAfterStopsTheRunAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, reviewer := newScripted(t, config.Provider{Retries: 1}, func(int) *Error { return limitedFor(time.Hour) })
		askMany(t, client, 4, 20)
		_, err := client.Ask(t.Context(), Request{})
		if failed := wantFailure(t, err, RateLimit, "1h0m0s"); !failed.StopsRun() || time.Since(reviewer.begun) != time.Second {
			t.Errorf("after %v: %v", time.Since(reviewer.begun), err)
		}
	})
}

func TestOneDeadlineCoversAllAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, reviewer := newScripted(t, config.Provider{Retries: 100, Timeout: 3500 * time.Millisecond}, succeed)
		usage, err := client.Ask(t.Context(), Request{Accept: func([]byte) error { return errors.New("no") }})
		wantFailure(t, err, Timeout, "timed out")
		if usage.Attempts != 4 || time.Since(reviewer.begun) != 3500*time.Millisecond {
			t.Errorf("%d attempts in %v", usage.Attempts, time.Since(reviewer.begun))
		}
	})
}

func TestCallsPerMinuteDoNotEatTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, reviewer := newScripted(t, config.Provider{CallsPerMinute: 2, Timeout: 5 * time.Second}, succeed)
		failures := askMany(t, client, 5, 5)
		if want := []time.Duration{0, 0, time.Minute, time.Minute, 2 * time.Minute}; failures > 0 || !slices.Equal(reviewer.starts, want) {
			t.Errorf("%d failures, calls at %v", failures, reviewer.starts)
		}
	})
}

func TestTheBreakerStopsARunAfterAFewCalls(t *testing.T) {
	for status, most := range map[int]int{401: 4, 402: 4, 403: 8, 404: 8, 500: 32} {
		synctest.Test(t, func(t *testing.T) {
			client, reviewer := newScripted(t, config.Provider{Retries: 1}, always(status))
			if failures := askMany(t, client, 4, 200); failures != 200 || len(reviewer.starts) > most {
				t.Errorf("HTTP %d: %d failures from %d calls", status, failures, len(reviewer.starts))
			}
		})
	}
}

func TestOverflowsStopARunOnlyIfThePromptsAreShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := newScripted(t, config.Provider{}, always(413))
		long := Request{Prompt: strings.Repeat("x", attempt.ShortPromptBytes)}
		for range systemicLimit - 1 {
			for _, request := range []Request{long, long, {}} {
				_, err := client.Ask(t.Context(), request)
				wantFailure(t, err, Overflow)
			}
		}
		_, err := client.Ask(t.Context(), Request{})
		if failed := wantFailure(t, err, Failed, "even short prompts"); !failed.StopsRun() {
			t.Error("the run goes on splitting")
		}
	})
}

func TestScatteredFailuresDoNotStopARun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := newScripted(t, config.Provider{}, func(call int) *Error {
			if call%5 == 0 {
				return nil
			}
			return attempt.StatusFailure(403, "blocked by the firewall")
		})
		if failures := askMany(t, client, 1, 50); failures != 40 {
			t.Errorf("%d failures", failures)
		}
	})
}

func TestDrainLetsTheCallFinishAndStartsNoOther(t *testing.T) {
	for want, outcome := range map[error]func(int) *Error{nil: succeed, ErrDrained: always(429)} {
		synctest.Test(t, func(t *testing.T) {
			client, reviewer := newScripted(t, config.Provider{Retries: 1}, outcome)
			drain := make(chan struct{})
			time.AfterFunc(time.Second/2, func() { close(drain) })
			_, first := client.Ask(t.Context(), Request{Drain: drain})
			_, second := client.Ask(t.Context(), Request{Drain: drain})
			if !errors.Is(first, want) || !errors.Is(second, ErrDrained) || len(reviewer.starts) != 1 {
				t.Errorf("got %v, then %v, from %d calls", first, second, len(reviewer.starts))
			}
		})
	}
}

func TestCancellationGivesItsCauseAndFreesTheOuterSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := newScripted(t, config.Provider{Retries: 1}, succeed)
		var acquired, released int
		client.options.Acquire = func(context.Context) (func(), error) {
			acquired++
			return func() { released++ }, nil
		}
		lost := errors.New("lease lost")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second/2, lost)
		defer cancel()
		if _, err := client.Ask(ctx, Request{}); !errors.Is(err, lost) || acquired != 1 || released != 1 {
			t.Errorf("got %v, with %d slots taken and %d freed", err, acquired, released)
		}
	})
}
