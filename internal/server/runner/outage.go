package runner

import (
	"context"
	"errors"
	"sync"
	"syscall"
	"time"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
)

// longestProbePause is the longest that a reviewer which is down goes untried. A run that has
// tried rests twice as long, so that one whose own prompts always fail is not the only probe.
const longestProbePause = 30 * time.Second

// reviewerDown reports whether the reviewer's service is down, busy or out of credit. Such a call costs nothing.
func reviewerDown(err error) bool {
	failure, ok := errors.AsType[*provider.Error](err)
	return ok && (failure.Busy || failure.Kind == provider.Quota)
}

// isDenial reports whether a forge or its git server has refused the token, which may pass or be mended.
func isDenial(err error) bool {
	return errors.Is(err, forge.ErrUnauthorized) || errors.Is(err, forge.ErrForbidden) || errors.Is(err, forge.ErrReadOnly) || mirror.IsDenial(err)
}

// isOutage reports whether an attempt failed because something that it needs is down or full.
func isOutage(err error) bool {
	if _, ofReviewer := errors.AsType[*provider.Error](err); ofReviewer {
		return reviewerDown(err)
	}
	return forge.IsPassing(err) || mirror.IsPassing(err) || errors.Is(err, state.ErrUnavailable) || errors.Is(err, syscall.ENOSPC)
}

// mayWait reports whether a run is still within the time for which it waits out an outage.
func (r *Runner) mayWait(run queue.Run) bool {
	limit := r.Settings.Current().Server.OutageLimit
	return limit > 0 && (run.WaitingSince.IsZero() || time.Since(run.WaitingSince) < limit)
}

// probePause grows with the outage, from first up to longestProbePause.
func probePause(first time.Duration, since time.Time) time.Duration {
	return max(first, min(time.Since(since)/4, longestProbePause))
}

// outages is what this process knows of each reviewer's health. While one is down, its runs
// stay queued, and one at a time is let through to see whether it is back.
type outages struct {
	mu         sync.Mutex
	byReviewer map[string]*health
}

type health struct {
	// answered is when a call last got an answer.
	answered time.Time
	// downSince is zero while the reviewer is taken to work.
	downSince, nextProbe time.Time
	cause                string
	probing              bool
}

func (o *outages) with(reviewer string, do func(*health)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byReviewer == nil {
		o.byReviewer = map[string]*health{}
	}
	if o.byReviewer[reviewer] == nil {
		o.byReviewer[reviewer] = &health{}
	}
	do(o.byReviewer[reviewer])
}

// admit returns a wait and its cause if a run must stay queued. Otherwise done must be called after its attempt.
func (o *outages) admit(reviewer string) (done func(), wait time.Duration, cause string) {
	done = func() {}
	o.with(reviewer, func(h *health) {
		switch left := time.Until(h.nextProbe); {
		case h.downSince.IsZero():
		case left > 0:
			wait, cause = left, h.cause
		case h.probing:
			wait, cause = errorBackoff, h.cause
		default:
			h.probing = true
			done = func() { o.with(reviewer, func(h *health) { h.probing = false }) }
		}
	})
	return done, wait, cause
}

func (o *outages) noteAnswer(reviewer string) {
	o.with(reviewer, func(h *health) { h.answered, h.downSince = time.Now(), time.Time{} })
}

func (o *outages) answeredSince(reviewer string, since time.Time) (answered bool) {
	o.with(reviewer, func(h *health) { answered = h.answered.After(since) })
	return answered
}

func (o *outages) noteFailure(reviewer, cause string, firstPause, retryAfter time.Duration) {
	o.with(reviewer, func(h *health) {
		if h.downSince.IsZero() {
			h.downSince = time.Now()
		}
		h.cause, h.nextProbe = cause, time.Now().Add(max(retryAfter, probePause(firstPause, h.downSince)))
	})
}

// hold tells a queued run why it does not start. It writes only when that is news.
func (r *Runner) hold(ctx context.Context, run queue.Run, cause string) error {
	reason := "waiting for the reviewer to come back: " + cause
	if run.Reason == reason && !run.WaitingSince.IsZero() {
		return nil
	}
	_, err := r.Queue.Update(ctx, run.ID, func(run *queue.Run) error {
		if run.Status == queue.Queued {
			run.Reason = reason
			run.StartWaiting()
		}
		return nil
	})
	if err == nil && run.WaitingSince.IsZero() {
		err = r.Pulls.Accepted(ctx, run.Request)
	}
	return err
}
