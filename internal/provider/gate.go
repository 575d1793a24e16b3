package provider

import (
	"context"
	"math"
	"sync"
	"time"
)

// gate paces the calls of a whole run. It keeps to the calls allowed in any minute,
// holds everyone back for a Retry-After, and halves the calls in flight when the
// service is busy, to raise them again one at a time.
type gate struct {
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

func newGate(perMinute int) *gate {
	return &gate{perMinute: perMinute, limit: math.MaxInt32, changed: make(chan struct{})}
}

// enter waits for a turn, which the caller ends with leave.
func (g *gate) enter(ctx context.Context, notBefore time.Time) error {
	for {
		entered, wait, changed := g.tryEnter(notBefore)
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

func (g *gate) tryEnter(notBefore time.Time) (entered bool, wait time.Duration, changed <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	wait = max(time.Until(notBefore), time.Until(g.pausedUntil))
	if g.perMinute > 0 && len(g.starts) == g.perMinute {
		wait = max(wait, time.Until(g.starts[0].Add(time.Minute)))
	}
	if wait > 0 || g.inFlight >= g.limit {
		return false, wait, g.changed
	}
	g.inFlight++
	g.starts = append(g.starts, time.Now())
	g.starts = g.starts[max(0, len(g.starts)-g.perMinute):]
	return true, 0, nil
}

// observe takes the outcome of an attempt that has not yet left: nil for an answer.
func (g *gate) observe(failed *Error, started time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case failed == nil:
		if g.successes++; g.successes >= g.limit {
			g.limit, g.successes = g.limit+1, 0
		}
	case failed.busy:
		// Calls that were in flight together report one overload, not several.
		if !started.Before(g.loweredAt) {
			g.limit, g.successes, g.loweredAt = max(1, min(g.limit, g.inFlight)/2), 0, time.Now()
		}
		if until := time.Now().Add(failed.retryAfter); until.After(g.pausedUntil) {
			g.pausedUntil = until
		}
	}
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inFlight--
	close(g.changed)
	g.changed = make(chan struct{})
}
