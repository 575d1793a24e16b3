package runner

import (
	"errors"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
)

// finalError is a failure that another attempt would only repeat.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// isInterruption reports whether an attempt ended for a reason that has nothing to do with its run.
func isInterruption(err error) bool {
	return failure.IsInterruption(err) || errors.Is(err, state.ErrLeaseLost)
}

func (r *Runner) worthRetrying(err error, run queue.Run) bool {
	allowed := r.Settings.Current().Server.MaxAttempts
	_, final := errors.AsType[finalError](err)
	if final || errors.Is(err, forge.ErrReadOnly) || errors.Is(err, mirror.ErrNotAllowed) || errors.Is(err, mirror.ErrNoRevision) {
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
	return run.Stalls < allowed
}

// retryDelay triples with each attempt that made no progress, and outlasts a rate limit of GitHub's.
func (r *Runner) retryDelay(err error, run queue.Run) time.Duration {
	const longest = time.Hour
	delay := r.Settings.Current().Server.RetryDelay
	for range run.Stalls - 1 {
		delay = min(3*delay, longest)
	}
	return max(delay, min(rateLimitLeft(err), longest))
}

func rateLimitLeft(err error) time.Duration {
	if limit, ok := errors.AsType[*forge.RateLimitError](err); ok {
		return limit.Wait
	}
	return 0
}
