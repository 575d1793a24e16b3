package dashboard_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func TestARepositorysPageGathersItsRuns(t *testing.T) {
	repo, model, cli := setUp(t, harness.Packages(3), "CLAWPATCH_WEBHOOK_SECRET="+servetest.WebhookSecret)
	costing(model, "0.25")
	settings := harness.TempDir(t)
	harness.WriteFiles(t, settings, harness.Files{"config.json": `{"repos": [{"match": "**", "budget": {"day": {"usd": 5}, "month": {"usd": 40}}}]}`})
	server, b := servetest.Start(t, cli.WithEnv("CLAWPATCH_CONFIG="+settings+"/config.json")), newBrowser(t)
	whole := server.Await(server.Submit(repo.Dir, "main", ""), queue.Completed)
	for i, status := range []string{"fixed", "wont-fix"} {
		server.Do(http.MethodPost, "/v1/runs/"+whole.ID+"/findings/"+whole.Findings[i].ID+"/triage", fmt.Sprintf(`{"status": %q}`, status)).Want(http.StatusOK)
	}
	pull := servetest.PullEvent{Action: "opened", CloneURL: repo.Dir, Number: 7, Base: repo.Head()}
	pull.Head = repo.Commit("Add tax", harness.Files{"tax/tax.go": "package tax\n\n// BUG(low): The rate is rounded twice\nconst Rate = 19\n"})
	server.Await(servetest.JSON[servetest.Run](server.Deliver(pull)).ID, queue.Completed)

	b.open(server.URL)
	b.click(`nav a[href="/repos"]`)
	b.sees("td", "$1.00")
	b.sees("td", "of $40.00")
	b.shoot("repos")
	b.click(`td a[href^="/repos/"]`)
	b.until(`[...document.querySelectorAll("#counts dd")].map(e => e.textContent).join() === "2,1,1"`)
	b.sees("#pulls", "#7")
	b.sees("#spend", "daily budget, $5.00")
	b.shoot("repo")
	b.do(chromedp.EmulateViewport(390, 800))
	b.until("document.documentElement.scrollWidth <= innerWidth")
	b.shoot("repo-narrow")

	shows := func(titles string) {
		t.Helper()
		b.until(fmt.Sprintf(`[...document.querySelectorAll(".finding h3")].map(e => e.textContent).join() === %q`, titles))
	}
	shows("high pkg002 reads past the end,low The rate is rounded twice")
	b.click(`#counts a[href^="?status=dismissed"]`)
	shows("high pkg001 reads past the end")
	b.click(`#counts a[href^="?status=open"]`)
	b.until(`document.querySelector("[name=status]").value === "open"`)
	b.fill("[name=q]", " TAX.go rounded\r")
	shows("low The rate is rounded twice")
	b.fill("[name=severity]", "high")
	b.click("form.search button")
	b.sees("p", "No open finding matches")
	b.until("(setTimeout(() => history.back()), true)")
	b.click(`.finding a[href^="/runs/"]`)
	b.sees("h1", "#7")
	b.sees(".finding:target", "rounded twice")
	server.Do(http.MethodGet, "/repos/nope", "").Want(http.StatusNotFound)
}

func TestAFindingKeepsItsLinksWhenItsRunIsRemoved(t *testing.T) {
	repo, _, cli := setUp(t, harness.Files{"a/a.go": "package a\n"}, "CLAWPATCH_KEEP_RUNS=1", "CLAWPATCH_GC_INTERVAL_MS=100")
	server, b := servetest.Start(t, cli), newBrowser(t)
	repo.Git("switch", "--quiet", "--create", "feature")
	repo.Commit("Add a package", harness.Packages(1))
	repo.Git("switch", "--quiet", "--create", "other", "main")
	repo.Commit("Add another", harness.Files{"b/b.go": "package b\n"})
	for _, head := range []string{"feature", "other"} {
		server.Await(server.Submit(repo.Dir, head, "main"), queue.Completed)
	}
	harness.Eventually(t, "the first run goes", func() bool { return len(server.Runs("")) == 1 })
	b.open(server.URL + "/repos")
	b.click(`td a[href^="/repos/"]`)
	b.click(`.finding a[href$="/transcript"]`)
	b.sees("#said", "pkg000 reads past the end")
	b.click("header a")
	b.sees(".finding:target", "pkg000 reads past the end")
	b.fill("[name=note]", "It is never called.")
	b.click("[value=false-positive]")
	b.sees(".settled .history", "false-positive: It is never called.")
	b.shoot("repo-triaged")
	for _, finding := range []string{"fnd_0", "..%2Fx"} {
		server.Do(http.MethodGet, "/repos/"+mirror.Key(repo.Dir)+"/findings/"+finding+"/transcript", "").Want(http.StatusNotFound)
	}
}

func TestASpentBudgetShowsWhereverItsRepositoryDoes(t *testing.T) {
	repo, model, cli := setUp(t, harness.Packages(1), "CLAWPATCH_WEBHOOK_SECRET="+servetest.WebhookSecret, "CLAWPATCH_PUSH_QUIET_MS=0")
	model.Handle("", func(call harness.Call) harness.Reply {
		reply := harness.DefaultReply(call)
		reply.InputTokens = 29_500
		return reply
	})
	settings := harness.TempDir(t)
	harness.WriteFiles(t, settings, harness.Files{"config.json": `{"repos": [{"match": "**", "budget": {"day": {"usd": 0.3}}}]}`})
	server, b := servetest.Start(t, cli.WithEnv("CLAWPATCH_PRICES=*=10/10", "CLAWPATCH_CONFIG="+settings+"/config.json")), newBrowser(t)
	server.Await(server.Submit(repo.Dir, "main", ""), queue.Completed)
	pull := servetest.PullEvent{Action: "opened", CloneURL: repo.Dir, Number: 7, Base: repo.Head()}
	pull.Head = repo.Commit("Add tax", harness.Files{"tax/tax.go": "package tax\n"})
	cut := server.Await(servetest.JSON[servetest.Run](server.Deliver(pull)).ID, queue.Completed)

	renewal := time.Now().UTC().AddDate(0, 0, 1).Format("It renews on 2 Jan 2006, 00:00 UTC")
	page := "/repos/" + mirror.Key(repo.Dir)
	for name, path := range map[string]string{"runs": "/", "run": "/runs/" + cut.ID, "repos": "/repos", "repo": page, "lessons": page + "/lessons", "outcomes": "/stats"} {
		b.open(server.URL + path)
		b.sees(".spent", renewal)
		b.shoot("spent-" + name)
	}
	b.open(server.URL)
	b.sees(".tag", "waits for the budget")
}
