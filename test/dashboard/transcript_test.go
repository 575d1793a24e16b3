package dashboard_test

import (
	"net/http"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func TestAFindingLinksToItsTranscript(t *testing.T) {
	repo, model, cli := setUp(t, shop(), "CLAWPATCH_VERIFY=true")
	model.Handle("", harness.LookUp(harness.Search("Rate = 19")))
	base := repo.Head()
	head := repo.Commit("Add a rate", harness.Files{"tax/tax.go": "package tax\n\n// BUG(low): The <b>rate</b> is rounded twice\nconst Rate = 19\n"})
	server, b := servetest.Start(t, cli), newBrowser(t)
	id := server.Await(server.Submit(repo.Dir, head, base), queue.Completed).ID

	for _, page := range []string{"the run's", "the repository's"} {
		if b.open(server.URL + "/runs/" + id); page == "the repository's" {
			b.click("h1 a")
			b.sees("dt", "Dismissed")
		}
		b.click(`.finding a[href$="/transcript"]`)
		b.sees("#said h3", "The <b>rate</b> is rounded twice")
		b.sees("#said .prose", "The line is marked as a bug.")
		b.sees("#steps", "Reported by the lane general.")
		b.sees("#review .prompt pre", "The <b>rate</b> is rounded twice")
		b.sees("#review .lookup summary", `Searched the whole tree for "Rate = 19"`)
		b.sees("#second-pass .reply", "confirmed")
	}
	b.shoot("transcript")
	server.Do(http.MethodGet, "/runs/"+id+"/findings/nope/transcript", "").Want(http.StatusNotFound)
}
