package serve

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

// githubHost serves the scripted API and the repository at one address, and counts the listings of pull requests.
func githubHost(t *testing.T, repo *harness.Repo, api *githubtest.API) (address string, awaitLooks func(int32)) {
	var looks atomic.Int32
	target, err := url.Parse(strings.TrimSuffix(api.URL(), "/api/v3"))
	harness.Must(t, err)
	mux, proxy := gitHost(t, repo, func(*http.Request) bool { return true }), httputil.NewSingleHostReverseProxy(target)
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		if proxy.ServeHTTP(w, r); strings.HasSuffix(r.URL.Path, "/pulls") {
			looks.Add(1)
		}
	})
	host := httptest.NewServer(mux)
	t.Cleanup(host.Close)
	return host.URL, func(count int32) {
		want := looks.Load() + count
		harness.Eventually(t, "the server to list the pull requests", func() bool { return looks.Load() >= want })
	}
}

func TestPullRequestsThatChangedWhileTheServerWasDownAreReviewed(t *testing.T) {
	for _, allowed := range []string{"shop.git", "*"} {
		t.Run(allowed, func(t *testing.T) {
			onBothBackEnds(t, 1, func(t *testing.T, r *rig) { testCatchUp(t, r, allowed) })
		})
	}
}

func testCatchUp(t *testing.T, r *rig, allowed string) {
	api := githubtest.New(t, r.repo.Dir)
	host, awaitLooks := githubHost(t, r.repo, api)
	env := append(githubEnv(api), "GITHUB_API_URL="+host+"/api/v3", "CLAWPATCH_ALLOWED_REPOS="+host+"/acme/"+allowed, "CLAWPATCH_CATCH_UP_MS=100",
		configFile(t, `{"match": "**", "skip": {"authors": ["robot"]}}`))
	touch := func(number int) { api.EditPull(number, func(pull *githubtest.Pull) { pull.UpdatedAt = time.Now() }) }
	touch(openPull(r.repo, api, "older", 1).Number)

	// A repository that only a pattern allows is known from its first delivery.
	server, pushed, runs := r.start(env...), openPull(r.repo, api, "pushed", 1), 2
	if pushed.CloneURL = host + "/acme/shop.git"; allowed == "*" {
		server.Await(accepted(server.Deliver(pushed)), queue.Completed)
		runs++
	}
	awaitLooks(2)
	server.Kill()

	head := r.repo.Commit("Push", buggy("more", 1))
	opened, draft, skipped := openPull(r.repo, api, "opened", 1), openPull(r.repo, api, "draft", 1), openPull(r.repo, api, "skipped", 1)
	api.EditPull(draft.Number, func(pull *githubtest.Pull) { pull.Draft = true })
	api.EditPull(skipped.Number, func(pull *githubtest.Pull) { pull.Author = "robot" })
	for _, event := range []servetest.PullEvent{pushed, opened, draft, skipped} {
		touch(event.Number)
	}

	server = r.start(env...)
	awaitLooks(2)
	heads := map[string]int{}
	for _, run := range server.Runs("") {
		heads[server.Await(run.ID, queue.Completed).Commit] = run.Pull.Number
	}
	equal(t, "the pull requests of the missed commits", fmt.Sprint(heads[head], heads[opened.Head]), fmt.Sprint(pushed.Number, opened.Number))
	equal(t, "summaries", len(api.Comments()), 2)

	touch(opened.Number) // As our own comment does.
	awaitLooks(3)
	equal(t, "runs", len(server.Runs("")), runs)
}
