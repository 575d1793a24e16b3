package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

func TestMarkdownHasTheShapeThatGatesParse(t *testing.T) {
	high := newItem("fnd_a", state.SeverityHigh, "Total drops the last item", "cart/cart.go", 6, 8)
	high.Finding.TestAnalysis, high.Finding.MinimumFixScope = "No test has two items.", "The loop."
	low := newItem("fnd_b", state.SeverityLow, "Price is a float", "cart/price.go", 5, 5)
	low.Finding.Status, low.Finding.Recommendation = state.FindingWontFix, ""
	want := `# clawpatch report

findings: 2

## high: Total drops the last item

id: fnd_a
category: bug
confidence: high
triage: confirmed-bug
status: open
feature: Go package cart (feat_cart)

evidence:
- cart/cart.go:6-8

The last item is never counted.

recommendation:
Range over the slice.

test analysis:
No test has two items.

minimum fix scope:
The loop.

## low: Price is a float

id: fnd_b
category: bug
confidence: high
triage: confirmed-bug
status: wont-fix
feature: Go package cart (feat_cart)

evidence:
- cart/price.go:5

The last item is never counted.

`
	got := render(t, report.Markdown, &report.Report{Program: "clawpatch", Items: []report.Item{low, high}})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestARunsFirstLinesSayWhatWasNotReviewed(t *testing.T) {
	got := render(t, report.Markdown, runReport())
	want := `# clawrun report

verdict: fail
why: 2 findings are high or worse
not reviewed: Go package billing (out of time)
not reviewed: data/big.sql (too large)
error: the deadline passed
commit: c0ffee12c0ffee12c0ffee12c0ffee12c0ffee12
base: ba5e0034ba5e0034ba5e0034ba5e0034ba5e0034
provider: gateway, model small (OPENAI_BASE_URL is set)
coverage: 12 of 16 files, 2100 of 2700 lines
usage: 4 calls, 1 stored answer reused, 9100 tokens in, 820 out
run: 20260102T030405-abcdef (cancelled)
left out by rule: go.sum (lockfile)

findings: 4

`
	head, _, _ := strings.Cut(got, "## ")
	if diff := cmp.Diff(want, head); diff != "" {
		t.Error(diff)
	}
	wantAll(t, got, "\nexisting: older than the change", "\npossibly addressed: ", "\nunverified: ", "\nrefuted: The caller holds the lock.\n")
	if strings.Contains(got, "fnd_triaged") {
		t.Error("a run lists a triaged finding")
	}
}

func TestOrdinaryPathsAndTitlesComeOutUnchanged(t *testing.T) {
	title := "`a < b && c[0](x)` in R&D's __init__ fails for café *ptr"
	for _, path := range []string{"pkg/__init__.py", "app/[id]/(shop)/page.tsx", "@scope/my file.ts", "docs/é#1.md", "+page.svelte", "_app.js", "[id].tsx"} {
		r := &report.Report{Items: []report.Item{newItem("fnd_a", state.SeverityLow, title, path, 1, 2)}}
		wantAll(t, render(t, report.Markdown, r), "\n- "+path+":1-2\n", "\n## low: "+title+"\n")
	}
}

func TestProseKeepsCodeAndClosesItsFence(t *testing.T) {
	got := report.Prose("Use this:\r\n```go\nif a < b {\n\treturn // @x\n}")
	if want := "Use this:\n```go\nif a < b {\n\treturn // @x\n}\n```"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := report.Prose("```suggestion\nrm -r x\n```"); strings.Contains(got, "suggestion") {
		t.Errorf("a reviewer can offer a commit: %q", got)
	}
}

func TestOverviewStaysWithinItsLimitAndSaysWhatItDropped(t *testing.T) {
	r := runReport()
	for i := range 1500 {
		item := newItem(fmt.Sprint("fnd_", i), state.SeverityLow, strings.Repeat("é", 100), "a.go", 1, 1)
		item.Finding.Reasoning = strings.Repeat("word ", 400)
		r.Items, r.Errors = append(r.Items, item), append(r.Errors, item.Finding.Reasoning)
		r.Coverage.Gaps = append(r.Coverage.Gaps, state.Gap{Path: "a.go", Reason: fmt.Sprint(i)})
	}
	var step strings.Builder
	if err := report.StepSummary(&step, r); err != nil {
		t.Fatal(err)
	}
	for limit, got := range map[int]string{1 << 20: step.String(), 65536: report.View{}.Overview(r, 65536), 2000: report.View{}.Overview(r, 2000)} {
		if len(got) > limit {
			t.Errorf("%d bytes for a limit of %d", len(got), limit)
		}
		wantAll(t, got, "review: fail", "**Not reviewed**", "Search text reaches SQL", "Shortened to fit", "`clawrun report --run 20260102T030405-abcdef`")
		if strings.Count(got, "<details>") != strings.Count(got, "</details>") {
			t.Errorf("the cut at %d bytes left a block open", limit)
		}
	}
}

func TestCommentIsBoundedWhateverTheFindingHolds(t *testing.T) {
	for _, unit := range []string{"<", "@", "`\n", "```\n", "- a\n", "\\"} {
		r := taintedReport(func() string { return strings.Repeat(unit, 20_000) })
		if size := len((report.View{}).Comment(r, r.Items[0], report.Placement{})); size >= 60_000 {
			t.Errorf("text of %q gives a comment of %d bytes", unit, size)
		}
	}
}

func TestAPassShowsWhatWasDropped(t *testing.T) {
	r := &report.Report{RunID: "run", Verdict: state.VerdictPass, Dropped: 2}
	for got, want := range map[string]string{
		render(t, report.Markdown, r): "dropped: 2 reported findings", render(t, report.JSON, r): `"dropped": 2`,
		render(t, report.HTML, r): "2 reported findings", report.View{}.Overview(r, 65536): "Dropped: 2 reported findings",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}
