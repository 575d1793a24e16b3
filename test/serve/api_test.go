package serve

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func TestARunFromRequestToTriage(t *testing.T) {
	onBothBackEnds(t, 3, func(t *testing.T, r *rig) {
		server := r.start()
		gate := r.model.Hold()
		id := r.submit(server)
		gate.WaitFor(3)
		server.Do(get, "/v1/runs/"+id+"/report", "").Want(http.StatusConflict, "it is running")
		kinds := map[service.LockKind]int{}
		for _, lock := range servetest.JSON[struct{ Locks []service.Lock }](server.Get("/v1/locks")).Locks {
			kinds[lock.Kind]++
			equal(t, "verdict of a lock", lock.Verdict, "live")
		}
		equal(t, "locks", fmt.Sprint(kinds), "map[feature:3 run:1]")
		gate.Release()

		events := server.Events(id)
		equal(t, "features done", len(ofKind(events, queue.FeatureDone)), 3)
		equal(t, "events after the last but one", len(server.Events(id, fmt.Sprint("Last-Event-ID: ", events[len(events)-2].Seq))), 1)
		run := server.Await(id, queue.Completed)
		equal(t, "verdict", run.Verdict, state.VerdictFail)
		equal(t, "coverage", run.Coverage.Complete, true)
		equal(t, "calls", run.Usage.Calls, 3)
		equal(t, "progress", run.Progress, queue.Progress{Done: 3, Total: 3})
		equal(t, "findings", len(run.Findings), 3)
		for _, format := range report.Markdown.Values() {
			server.Get("/v1/runs/"+id+"/report?format="+string(format)).Want(http.StatusOK, "pkg001 reads past the end")
		}
		server.Do(get, "/v1/runs/"+id+"/report?format=pdf", "").Want(http.StatusBadRequest, "sarif")
		server.Do(post, "/v1/runs/"+id+"/cancel", "").Want(http.StatusConflict, "already ended")

		triage := "/v1/runs/" + id + "/findings/" + run.Findings[0].ID + "/triage"
		server.Do(post, triage, `{"status":"nope"}`).Want(http.StatusBadRequest, "false-positive")
		server.Do(post, "/v1/runs/"+id+"/findings/fnd_x/triage", `{"status":"fixed"}`).Want(http.StatusNotFound)
		server.Do(post, triage, `{"status":"false-positive","note":"The caller checks."}`).Want(http.StatusOK, `"status":"false-positive"`)
		equal(t, "resolved findings", len(server.Run(id).Resolved), 1)
		again := server.Await(r.submit(server), queue.Completed)
		equal(t, "findings of the next run", len(again.Findings), 2)
		r.model.WantCount(3)

		server.Get("/metrics").Want(http.StatusOK, "clawrun_calls_total 3\n", "clawrun_queue_depth 0\n", "clawrun_fenced_commits_total 0\n",
			`clawrun_runs_accepted_total{source="api"} 2`, "clawrun_feature_duration_seconds_count 3\n")
		for line := range strings.Lines(server.Stderr()) {
			var entry struct{ Msg, Run string }
			if err := json.Unmarshal([]byte(line), &entry); err != nil || strings.HasPrefix(entry.Msg, "run ") && entry.Run == "" {
				t.Errorf("want JSON that names its run, got %s", line)
			}
		}
	})
}

func TestARunIsPinnedToItsCommit(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	commit := branch(r.repo, "café", 1)
	server := r.start()
	gate := r.model.Hold()
	id := server.Submit("file://"+r.repo.Dir+"/.git/", "café", "origin/main")
	gate.WaitFor(1)
	server.Kill()
	r.repo.Commit("Move the branch", buggy("later", 1))
	gate.Release()

	server = r.start()
	run := server.Await(id, queue.Completed)
	equal(t, "commit", run.Commit, commit)
	equal(t, "findings", len(run.Findings), 1)
	equal(t, "findings at the moved branch", len(server.Await(server.Submit(r.repo.Dir, "café", "main"), queue.Completed).Findings), 2)
	for _, missing := range []string{"no-such-branch", strings.Repeat("a", 40)} {
		run = server.Await(server.Submit(r.repo.Dir, missing, ""), queue.Failed)
		equal(t, "reason "+run.Reason, strings.Contains(run.Reason, "no such commit") && run.Attempts == 1, true)
	}
}

