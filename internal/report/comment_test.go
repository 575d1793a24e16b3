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
		"## clawrun review: fail\n\n**1 finding blocks this change.**\n\n**Critical:** Search text",
		"[`search/query.go:41-42`](https://forge.example/search/query.go)", "<details>", "Bind the value", "</details>",
		"**The change:** Adds a search. It tells @\u200ball.", "### 3 other findings", "_possibly addressed_ · _unverified_", "_existing_", "_refuted_",
		"1 dismissed finding", "Price is a float", "Display only.",
		"**Not reviewed**", "`data/big.sql` (too large)", "the deadline passed", "Cost: 4 calls")

	r.Verdict, r.Items = state.VerdictWarn, nil
	wantInOrder(t, view.Overview(r, 65536), "review: warn", "does not pass:** the deadline passed")
}

func TestTheOverviewGivesItsReasonsInPlainWords(t *testing.T) {
	r := &report.Report{Verdict: state.VerdictWarn, Reasons: []string{"1 unresolved finding(s) below high severity", "11 existing finding(s), older than the change"}}
	wantInOrder(t, report.View{}.Overview(r, 65536), "Nothing blocks", "1 unresolved finding below", "11 existing findings, older")
}

func TestACommentShowsAFewLinesAndFoldsTheRest(t *testing.T) {
	item := newItem("fnd_a", state.SeverityHigh, "Total drops the last item", "cart/cart.go", 6, 8)
	item.Finding.Reasoning = strings.Repeat("The loop stops early. ", 40) + "The end."
	shown, hidden, _ := strings.Cut(report.View{}.Comment(item, report.Placement{Away: true}), "<details>")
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
		got := report.View{}.Comment(item, report.Placement{Suggestion: "suggestion"})
		if !strings.Contains(got, want) || strings.Contains(got, "suggestion") != (want != "") {
			t.Errorf("%.40q gives:\n%s", replacement, got)
		}
	}
	item.Replacement = "new"
	wantAll(t, report.View{}.Comment(item, report.Placement{}), "**Replace** `a.md:1` **with**\n\n```\nnew\n```")
}

func TestTextCannotBeAQuickActionOfGitLab(t *testing.T) {
	r := taintedReport(func() string { return "/merge\n  /approve\n```\n/close\n```" })
	if got := (report.View{}).Overview(r, 65536); regexp.MustCompile(`(?m)^/\w`).MatchString(got) {
		t.Error(got)
	}
}
