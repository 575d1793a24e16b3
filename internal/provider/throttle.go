package provider

import (
	"context"
	"math"
	"sync"
	"time"
)

// throttle paces the calls of a whole run. It keeps to the calls allowed in any minute,
// holds everyone back for a Retry-After, and halves the calls in flight when the
// service is busy, to raise them again one at a time.
type throttle struct {
	perMinute int

	mu sync.Mutex
	// changed is closed and replaced whenever a call ends.
	changed chan struct{}
	// starts holds the times of the last perMinute calls.
	starts          []time.Time
	loweredAt       time.Time
	pausedUntil     time.Time
	inFlight, limit int
	successes       int
}

func newThrottle(perMinute int) *throttle {
	return &throttle{perMinute: perMinute, limit: math.MaxInt32, changed: make(chan struct{})}
}

// enter waits for a turn, which the caller ends with leave.
func (t *throttle) enter(ctx context.Context, notBefore time.Time) error {
	for {
		entered, wait, changed := t.tryEnter(notBefore)
		if entered {
			return nil
		}
		var due <-chan time.Time
		if wait > 0 {
			due = time.After(wait)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		case <-due:
		}
	}
}

func (t *throttle) tryEnter(notBefore time.Time) (entered bool, wait time.Duration, changed <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	wait = max(time.Until(notBefore), time.Until(t.pausedUntil))
	if t.perMinute > 0 && len(t.starts) == t.perMinute {
		wait = max(wait, time.Until(t.starts[0].Add(time.Minute)))
	}
	if wait > 0 || t.inFlight >= t.limit {
		return false, wait, t.changed
	}
	t.inFlight++
	t.starts = append(t.starts, time.Now())
	t.starts = t.starts[max(0, len(t.starts)-t.perMinute):]
	return true, 0, nil
}

// observe takes the outcome of an attempt that has not yet left: nil for an answer.
func (t *throttle) observe(failed *Error, started time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case failed == nil:
		if t.successes++; t.successes >= t.limit {
			t.limit, t.successes = t.limit+1, 0
		}
	case failed.Busy:
		t.halve(started)
		if until := time.Now().Add(failed.RetryAfter); until.After(t.pausedUntil) {
			t.pausedUntil = until
		}
	}
}

// crowded takes note that an attempt waits too long in the server's queue.
func (t *throttle) crowded(started time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.halve(started)
}

// halve counts the calls that were in flight together as one overload, not several.
func (t *throttle) halve(started time.Time) {
	if !started.Before(t.loweredAt) {
		t.limit, t.successes, t.loweredAt = max(1, min(t.limit, t.inFlight)/2), 0, time.Now()
	}
}

func (t *throttle) leave() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inFlight--
	close(t.changed)
	t.changed = make(chan struct{})
}
