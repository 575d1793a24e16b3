package forges

import (
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// flaw is a problem that the story's model sees wherever its code stands, and words anew each time.
type flaw struct {
	code, severity, category, reason string
	titles                           []string
}

var flaws = []flaw{
	{"sum(prices[1:])", "high", "bug", "The slice starts at index 1, so every total is short by the first item.",
		[]string{"Total skips the first price", "The sum leaves out one price", "First item is never charged"}},
	{"/ len(prices)", "high", "bug", "An empty cart makes len(prices) zero, and the division panics.",
		[]string{"Mean panics on an empty cart", "Division by zero in Mean", "Mean has no guard for zero items"}},
	{"float32(cents)", "medium", "bug", "A float32 keeps seven digits, so large amounts lose cents.",
		[]string{"Large amounts lose cents", "Money is held in a float", "Precision is lost in Dollars"}},
	{`id = " + id`, "critical", "security", "The id comes from the request and is joined into the statement.",
		[]string{"The cart id reaches SQL unescaped", "SQL injection in Empty", "Empty builds its query from input"}},
}

func storyModel(call harness.Call) harness.Reply {
	var found []harness.Finding
	earlier := []harness.Statement{}
	for _, f := range flaws {
		var id string
		for _, listed := range call.Listed() {
			if slices.Contains(f.titles, listed.Title) {
				id = listed.ID
			}
		}
		for _, line := range call.Lines() {
			switch {
			case strings.Contains(line.Text, f.code):
				finding := harness.NewFinding(f.severity, f.titles[(call.Number-1)%len(f.titles)], line.Path, line.Number)
				finding.Category, finding.Reasoning, finding.SameAs = f.category, f.reason, id
				found = append(found, finding)
			case id != "" && f.code == flaws[0].code && strings.Contains(line.Text, "sum(prices)"):
				fixed := harness.Say(id, "fixed", line.Path, line.Number)
				fixed.Explanation = "The sum now takes the whole slice."
				earlier = append(earlier, fixed)
			}
		}
	}
	return harness.JSONReply(map[string]any{
		"findings": append([]harness.Finding{}, found...), "earlier": earlier, "summary": "Adds the total, the mean and the dollar amount of a cart.",
	})
}

func TestThreeRoundsOnGiteaAsAnAuthorSeesThem(t *testing.T) {
	t.Parallel()
	const (
		total   = "\nfunc Total(prices []int) int {\n\treturn sum(prices[1:])\n}\n"
		mean    = "\nfunc Mean(prices []int) int {\n\treturn Total(prices) / len(prices)\n}\n"
		dollars = "\nfunc Dollars(cents int) float32 {\n\treturn float32(cents) / 100\n}\n"
		empty   = "\nfunc Empty(db DB, id string) {\n\tdb.Exec(\"DELETE FROM items WHERE id = \" + id)\n}\n"
	)
	r := newRig(t, "gitea")
	g := r.host.(gitea)
	r.model.Handle("", storyModel)
	r.model.Handle("reply", func(harness.Call) harness.Reply {
		return harness.JSONReply(map[string]string{"answer": "Yes. `Show` in web/page.go:4 passes nil, and nothing checks for it."})
	})
	r.repo.Git("reset", "--quiet", "--hard", "main")
	server := r.serve()
	round := func(message, cart string, then func(), tells string) {
		t.Helper()
		r.repo.Commit(message, harness.Files{"cart/cart.go": cartBefore + cart})
		then()
		r.awaitStatus("failure")
		r.settle(server)
		wantIn(t, r.summary(), "**Commit "+r.repo.Head()[:10]+": "+tells+".**")
	}

	round("Add the total", total+mean+dollars, r.open, "3 new, 2 block")
	r.reply(author, r.findingOn("Mean panics"), "Can a cart be empty here?")
	r.awaitReply(1, "passes nil")

	// Every line moves, and the new finding is on the line that the first had.
	round("Empty a cart", empty+total+mean+strings.Replace(dollars, "100", "100.0", 1), r.push, "1 new, 3 still block")
	r.reply(colleague, r.findingOn("A float32 keeps"), "It is only for display. /clawrun dismiss")
	r.awaitReply(2, "3 findings still block")

	round("Count every price", empty+"\n// Total adds up a cart."+strings.Replace(total, "[1:]", "", 1)+mean+dollars, r.push, "1 fixed, 2 still block")
	r.wantCounts(1, 4, 2)

	g.api(owner, "PATCH", "", `{"private":false}`)
	b, page := newBrowser(t), g.url+"/"+g.name+"/pulls/1"
	wantIn(t, b.look("conversation", page), "1 fixed, 2 still block", "Fixed by "+r.repo.Head()[:10], "The sum now takes the whole slice.",
		"Dismissed by colleague: It is only for display.", "now at cart/cart.go:17", "fail: 1 critical, 1 high")
	// Each finding's link leads to its own thread.
	threads := b.read(`[...document.querySelectorAll('.markup a')].filter(a => a.innerText == 'thread')
		.map(a => document.getElementById(a.hash.slice(1)).textContent.match(/fnd_\w+/)[0] == a.nextElementSibling.innerText).join()`)
	if threads != "true,true,true,true" {
		t.Errorf("the links to threads are right: %s", threads)
	}
	code := b.read(`document.querySelector('.markup a[href$="cart.go#L17"]').href`)
	wantIn(t, b.look("commits", page+"/commits"), "Count every price")
	wantIn(t, b.look("files", page+"/files"), "blocks the merge")
	wantIn(t, b.look("code", code), "func Mean(prices")
}
