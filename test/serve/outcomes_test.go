package serve

import (
	"net/http"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func TestOutcomesOfBranchesByRepositoryOutliveTheirRuns(t *testing.T) {
	onBothBackEnds(t, 1, func(t *testing.T, r *rig) {
		type figures struct{ Changes, Wrong, MergedOpen, Open int }
		other := harness.NewRepo(t, harness.Packages(1))
		allowed := "CLAWPATCH_ALLOWED_REPOS=" + r.repo.Dir + "," + other.Dir
		server := r.start(allowed, "CLAWPATCH_GC_INTERVAL_MS=1000")
		stats := func(query string) figures { return servetest.JSON[figures](server.Get("/v1/stats" + query)) }
		equal(t, "the figures of a new server", stats("?since=all"), figures{})
		branch(r.repo, "tax", 2)
		branch(other, "vat", 1) // It stays checked out, which does not merge it.
		run := server.Await(server.Submit(r.repo.Dir, "tax", "main"), queue.Completed)
		server.Await(server.Submit(other.Dir, "vat", "main"), queue.Completed)
		server.Do(post, "/v1/runs/"+run.ID+"/findings/"+run.Findings[0].ID+"/triage", `{"status": "false-positive", "note": "It is long enough."}`).Want(http.StatusOK)
		r.repo.Git("checkout", "--quiet", "main")
		r.repo.Git("merge", "--quiet", "--squash", "tax")
		r.repo.Commit("Add tax", nil)
		total := figures{Changes: 2, Wrong: 1, MergedOpen: 1, Open: 1}
		harness.Eventually(t, "gc to see the merge", func() bool { return stats("") == total })

		server.Kill()
		server = r.start(allowed, "CLAWPATCH_GC_INTERVAL_MS=1000", "CLAWPATCH_KEEP_MS=1000")
		harness.Eventually(t, "gc to remove the runs", func() bool { return len(server.Runs("")) == 0 })
		equal(t, "the figures without runs", stats("?since=week"), total)
		for _, repo := range servetest.JSON[struct{ Repos []struct{ ID, Repo string } }](server.Get("/v1/repos")).Repos {
			equal(t, "merged while open in "+repo.Repo, stats("?repo="+repo.ID).MergedOpen == 1, repo.Repo == r.repo.Dir)
		}
		server.Get("/v1/stats?format=csv").Want(http.StatusOK, "repository,"+other.Dir+",1,0,0,0,0,1,")
		server.Get("/metrics").Want(http.StatusOK, `clawrun_repo_changes{repo="`+other.Dir+`",since="week"} 1`,
			`clawrun_repo_changes_tokens{model="gateway:scripted",repo="`+other.Dir+`",since="month"} `,
			`clawrun_repo_findings{category="bug",model="gateway:scripted",outcome="mergedOpen",repo="`+r.repo.Dir+`",severity="high",since="all"} 1`)
		for query, status := range map[string]int{"since=soon": 400, "until=2026-02-30": 400, "format=xls": 400, "repo=none": 404} {
			server.Do(get, "/v1/stats?"+query, "").Want(status)
		}
	})
}
