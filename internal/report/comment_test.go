package report_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

func wantInOrder(t *testing.T, got string, wants ...string) {
	t.Helper()
	rest := got
	for _, want := range wants {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, got)
		}
	}
}

func TestTheOverviewOpensWithWhatBlocksAndEndsWithTheCost(t *testing.T) {
	r := runReport()
	r.Summary, r.FailOn = "Adds a search. It tells @all.", state.SeverityCritical
	view := report.View{Link: func(e state.Evidence) string { return "https://forge.example/" + e.Path }}
	wantInOrder(t, view.Overview(r, 65536),
		"## clawrun review: fail\n\n**Commit ", ": 1 blocks.**", "**Critical:** Search text",
		"[`search/query.go:41-42`](https://forge.example/search/query.go)", "<details>", "Bind the value", "</details>",
		"### 3 other findings", "_possibly addressed_ · _unverified_", "_existing_", "_refuted_",
		"1 dismissed finding", "Price is a float", "Display only.",
		"**Not reviewed**", "`data/big.sql` (too large)", "the deadline passed", "**The change:** Adds a search. It tells @\u200ball.", "Cost: 4 calls")

	r.Verdict, r.Items = state.VerdictWarn, nil
	wantInOrder(t, view.Overview(r, 65536), "review: incomplete", "not all of it was reviewed", "is incomplete: the deadline passed")
}

func TestTheOverviewTellsTheRound(t *testing.T) {
	const head, earlier = "bbbbbbbbbbbb", "aaaaaaaaaaaa"
	item := func(id, foundIn string, ending ...state.Decision) report.Item {
		made := newItem(id, state.SeverityHigh, "Title of "+id, "a.go", 1, 1)
		made.Finding.Sightings = []state.Grounds{{Commit: foundIn}}
		made.Finding.AddDecisions(ending...)
		return made
	}
	fixedIn := func(commit string) state.Decision {
		return state.Decision{Status: state.FindingFixed, Reasoning: "It has a guard.", Grounds: &state.Grounds{Commit: commit}}
	}
	r := &report.Report{RunID: "run", Commit: head, Change: "#1", Verdict: state.VerdictFail, Items: []report.Item{
		item("fnd_new", head), item("fnd_old", earlier), item("fnd_just", earlier, fixedIn(head)), item("fnd_long", earlier, fixedIn(earlier)),
		item("fnd_meant", earlier, state.Decision{Status: state.FindingWontFix, By: "ana", Note: "Accepted by ana: It ships today."}),
	}, Reviewers: []report.Reviewer{{Name: "gateway:small", Fallback: true, Paths: []string{"a.go"}}}}
	view := report.View{Threads: map[string]string{"fnd_new": "https://forge.example/#1"}}
	wantInOrder(t, view.Overview(r, 65536), "**Commit bbbbbbbbbb: 1 new, 1 fixed, 2 still block.**",
		"fnd_new · _new_", "[thread](https://forge.example/#1) · `fnd_new`", "1 dismissed finding", "Accepted by ana: It ships today.",
		"2 fixed findings", "Fixed by bbbbbbbbbb: It has a guard.", "Fixed by aaaaaaaaaa", "> gateway:small stood in and read a.go")

	r.Verdict, r.FailOn = state.VerdictWarn, state.FailOnNone
	if got := view.Overview(r, 65536) + view.Comment(r, r.Items[0], report.Placement{}); strings.Contains(got, "block") || !strings.Contains(got, "1 fixed, 2 open") {
		t.Errorf("an advisory review:\n%s", got)
	}
}

func TestAPullRequestIsShownNoFeatureIDAndNoFolderOfTheMachine(t *testing.T) {
	const cause = "review feat_cart_8b248e0154: open /srv/state/repos/ab12/answers/x.json: no space left; see https://example.com/a/b"
	r := &report.Report{
		RunID: "run", Verdict: state.VerdictWarn, Errors: []string{cause},
		Coverage: &state.Coverage{Gaps: []state.Gap{{Feature: "feat_cart_8b248e0154", Reason: cause}}},
	}
	got := report.View{}.Overview(r.Public(), 65536)
	if strings.Contains(got, "feat_") || strings.Contains(got, "/srv") || !strings.Contains(got, "open …/x.json: no space left") || !strings.Contains(got, "example.com/a/b") {
		t.Error(got)
	}
}

func TestACommentShowsAFewLinesAndFoldsTheRest(t *testing.T) {
	item := newItem("fnd_a", state.SeverityHigh, "Total drops the last item", "cart/cart.go", 6, 8)
	item.Finding.Reasoning = strings.Repeat("The loop stops early. ", 40) + "The end."
	shown, hidden, _ := strings.Cut(report.View{}.Comment(runReport(), item, report.Placement{Away: true}), "<details>")
	if len(shown) > 600 || !strings.HasSuffix(shown, "stops early.\n\n") {
		t.Errorf("unfolded:\n%s", shown)
	}
	wantAll(t, shown, "in `cart/cart.go:6-8`")
	wantInOrder(t, hidden, "The end.", "Range over the slice.", "</details>", "fnd_a")
}

func TestASuggestionIsTheReplacementByteForByteOrIsNotOffered(t *testing.T) {
	item := newItem("fnd_a", state.SeverityHigh, "Title", "a.md", 1, 1)
	for replacement, want := range map[string]string{
		"\tif a < b { // @x\r\n\t}\r\n": "\n```suggestion\n\tif a < b { // @x\n\t}\n```\n",
		"```\n## heading\n```":          "\n````suggestion\n```\n## heading\n```\n````\n",
		"a\u202eb":                      "",
		"/merge":                        "",
		strings.Repeat("`", 40):         "",
		strings.Repeat("x", 5000):       "",
	} {
		item.Replacement = replacement
		got := report.View{}.Comment(runReport(), item, report.Placement{Suggestion: "suggestion"})
		if !strings.Contains(got, want) || strings.Contains(got, "suggestion") != (want != "") {
			t.Errorf("%.40q gives:\n%s", replacement, got)
		}
	}
	item.Replacement = "new"
	wantAll(t, report.View{}.Comment(runReport(), item, report.Placement{}), "**Replace** `a.md:1` **with**\n\n```\nnew\n```")
}

func TestTextCannotBeAQuickActionOfGitLab(t *testing.T) {
	r := taintedReport(func() string { return "/merge\n  /approve\n```\n/close\n```" })
	if got := (report.View{}).Overview(r, 65536); regexp.MustCompile(`(?m)^/\w`).MatchString(got) {
		t.Error(got)
	}
}
