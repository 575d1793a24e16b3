package dashboard_test

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/past"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func TestOutcomesAreReadAndLessonsBecomeRules(t *testing.T) {
	files, stateDir := harness.Packages(1), harness.TempDir(t)
	files["REVIEW.md"] = "Amounts are whole cents.\n"
	repo, _, cli := setUp(t, files, "CLAWPATCH_STATE_DIR="+stateDir)
	server, b := servetest.Start(t, cli), newBrowser(t)
	b.open(server.URL + "/stats")
	b.sees("p", "No change was reviewed")
	server.Await(server.Submit(repo.Dir, "main", ""), queue.Completed)
	id := mirror.Key(repo.Dir)
	past.Write(t, filepath.Join(stateDir, "repos", id), 60, 84)

	b.click(`nav a[href="/stats"]`)
	b.sees("h2", "by the week")
	b.shoot("outcomes")
	b.click(`a[href$="since=all"]`)
	b.sees("#totals", "$9.00")
	// The numbers above the columns are all the findings.
	b.until(`[...document.querySelectorAll("#chart text:last-child")].reduce((sum, e) => sum + Number(e.textContent), 0) === 120`)
	b.sees("#by-model", "gateway:small")
	b.shoot("outcomes-all")
	b.do(chromedp.EmulateViewport(390, 800))
	b.until("document.documentElement.scrollWidth <= innerWidth")
	b.shoot("outcomes-narrow")
	server.Get("/stats?since=all&format=csv").Want(http.StatusOK, "model,gateway:large,30,")

	b.click("#by-repository a")
	b.click(`a[href$="/lessons"]`)
	b.sees("#lessons td", "Amounts are <b>far</b> below that.")
	b.sees("#patch", " Amounts are whole cents.")
	b.until("document.documentElement.scrollWidth <= innerWidth")
	b.shoot("lessons-narrow")
	b.do(chromedp.EmulateViewport(1280, 860))
	b.shoot("lessons")
	removed, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.querySelector("#lessons button").value`))
	harness.Must(t, err)
	b.click("#lessons button")
	b.until(`document.querySelector("#lessons") && !document.getElementById("` + removed + `")`)

	harness.WriteFiles(t, stateDir, harness.Files{"rules.patch": server.Get("/repos/" + id + "/lessons?format=patch").Body})
	repo.Git("apply", filepath.Join(stateDir, "rules.patch"))
	repo.Commit("Add the rules", nil)
	b.open(server.URL + "/repos/" + id + "/lessons")
	b.until(`document.querySelector("#lessons") && !document.querySelector("#patch")`)
}
