package runner

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

func runnerWith(t *testing.T, environ ...string) *Runner {
	t.Helper()
	settings, _, err := config.LoadLive(environ, config.Flags{})
	if err != nil {
		t.Fatal(err)
	}
	return &Runner{Settings: settings}
}

func TestHowManyAttemptsAFailureGets(t *testing.T) {
	r := runnerWith(t, "CLAWPATCH_MAX_ATTEMPTS=5")
	for name, c := range map[string]struct {
		err      error
		attempts int
	}{
		"an unknown error":           {errors.New("connection reset"), 5},
		"a rate limit of the forge":  {&forge.RateLimitError{Wait: time.Minute}, 5},
		"a secret's file is missing": {config.Invalid("%w", config.ErrSecretFile), 5},
		"a wrong setting":            {config.Invalid("no such lane"), 2},
		"a refused key":              {&provider.Error{Kind: provider.Auth}, 2},
		"a malformed answer":         {&provider.Error{Kind: provider.Malformed}, 1},
		"a prompt that is too long":  {&provider.Error{Kind: provider.Overflow}, 1},
		"no reviewer":                {&provider.Error{Kind: provider.Unavailable}, 1},
		"a read-only token":          {forge.ErrReadOnly, 1},
		"a repository not allowed":   {mirror.ErrNotAllowed, 1},
		"no such revision":           {mirror.ErrNoRevision, 1},
		"a final error":              {finalError{errors.New("no merge base")}, 1},
	} {
		attempts := 1
		for r.worthRetrying(fmt.Errorf("wrapped: %w", c.err), queue.Run{Stalls: attempts}) {
			attempts++
		}
		if attempts != c.attempts {
			t.Errorf("%s: got %d attempts, want %d", name, attempts, c.attempts)
		}
	}
}

func TestTheDelayTriplesUpToAnHourAndOutlastsARateLimit(t *testing.T) {
	r, plain := runnerWith(t, "CLAWPATCH_RETRY_DELAY_MS=5000"), errors.New("failed")
	for _, c := range []struct {
		err    error
		stalls int
		want   time.Duration
	}{
		{plain, 0, 5 * time.Second},
		{plain, 1, 5 * time.Second},
		{plain, 3, 45 * time.Second},
		{plain, 100, time.Hour},
		{&forge.RateLimitError{Wait: time.Second}, 1, 5 * time.Second},
		{&forge.RateLimitError{Wait: 10 * time.Minute}, 1, 10 * time.Minute},
		{&forge.RateLimitError{Wait: 24 * time.Hour}, 1, time.Hour},
	} {
		if got := r.retryDelay(c.err, queue.Run{Stalls: c.stalls}); got != c.want {
			t.Errorf("%#v after %d stalls: got %v, want %v", c.err, c.stalls, got, c.want)
		}
	}
}

func TestOnlyOurOwnStopsAreInterruptions(t *testing.T) {
	for err, want := range map[error]bool{
		workflow.ErrInterrupted: true, context.Canceled: true, state.ErrLeaseLost: true, errFenced: true,
		context.DeadlineExceeded: false, state.ErrUnavailable: false,
	} {
		if got := isInterruption(fmt.Errorf("wrapped: %w", err)); got != want {
			t.Errorf("%v: got %v, want %v", err, got, want)
		}
	}
}
