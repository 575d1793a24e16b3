package dashboard_test

import (
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func TestTheHTMLReportSearchesContentAndKeepsItsFilters(t *testing.T) {
	repo, model, cli := setUp(t, harness.Packages(1))
	model.Handle("", func(harness.Call) harness.Reply {
		findings := []harness.Finding{
			harness.NewFinding("high", "The test passes by accident", "pkg000/pkg000.go", 1),
			harness.NewFinding("low", "It reads past the end", "pkg000/pkg000.go", 4),
		}
		for i := range findings {
			findings[i].TestAnalysis = "Nothing calls it."
		}
		return harness.ReviewReply(findings...)
	})
	server, b := servetest.Start(t, cli), newBrowser(t)
	id := server.Await(server.Submit(repo.Dir, "main", ""), queue.Completed).ID
	b.open(server.URL + "/v1/runs/" + id + "/report?format=html")
	b.fill("[name=query]", "test")
	const filtered = `[...document.querySelectorAll(".finding:not([hidden]) .title")].map(e => e.textContent).join() === "The test passes by accident"`
	b.until(filtered)

	b.open(server.URL + "/locks")
	b.until("(setTimeout(() => history.back()), true)")
	b.until(`document.querySelector("[name=query]").value === "test" && ` + filtered)
}
