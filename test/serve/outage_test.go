package serve

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func wantText(t testing.TB, what, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, got)
		}
	}
}

// failWhile has the model answer 503 to the calls that down selects.
func (r *rig) failWhile(down func(harness.Call) bool) {
	r.model.Handle("", func(call harness.Call) harness.Reply {
		if down(call) {
			return harness.Reply{Status: http.StatusServiceUnavailable, Content: "the model is down"}
		}
		return harness.DefaultReply(call)
	})
}

func TestTheQueueHoldsThroughAnOutageAndResumesUnaided(t *testing.T) {
	onBothBackEnds(t, 1, func(t *testing.T, r *rig) {
		var back atomic.Bool
		r.failWhile(func(harness.Call) bool { return !back.Load() })
		server := r.start("CLAWPATCH_MAX_ATTEMPTS=2", "CLAWPATCH_RETRY_DELAY_MS=300")
		first := r.submit(server)
		run := server.WaitUntil(first, "to outlast its attempts", func(run servetest.Run) bool {
			return run.Status.Final() || run.Attempts > 2 && run.Status == queue.Queued
		})
		wantText(t, "the reason", run.Reason, "waiting", "the model is down")

		// While one probe is under way, no other run calls the model.
		gate := r.model.Hold()
		gate.WaitFor(1)
		ids := []string{first}
		for i := range 4 {
			id := server.Submit(r.repo.Dir, branch(r.repo, fmt.Sprintf("b%dx", i), 1), "main")
			run = server.WaitUntil(id, "to say why it waits", func(run servetest.Run) bool { return run.Reason != "" || run.Attempts > 0 })
			wantText(t, "the reason", run.Reason, "waiting for the reviewer", "the model is down")
			equal(t, "attempts at a run that is held", run.Attempts, 0)
			ids = append(ids, id)
		}
		back.Store(true)
		gate.Release()
		for _, id := range ids {
			run = server.Await(id, queue.Completed)
			equal(t, "findings, reason and wait", fmt.Sprint(len(run.Findings), run.Reason, run.WaitingSince.IsZero()), "1true")
		}
	})
}

func TestAnOutageIsWaitedOutOnlyUpToTheLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.failWhile(func(harness.Call) bool { return true })
	server := r.start("CLAWPATCH_MAX_ATTEMPTS=1", "CLAWPATCH_OUTAGE_LIMIT_MS=500")
	run := server.Await(r.submit(server), queue.Failed)
	equal(t, "it waited, and does not pass", run.Attempts > 1 && !run.Coverage.Complete, true)
}

func TestARunWhoseOwnPromptFailsHoldsNoOtherUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.failWhile(func(call harness.Call) bool { return call.Reads("pkg000/pkg000.go") })
	server := r.start("CLAWPATCH_MAX_ATTEMPTS=1")
	cursed := r.submit(server)
	server.WaitUntil(cursed, "to wait", func(run servetest.Run) bool { return !run.WaitingSince.IsZero() })
	server.Await(server.Submit(r.repo.Dir, branch(r.repo, "a", 1), "main"), queue.Completed)
	wantText(t, "the reason", server.Await(cursed, queue.Failed).Reason, "the model is down")
}

func TestAGitServersOutageIsWaitedOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	var refusals atomic.Int32
	git := gitHost(t, r.repo, func(*http.Request) bool { return true })
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if refusals.Add(1) <= 3 {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		git.ServeHTTP(w, request)
	}))
	defer host.Close()
	server := r.start("CLAWPATCH_MAX_ATTEMPTS=1", "CLAWPATCH_ALLOWED_REPOS="+host.URL+"/acme/*")
	equal(t, "attempts", server.Await(server.Submit(host.URL+"/acme/shop.git", "main", ""), queue.Completed).Attempts, 4)
}

func TestAModelThatIsTooSlowCostsABoundedNumberOfCalls(t *testing.T) {
	t.Parallel()
	const jobs, timeoutsInARow, attempts = 4, 5, 2
	r := newRig(t, 40, "CLAWPATCH_PROVIDER_TIMEOUT_MS=300", fmt.Sprint("CLAWPATCH_RUN_JOBS=", jobs))
	r.model.Hold()
	server := r.start()
	run := server.Await(r.submit(server), queue.Failed)
	wantText(t, "the reason", run.Reason, "CLAWPATCH_PROVIDER_TIMEOUT_MS")
	equal(t, "attempts", run.Attempts, attempts)
	if most := attempts * (timeoutsInARow + jobs - 1); r.model.Count() > most {
		t.Errorf("%d calls, want at most %d", r.model.Count(), most)
	}
}
