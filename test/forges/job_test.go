package forges

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// Every job here starts with no state.

// reworded reports a listed finding again in other words, under another category, and on more lines.
func reworded(title, severity string) func(harness.Call) harness.Reply {
	return func(call harness.Call) harness.Reply {
		for _, listed := range call.Listed() {
			if listed.Title == title {
				f := harness.NewFinding(severity, "One price is left out of the sum", listed.Path, listed.Line)
				f.Category, f.SameAs, f.Evidence[0].StartLine = "data-loss", listed.ID, listed.Line-1
				return harness.ReviewReply(f)
			}
		}
		return harness.ReviewReply()
	}
}

func TestARetriedJobTakesUpADismissalAndRespondReviewsAndAnswers(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		r.model.Handle("reply", answerAfterALookUp)
		r.open()
		r.ci().WantExit(9)
		id := r.idOf("Total skips")
		r.say(visitor, "/clawrun dismiss "+id+" I say so.")
		r.ci().WantExit(9)
		r.say(author, "/clawrun dismiss `"+id[:12]+"` It is meant.")
		r.ci().WantExit(0)
		r.wantCounts(1, 2, 2)

		r.say(author, "/clawrun review")
		r.say(author, "/clawrun ask Who calls Total?")
		r.respond()
		r.awaitReply(4, "again: [warn]")
		r.awaitReply(4, "@author asked: “Who calls Total?”\n\n`Show` passes nil")
		r.wantCounts(1, 2, 4)
		r.wantStatus("success", "warn")
	})
}

func TestCommentsSuggestAndStandOnTheCause(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		r.repo.Commit("Drop a line", harness.Files{"cart/cart.go": strings.Replace(cartAfter, "\treturn len(prices)\n", "", 1)})
		r.model.Handle("", func(call harness.Call) harness.Reply {
			total := call.Findings()[0]
			total.Replacement, total.Evidence[0].Quote = new("7+| return sum(prices)"), new("\treturn sum(prices[1:]) // BUG(high): Total skips the first price")
			caller := harness.NewFinding("high", "Show passes no prices", "web/page.go", 4)
			caller.Evidence = append(caller.Evidence, harness.Evidence{Path: "cart/cart.go", StartLine: 6, EndLine: 6})
			removal := harness.NewFinding("high", "Count returns nothing", "cart/cart.go", 3)
			unsure := call.Findings()[1]
			unsure.Confidence = "low"
			return harness.JSONReply(map[string]any{
				"findings": []harness.Finding{total, caller, removal, unsure}, "summary": "Adds a total. It also adds a mean.",
				"inspected": map[string][]string{"files": {}, "symbols": {}, "notes": {}},
			})
		})
		r.open()
		r.ci().WantExit(9)
		r.wantCounts(1, 3, 0)
		wantIn(t, r.summary(), "4 new, 3 block", "**The change:** Adds a total.")
		fence := map[string]string{"github": "```suggestion\n", "gitlab": "```suggestion:-0+0\n", "gitea": "**with**\n\n```\n"}[r.kind]
		wantIn(t, r.findingOn("Total skips").body, fence+"\treturn sum(prices)\n```")
		if c := r.findingOn("Show passes"); c.path != "cart/cart.go" || c.line != 6 || !strings.Contains(c.body, "/web/page.go#L4)") {
			t.Errorf("the finding outside the diff: %+v", c)
		}
		if c := r.findingOn("Count returns"); c.line != 4 {
			t.Errorf("the finding next to a removal is on line %d", c.line)
		}
		r.ci("CLAWPATCH_INLINE=all").WantExit(9)
		r.wantCounts(1, 4, 0)
	})
}