func TestKeysPagesDepthAndCancel(t *testing.T) {
	onBothBackEnds(t, 1, func(t *testing.T, r *rig) {
		limits := []string{"CLAWPATCH_WORKERS=1", "CLAWPATCH_MAX_QUEUED=3", "CLAWPATCH_SHUTDOWN_GRACE_MS=1"}
		server := r.start(limits...)
		gate := r.model.Hold()
		ask := servetest.Ask(r.repo.Dir, "main", "")
		var racers sync.WaitGroup
		ids := make([]string, 6)
		for i := range ids {
			racers.Go(func() {
				if response, err := server.Try(post, "/v1/runs", ask, "Idempotency-Key: k"); err == nil {
					ids[i] = response.Header.Get("Location")
				}
			})
		}
		racers.Wait()
		gate.WaitFor(1)
		first := server.Runs("")[0].ID
		for _, location := range ids {
			equal(t, "run of a repeated key", location, "/v1/runs/"+first)
		}
		server.Do(post, "/v1/runs", servetest.Ask(r.repo.Dir, "other", ""), "Idempotency-Key: k").Want(http.StatusUnprocessableEntity)
		second, third := r.submit(server), r.submit(server)
		equal(t, "Retry-After", server.Do(post, "/v1/runs", ask).Want(http.StatusTooManyRequests).Header.Get("Retry-After"), "5")
		server.Do(post, "/v1/runs", ask, "Idempotency-Key: k").Want(http.StatusAccepted, first)

		page := servetest.JSON[service.Page](server.Get("/v1/runs?limit=2&repo=" + url.QueryEscape(r.repo.Dir+"/")))
		equal(t, "first page", page.Runs[0].ID+page.Runs[1].ID, third+second)
		page = servetest.JSON[service.Page](server.Get("/v1/runs?limit=2&before=" + page.Next))
		equal(t, "last page", fmt.Sprint(len(page.Runs), page.Runs[0].ID, page.Next), fmt.Sprint(1, first, ""))
		equal(t, "queued runs", len(server.Runs("?status=queued")), 2)
		equal(t, "running runs", len(server.Runs("?status=running")), 1)

		server.Do(post, "/v1/runs/"+second+"/cancel", "").Want(http.StatusOK, `"status":"cancelled"`)
		gate.Bypass()
		server.Do(post, "/v1/runs/"+first+"/cancel", "").Want(http.StatusOK, `"stopping":"cancelled"`)
		server.Await(first, queue.Cancelled)
		server.Await(third, queue.Completed)
		equal(t, "attempts at the cancelled run", server.Run(second).Attempts, 0)
		server.Kill()
		r.start(limits...).Do(post, "/v1/runs", ask, "Idempotency-Key: k").Want(http.StatusAccepted, first)
	})
}

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	other := harness.NewRepo(t, harness.Packages(1))
	server := r.start()
	with := func(rest string) string { return fmt.Sprintf(`{"repo":%q,%s}`, r.repo.Dir, rest) }
	for body, want := range map[string]struct {
		status int
		text   string
	}{
		``:                                   {400, "empty"},
		`[]`:                                 {400, "one JSON object"},
		`{"head":"main"}`:                    {400, "needs"},
		with(`"head":7`):                     {400, "double quotes"},
		with(`"head":"main","bsae":"x"`):     {400, "keys repo, head, base"},
		with(`"head":"main","Head":"x"`):     {400, "twice"},
		with(`"head":"main","command":"id"`): {400, "command"},
		with(`"head":"--depth=1"`):           {400, "commit id"},
		with(`"head":"main","base":"a:b"`):   {400, "base"},
		with(`"head":"main"`) + `{}`:         {400, "more after"},
		strings.Repeat(" ", 65<<10):          {413, "64 KiB"},

		servetest.Ask(other.Dir, "main", ""):                                   {403, "CLAWPATCH_ALLOWED_REPOS"},
		servetest.Ask(r.repo.Dir+"/../../../../../.."+other.Dir, "main", ""):   {403, "CLAWPATCH_ALLOWED_REPOS"},
		servetest.Ask("ext::true", "main", ""):                                 {400, "absolute path"},
		servetest.Ask("https://me:hunter22@git.invalid/acme/shop", "main", ""): {400, "credentials"},
	} {
		response := server.Do(post, "/v1/runs", body).Want(want.status, want.text)
		equal(t, "the password is repeated", strings.Contains(response.Body, "hunter22"), false)
	}
	for _, query := range []string{"limit=0", "limit=x", "limit=201", "status=done", "before=../x"} {
		server.Do(get, "/v1/runs?"+query, "").Want(http.StatusBadRequest)
	}
	server.Do(get, "/v1/runs/nope", "").Want(http.StatusNotFound)
	server.Do(get, "/v1/runs/nope/events", "").Want(http.StatusNotFound)
	server.Do(get, "/v1/nope", "").Want(http.StatusNotFound, "openapi.yaml")
	server.Do(http.MethodDelete, "/v1/runs", "").Want(http.StatusMethodNotAllowed)
	equal(t, "runs", len(server.Runs("")), 0)
	equal(t, "mirrors", len(r.glob("mirrors/*")), 0)
}
