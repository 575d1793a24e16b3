package serve

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

// statusOf returns the last state that a commit was given.
func statusOf(api *githubtest.API, commit string) (state string) {
	for _, status := range api.Statuses() {
		if status.Commit == commit {
			state = status.State
		}
	}
	return state
}

func TestAVerdictIsPublishedWhenTheForgeTakesTheTokenAgain(t *testing.T) {
	for said, deny := range map[string]func(*githubtest.API){
		"401":       func(api *githubtest.API) { api.Deny(http.StatusUnauthorized) },
		"403":       func(api *githubtest.API) { api.Deny(http.StatusForbidden) },
		"read-only": (*githubtest.API).ReadOnly,
	} {
		t.Run(said, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1, "CLAWPATCH_MAX_ATTEMPTS=2", "CLAWPATCH_PUSH_QUIET_MS=0")
			api := githubtest.New(t, r.repo.Dir)
			server := r.start(githubEnv(api)...)
			reviewed, cancelled := openPull(r.repo, api, "a", 1), openPull(r.repo, api, "b", 1)
			gate := r.model.Hold()
			id, other := accepted(server.Deliver(reviewed)), accepted(server.Deliver(cancelled))
			gate.WaitFor(2)
			deny(api)
			server.Do(post, "/v1/runs/"+other+"/cancel", "").Want(http.StatusOK)
			gate.Release()
			server.WaitUntil(id, "to outlast its attempts", func(run servetest.Run) bool { return run.Attempts > 3 && strings.Contains(run.Reason, said) })
			server.WaitStderr("a task for a pull request will be tried again")
			api.Deny(0)
			server.Await(id, queue.Completed)
			equal(t, "the status", statusOf(api, reviewed.Head), "failure")
			harness.Eventually(t, "the cancelled run's status", func() bool { return statusOf(api, cancelled.Head) == "error" })
			r.model.WantCount(2)
		})
	}
}

func TestNothingIsPaidForAForgeThatIsNotTrusted(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "CLAWPATCH_MAX_ATTEMPTS=1", "CLAWPATCH_PUSH_QUIET_MS=0")
	api, private := githubtest.New(t, r.repo.Dir), httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(private.Close)
	server := r.start(append(githubEnv(api), "GITHUB_API_URL="+private.URL)...)
	id := accepted(server.Deliver(openPull(r.repo, api, "a", 1)))
	server.WaitUntil(id, "to name the setting", func(run servetest.Run) bool { return strings.Contains(run.Reason, "SSL_CERT_FILE") })
	r.model.WantCount(0)
}

func TestPushesAtOnceShareThePaceOfTheirToken(t *testing.T) {
	t.Parallel()
	const pulls = 5
	r := newRig(t, 1, "CLAWPATCH_PUSH_QUIET_MS=0", "CLAWPATCH_CATCH_UP_MS=0", "CLAWPATCH_WORKERS=8")
	api := githubtest.New(t, r.repo.Dir)
	api.UseClock(time.Now) // It then fails the test on two writes within a second.
	server := r.start(githubEnv(api)...)
	requestsOf := func(events ...servetest.PullEvent) []string {
		before := len(api.Requests())
		var ids []string
		for _, event := range events {
			ids = append(ids, accepted(server.Deliver(event)))
		}
		for i, id := range ids {
			server.Await(id, queue.Completed)
			equal(t, "the status", statusOf(api, events[i].Head), "failure")
		}
		return api.Requests()[before:]
	}
	wantFew := func(what string, requests []string, most int) {
		t.Helper()
		if len(requests) > most {
			t.Errorf("%s took %d requests:\n%s", what, len(requests), strings.Join(requests, "\n"))
		}
	}
	requestsOf(openPull(r.repo, api, "first", 1)) // It also learns the token's login.
	var events []servetest.PullEvent
	for i := range pulls {
		events = append(events, openPull(r.repo, api, fmt.Sprintf("p%dx", i), 1))
	}
	wantFew("new pull requests", requestsOf(events...), 10*pulls)
	push := events[pulls-1]
	push.Action, push.Second, push.Head = "synchronize", 1, r.repo.Commit("Push", harness.Files{"clean/clean.go": "package clean\n"})
	wantFew("a later push", requestsOf(push), 9)
	push.Second, push.Head = 2, r.repo.Commit("Push", buggy("more", 1))
	wantFew("one whose new comment is posted, and read back for its link", requestsOf(push), 9+2)
}