func TestAFindingOutsideTheDiffStandsOnItsLikeliestCause(t *testing.T) {
	t.Parallel()
	const before = "package tax\n\nfunc Rate() int {\n\tlock()\n\treturn 20\n}\n\n// Round rounds.\n//\n// It is old.\nfunc Round(n int) int {\n\tn += 5\n\tn /= 10\n\treturn n * 10\n}\n"
	r := newRig(t, "gitlab")
	r.repo.Git("checkout", "--quiet", "main")
	r.repo.Commit("Add the tax", harness.Files{"tax/tax.go": before})
	r.repo.Git("rebase", "--quiet", "main", "feature")
	r.repo.Commit("Change the tax", harness.Files{
		"tax/tax.go":   strings.NewReplacer("\tlock()\n", "", "n += 5", "n += 9").Replace(before),
		"cart/cart.go": cartBefore + "\nfunc Empty() bool {\n\treturn false\n}\n\nfunc Total(first int) int {\n\treturn first\n}\n",
	})
	cited := harness.NewFinding("high", "Total races", "web/page.go", 1)
	cited.Evidence = append(cited.Evidence, harness.Evidence{Path: "tax/tax.go", StartLine: 4, EndLine: 4})
	named := harness.NewFinding("high", "Show no longer compiles", "web/page.go", 4)
	named.Evidence[0].Quote = new("\treturn cart.Total(nil)")
	beside := harness.NewFinding("high", "Total is rounded up", "tax/tax.go", 13)
	r.model.Handle("", func(harness.Call) harness.Reply { return harness.ReviewReply(cited, named, beside) })
	r.open()
	r.ci().WantExit(9)
	for title, want := range map[string]string{cited.Title: "tax/tax.go:4", named.Title: "cart/cart.go:11", beside.Title: "tax/tax.go:11"} {
		if c := r.findingOn(title); fmt.Sprint(c.path, ":", c.line) != want {
			t.Errorf("%q stands on %s:%d, want %s", title, c.path, c.line, want)
		}
	}
}

func TestAJobThatEndsEarlySaysWhy(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		r.open()
		gate := r.model.Hold()
		job := r.job("CLAWPATCH_SHUTDOWN_GRACE_MS=1").Start("ci", "--since", "main", "--publish", r.kind)
		gate.WaitFor(1)
		r.wantStatus("pending", "in progress")
		job.Signal(os.Interrupt)
		job.Wait().WantExit(130)
		gate.Release()
		r.wantStatus("error", "not reviewed")

		r.job().Run("ci", "--since", "no-such-branch", "--publish", r.kind)
		r.wantStatus("error", "no-such-branch")
		r.model.Fail(5, http.StatusUnauthorized, "the key has expired")
		r.ci().WantExit(4)
		r.wantStatus("error", "the key has expired")
	})
}

func TestABadTokenNamesItsVariableAndStaysSecret(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		r.open()
		variable := strings.ToUpper(r.kind) + "_TOKEN"
		r.ci(variable + "=").WantExit(2).WantStderr(variable)
		r.ci(variable+"=an-expired-token").WantExit(1).WantStderr("401", variable).WantAbsent("an-expired-token")
		r.model.WantCount(0)
	})
}

func TestAReplacementThatWouldBreakTheFileIsPlainCode(t *testing.T) {
	t.Parallel()
	long := "package cart\n\nvar prices = []int{\n" + strings.Repeat("\t1,\n", 120) + "}\n"
	r := newRig(t, "gitlab")
	r.repo.Commit("Add prices", harness.Files{"cart/prices.go": long})
	r.model.Handle("", func(harness.Call) harness.Reply {
		open := harness.NewFinding("high", "Total skips the first price", "cart/cart.go", 8)
		open.Replacement, open.Evidence[0].Quote = new("\treturn sum(prices"), new("\treturn sum(prices[1:]) // BUG(high): Total skips the first price")
		wide := harness.NewFinding("high", "Prices are all one", "cart/prices.go", 3)
		wide.Replacement, wide.Evidence[0].Quote, wide.Evidence[0].EndLine = new("var prices []int"), new(long[len("package cart\n\n"):]), 124
		return harness.ReviewReply(open, wide)
	})
	r.open()
	r.ci().WantExit(9)
	for _, title := range []string{"Total skips", "Prices are"} {
		if body := r.findingOn(title).body; strings.Contains(body, "```suggestion") || !strings.Contains(body, "**with**") {
			t.Error(body)
		}
	}
}
