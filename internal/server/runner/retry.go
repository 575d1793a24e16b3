package runner

import (
	"errors"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
)

const (
	longestDelay = time.Hour
	// maxTimeouts is how many attempts at one run may end in a timeout. Each is paid for and keeps nothing.
	maxTimeouts = 2
)

// finalError is a failure that another attempt would only repeat.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// isInterruption reports whether an attempt ended for a reason that has nothing to do with its run.
func isInterruption(err error) bool {
	return failure.IsInterruption(err) || errors.Is(err, state.ErrLeaseLost)
}

func isTimeout(err error) bool {
	failure, ok := errors.AsType[*provider.Error](err)
	return ok && failure.Kind == provider.Timeout
}

// waitsOut reports whether a failure is an outage that the run sits out, with no attempt held against it.
// A reviewer that has answered others since the run last failed is not down: the fault is in the run's prompts.
func (r *Runner) waitsOut(err error, run queue.Run) bool {
	// Nobody asks again for the run of a pull request, so it also waits for its token to work.
	if _, final := errors.AsType[finalError](err); final || !isOutage(err) && (run.Pull == nil || !isDenial(err)) || !r.mayWait(run) {
		return false
	}
	return !reviewerDown(err) || run.FailedAt.IsZero() || !r.outages.answeredSince(r.reviewerOf(run), run.FailedAt)
}

func (r *Runner) worthRetrying(err error, run queue.Run) bool {
	allowed := r.Settings.Current().Server.MaxAttempts
	_, final := errors.AsType[finalError](err)
	if final || errors.Is(err, mirror.ErrNotAllowed) ||
		errors.Is(err, mirror.ErrNoRevision) || errors.Is(err, repo.ErrUnrelated) {
		return false
	}
	// Each attempt reads the secrets' files anew, and one may be missing in mid-rotation.
	// Any other setting that is wrong is the repository's own, and will not mend.
	if _, misconfigured := errors.AsType[*config.Error](err); misconfigured && !errors.Is(err, config.ErrSecretFile) {
		allowed = min(allowed, 2)
	}
	switch failure.ProviderKind(err) {
	case provider.Malformed, provider.Overflow, provider.Unavailable:
		return false // The first two are paid for each time.
	case provider.Auth:
		allowed = min(allowed, 2) // The key may have been rotated during the attempt.
	}
	if isTimeout(err) && run.Timeouts+1 >= maxTimeouts {
		return false
	}
	return run.Stalls < allowed || r.waitsOut(err, run)
}

// putBack queues a run whose failure is worth retrying, and returns when its next attempt is due.
func (r *Runner) putBack(run *queue.Run, err error) time.Duration {
	delay := r.retryDelay(err, *run)
	run.Reason = r.explain(err)
	if r.waitsOut(err, *run) {
		run.StartWaiting()
		run.Stalls, run.Reason = max(0, run.Stalls-1), "waiting out an outage: "+run.Reason
		delay = max(2*probePause(r.Settings.Current().Server.RetryDelay, run.WaitingSince), toldToWait(err))
		if isDenial(err) {
			delay = max(delay, time.Since(run.WaitingSince)/4) // It may well last, and each try counts against the token's limits.
		}
	}
	if isTimeout(err) {
		run.Timeouts++
	}
	run.Status, run.FailedAt, run.NotBefore = queue.Queued, queue.Now(), queue.Now().Add(delay)
	return delay
}

// retryDelay triples with each attempt that made no progress, and outlasts a rate limit.
func (r *Runner) retryDelay(err error, run queue.Run) time.Duration {
	delay := r.Settings.Current().Server.RetryDelay
	for range run.Stalls - 1 {
		delay = min(3*delay, longestDelay)
	}
	return max(delay, toldToWait(err))
}

// toldToWait is the pause that a forge or a reviewer asked for.
func toldToWait(err error) time.Duration {
	if limit, ok := errors.AsType[*forge.RateLimitError](err); ok {
		return min(limit.Wait, longestDelay)
	}
	if failure, ok := errors.AsType[*provider.Error](err); ok {
		return min(failure.RetryAfter, longestDelay)
	}
	return 0
}
