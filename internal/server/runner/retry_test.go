package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/git"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/policy"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/repos"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

func runnerWith(t *testing.T, environ ...string) *Runner {
	t.Helper()
	settings, _, err := config.LoadLive(environ, config.Flags{})
	if err != nil {
		t.Fatal(err)
	}
	policies, _, err := policy.Load(settings.Current())
	if err != nil {
		t.Fatal(err)
	}
	return &Runner{Settings: settings, Repos: &repos.Repos{Policies: policies}}
}

func TestHowManyAttemptsAFailureGets(t *testing.T) {
	r := runnerWith(t, "CLAWPATCH_MAX_ATTEMPTS=5", "CLAWPATCH_OUTAGE_LIMIT_MS=0")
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
		"a read-only token":          {forge.ErrReadOnly, 5},
		"a repository not allowed":   {mirror.ErrNotAllowed, 1},
		"no such revision":           {mirror.ErrNoRevision, 1},
		"unrelated commits":          {repo.ErrUnrelated, 1},
		"a killed git":               {&repo.Error{Cause: &git.Error{ExitCode: -1}}, 5},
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

func TestWhichFailuresAreWaitedOut(t *testing.T) {
	down := &provider.Error{Kind: provider.Failed, Busy: true}
	ofPull := queue.Run{Request: queue.Request{Pull: &queue.Pull{}}}
	hourAgo, dayAgo := time.Now().Add(-time.Hour), time.Now().Add(-24*time.Hour)
	for name, c := range map[string]struct {
		err            error
		run            queue.Run
		othersAnswered bool
		want           bool
	}{
		"the reviewer is down":           {err: down, want: true},
		"it is still down":               {err: down, run: queue.Run{WaitingSince: hourAgo, FailedAt: hourAgo}, want: true},
		"it has just gone down":          {err: down, othersAnswered: true, want: true},
		"it fails only for this run":     {err: down, run: queue.Run{WaitingSince: hourAgo, FailedAt: hourAgo}, othersAnswered: true},
		"the limit has passed":           {err: down, run: queue.Run{WaitingSince: dayAgo}},
		"it refuses the request":         {err: &provider.Error{Kind: provider.Failed}},
		"its account has no credit":      {err: &provider.Error{Kind: provider.Quota}, want: true},
		"it is too slow":                 {err: &provider.Error{Kind: provider.Timeout}},
		"the forge is down":              {err: &forge.Error{Kind: forge.ErrUnavailable}, want: true},
		"the forge denies access":        {err: &forge.Error{Kind: forge.ErrForbidden}, run: ofPull, want: true},
		"it refuses the token":           {err: &forge.Error{Kind: forge.ErrUnauthorized}, run: ofPull, want: true},
		"the token is read-only":         {err: &forge.Error{Kind: forge.ErrReadOnly}, run: ofPull, want: true},
		"it has no such pull request":    {err: &forge.Error{Kind: forge.ErrNotFound}, run: ofPull},
		"git is denied a pull request":   {err: &git.Error{Message: "fatal: Authentication failed for 'x'"}, run: ofPull, want: true},
		"the git server is down":         {err: &git.Error{Message: "The requested URL returned error: 502"}, want: true},
		"the git server denies access":   {err: &git.Error{Message: "The requested URL returned error: 403"}},
		"the database is away":           {err: state.ErrUnavailable, want: true},
		"the disk is full":               {err: &fs.PathError{Err: syscall.ENOSPC}, want: true},
		"a file is missing":              {err: &fs.PathError{Err: syscall.ENOENT}},
		"an attempt ran out of its time": {err: context.DeadlineExceeded},
	} {
		r := runnerWith(t)
		if c.othersAnswered {
			r.outages.noteAnswer(r.reviewerOf(c.run))
		}
		if got := r.waitsOut(fmt.Errorf("wrapped: %w", c.err), c.run); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// This runs on synctest's clock, with the default settings.
func TestAnOutageOfHoursIsProbedByOneRunAtATimeAndEndsWithinAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, down := runnerWith(t), &provider.Error{Kind: provider.Failed, Busy: true}
		var run queue.Run
		probes := 0
		for start := time.Now(); ; probes++ {
			done, wait, _ := r.outages.admit("model")
			if wait > 0 && r.mayWait(run) {
				t.Fatalf("the run is held for %v after its own delay", wait)
			}
			if _, wait, _ := r.outages.admit("model"); probes > 0 && wait == 0 {
				t.Fatal("two runs probe at once")
			}
			if run.Stalls++; !r.worthRetrying(down, run) {
				if waited := time.Since(start); waited < 6*time.Hour || waited > 7*time.Hour {
					t.Errorf("the run gave up after %v", waited)
				}
				break
			}
			delay := r.putBack(&run, down)
			r.outages.noteFailure("model", "down", 5*time.Second, 0)
			if done(); delay > time.Minute && run.Stalls == 0 {
				t.Fatalf("a delay of %v", delay)
			}
			time.Sleep(delay)
		}
		if _, wait, _ := r.outages.admit("another model"); wait > 0 {
			t.Error("another reviewer's runs are held")
		}
		r.outages.noteAnswer("model")
		if _, wait, _ := r.outages.admit("model"); wait > 0 {
			t.Error("runs are held after an answer")
		}
	})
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
