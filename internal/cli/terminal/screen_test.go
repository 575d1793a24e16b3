package terminal

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"
	"pgregory.net/rapid"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

func TestWrapKeepsEveryCharacterWithinTheWidth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		body := rapid.StringOf(rapid.RuneFrom([]rune("aaaaaé合 \t\n"))).Draw(t, "body")
		first, rest := rapid.IntRange(-5, 30).Draw(t, "first"), rapid.IntRange(2, 30).Draw(t, "rest")
		lines := wrap(body, first, rest)
		for i, line := range lines {
			if width := runewidth.StringWidth(line); i == 0 && width > max(first, 0) || i > 0 && width > rest {
				t.Fatalf("line %d of %q is too wide", i, lines)
			}
		}
		if got, want := strings.ReplaceAll(strings.Join(lines, ""), " ", ""), strings.Join(strings.Fields(body), ""); got != want {
			t.Fatalf("%q holds %q, want %q", lines, got, want)
		}
	})
}

func TestWrapKeepsAPathWhole(t *testing.T) {
	if got, want := strings.Join(wrap("saved in /a/long/path.txt today", 10, 10), "|"), "saved in|/a/long/path.txt|today"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAListKeepsItsShape(t *testing.T) {
	p := Screen{Width: 24}.newPage()
	p.prose("fix", "1. Check the first of the prices.\n   - and the last of them too\n-1 is no item")
	want := `  fix:
  1. Check the first of
     the prices.
     - and the last of
       them too
  -1 is no item
`
	if p.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", p.String(), want)
	}
}

func TestALongDiffIsCut(t *testing.T) {
	result := &workflow.FixResult{Patch: state.Patch{Status: state.PatchApplied}, Diff: []byte(strings.Repeat("+a\n", maxDiffLines+2)), DiffPath: "/p.diff"}
	out := Screen{}.Attempt(result)
	if strings.Count(out, "+a\n") != maxDiffLines || !strings.Contains(out, "2 lines of the change are left out; see /p.diff\n") {
		t.Errorf("got:\n%s", out)
	}
}

func TestFeaturesThatFailedAlikeShareALine(t *testing.T) {
	r := &report.Report{RunID: "r", Verdict: state.VerdictWarn, Coverage: &state.Coverage{Gaps: []state.Gap{
		{Feature: "a", Reason: "review a: the key is wrong"}, {Feature: "b", Reason: "review b: the key is wrong"},
	}}}
	if out := (Screen{}).Report(r); !strings.HasPrefix(out, "not reviewed: a, b (the key is wrong)\n") {
		t.Errorf("got:\n%s", out)
	}
}

func TestNoUntrustedTextControlsTheTerminal(t *testing.T) {
	const hostile = "a\x1b]0;title\a\r\u009b2J\u202eb"
	item := report.Item{
		FeatureTitle: hostile, Excerpt: &report.Excerpt{Start: 1, Lines: []string{hostile}},
		Finding: state.Finding{
			ID: hostile, Title: hostile, Severity: hostile, Category: hostile, Status: state.FindingOpen, Reproduction: hostile,
			Reasoning: hostile + "\n    " + hostile + "\n- " + hostile, Recommendation: "```\n" + hostile, Evidence: []state.Evidence{{Path: hostile, StartLine: 1}},
			History: []state.Decision{{Note: hostile}}, Verification: &state.Verification{Outcome: state.Confirmed, Reason: hostile},
		},
	}
	r := &report.Report{
		RunID: "r", Verdict: hostile, Reasons: []string{hostile}, Items: []report.Item{item},
		Coverage: &state.Coverage{Gaps: []state.Gap{{Path: hostile, Reason: hostile}}},
	}
	var s Screen
	out := s.Log(r) + s.Run(&workflow.ReviewResult{Report: r, Advice: []string{hostile}, Published: hostile}) +
		s.Detail(&workflow.FindingDetail{Item: item, Validation: []string{hostile}, Patches: []state.Patch{{ID: hostile}}})
	for _, status := range []state.PatchStatus{state.PatchApplied, hostile} {
		attempt := state.Patch{Status: status, FilesChanged: []string{hostile}, CommandsRun: []state.CommandResult{{Command: hostile}}}
		out += s.Fix(hostile, &workflow.FixResult{Patch: attempt, Diff: []byte("+" + hostile), DiffPath: hostile})
	}
	if out != text.Printable(out) {
		t.Errorf("the output has control characters: %q", out)
	}
}

func TestARunShowsWhatGatesFirstAndCountsTheRest(t *testing.T) {
	r := &report.Report{RunID: "r", Verdict: state.VerdictWarn}
	for i := range maxRunFindings + 2 {
		finding := state.Finding{ID: fmt.Sprintf("fnd_%02d", i), Title: "Old", Severity: state.SeverityHigh, Status: state.FindingOpen}
		r.Items = append(r.Items, report.Item{Finding: finding, Existing: true})
	}
	r.Items = append(r.Items, report.Item{Finding: state.Finding{ID: "fnd_new", Title: "New", Severity: state.SeverityLow, Status: state.FindingOpen}})
	out := Screen{Program: "clawrun"}.Run(&workflow.ReviewResult{Report: r})
	for _, want := range []string{"note: 3 more are listed by `clawrun report --run r`\n", "warn: 1 low, 22 not gating\n", "clawrun fix fnd_new"} {
		if !strings.HasPrefix(out, "low: New\n") || !strings.Contains(out, want) {
			t.Errorf("want the new finding first, and %q, in:\n%s", want, out)
		}
	}
}
