package review_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

const (
	cartFile = "cart/cart.go"
	cartCode = "package cart\n\nfunc Total(prices []int) int {\n\treturn prices[1] // BUG(high): Total skips the first price\n}\n"
	oldID    = "fnd_sig-feat-library-0123456789-0123_0123456789"
)

// leftByClawpatch writes a finding with no quote, and the run that made it on the head commit.
func (w *world) leftByClawpatch(status state.FindingStatus) {
	w.Helper()
	w.cli.Run("map").WantExit(0)
	const run, at = "20260101T000000-000000", "2026-01-01T00:00:00.000Z"
	type object = map[string]any
	for name, record := range map[string]object{
		"runs/" + run: {"runId": run, "command": "review", "status": "completed", "headSha": w.repo.Head(), "startedAt": at, "finishedAt": at},
		"findings/" + oldID: {
			"findingId": oldID, "featureId": "feat_library_0123456789", "title": "The first item is never added", "category": "bug", "severity": "high",
			"confidence": "high", "evidence": []object{{"path": cartFile, "startLine": 4, "endLine": 4, "quote": nil}}, "reasoning": "Index one.",
			"status": status, "history": []object{{"runId": nil, "kind": "triage", "status": status, "createdAt": at}},
			"signature": "sig_0123", "createdByRunId": run, "createdAt": at, "updatedAt": at,
		},
	} {
		record["schemaVersion"] = 1
		data, err := json.Marshal(record)
		harness.Must(w, err)
		harness.WriteFiles(w, w.repo.StateDir(), harness.Files{name + ".json": string(data)})
	}
}

func (w *world) wantOnlyOldFinding(status string, line state.Line) {
	w.Helper()
	if items := w.report(); len(items) != 1 || items[0].ID != oldID || items[0].Status != status || items[0].Evidence[0].StartLine != line {
		w.Fatalf("got %+v, want clawpatch's finding as %s on line %d", items, status, line)
	}
}

func TestAFindingWithNoQuoteIsPlacedFromItsCommit(t *testing.T) {
	for _, scope := range [][]string{{"--all"}, {"--since", "HEAD~1", "--whole-features"}} {
		t.Run(scope[0], func(t *testing.T) {
			w := newWorld(t, harness.Files{cartFile: cartCode})
			w.leftByClawpatch(state.FindingWontFix)
			w.repo.Commit("three lines", harness.Files{cartFile: "// One.\n// Two.\n// Three.\n" + cartCode})
			w.wantOnlyOldFinding("wont-fix", 7)
			w.model.Handle("review", func(call harness.Call) harness.Reply {
				findings := call.Findings()
				findings[0].SameAs = call.ID("The first item is never added") // Only the prompt of a change lists it.
				return harness.ReviewReply(findings...)
			})
			w.ci(0, append(scope, "--fail-on", "high")...)
			w.wantOnlyOldFinding("wont-fix", 7)
		})
	}
}

func TestAFixedFindingStaysFixedOnTheSameContent(t *testing.T) {
	t.Run("triaged in clawpatch", func(t *testing.T) {
		w := newWorld(t, harness.Files{cartFile: cartCode})
		w.leftByClawpatch(state.FindingFixed)
		w.repo.Commit("elsewhere", harness.Files{"b/b.go": "package b\n"})
		for range 2 {
			w.ci(0, "--all", "--fresh", "--fail-on", "high")
			w.wantOnlyOldFinding("fixed", 4)
		}
	})
	t.Run("triaged here", func(t *testing.T) {
		w := newWorld(t, harness.Files{cartFile: cartCode})
		w.ci(0, "--all")
		w.cli.Run("triage", "--finding", w.report()[0].ID, "--status", "fixed").WantExit(0)
		w.ci(0, "--all", "--fresh", "--fail-on", "high")
	})
	for _, scope := range [][]string{{"--all"}, {"--since", "HEAD~1"}} {
		t.Run("but not once the fix is reverted "+scope[0], func(t *testing.T) {
			w := newWorld(t, harness.Files{cartFile: cartCode})
			w.leftByClawpatch(state.FindingFixed)
			w.repo.Commit("fix", harness.Files{cartFile: "package cart\n"})
			w.repo.Commit("revert", harness.Files{cartFile: cartCode})
			w.ci(9, append(scope, "--fail-on", "high")...)
		})
	}
}

// blameFromCart makes the model report one finding in a file, whenever it reads the cart.
func (w *world) blameFromCart(severity, path string) {
	w.model.Handle("review", func(call harness.Call) harness.Reply {
		if !call.Reads(cartFile) {
			return harness.ReviewReply()
		}
		return harness.ReviewReply(harness.NewFinding(severity, "Wrong rate", path, 3))
	})
}

func TestAFindingInAContextFileIsKept(t *testing.T) {
	w := newWorld(t, harness.Files{
		"go.mod": "module shop\n", "tax/tax.go": "package tax\n\nfunc Rate() int { return 1 }\n",
		cartFile: "package cart\n\nimport \"shop/tax\"\n\nvar Total = tax.Rate()\n",
	})
	w.blameFromCart("high", "tax/tax.go")
	w.ci(9, "--all", "--fail-on", "high")
	w.wantTitles(w.report(), "Wrong rate")
}

func (w *world) errorCodes() (codes []string) {
	for _, e := range harness.Records[state.Run](w, w.repo.StateDir(), "runs")[0].Errors {
		codes = append(codes, string(e.Code))
	}
	return codes
}

func TestADroppedFindingIsInTheRunsErrorsAndIsNoFailure(t *testing.T) {
	w := newWorld(t, harness.Files{cartFile: cartCode})
	w.blameFromCart("low", "no/such.go")
	if got := w.ci(0, "--all"); got.Status != "completed" || got.Dropped != 1 || !slices.Equal(w.errorCodes(), []string{"validation-drop"}) {
		t.Errorf("got %+v with the errors %q", got, w.errorCodes())
	}
}

func TestAFailedReviewLeavesWhatClawpatchsCallersLookFor(t *testing.T) {
	w := newWorld(t, harness.Files{cartFile: cartCode})
	w.model.Handle("review", func(harness.Call) harness.Reply { return harness.Reply{Content: "No JSON today."} })
	result := harness.JSON[struct{ Errors []string }](w.cli.Run("ci", "--all", "--json").WantExit(8))
	history := harness.Records[state.Feature](t, w.repo.StateDir(), "features")[0].AnalysisHistory
	if !slices.Equal(w.errorCodes(), []string{"provider-malformed", "malformed-output"}) || len(result.Errors) != 1 || len(history) != 1 || history[0].Kind != "review-error" {
		t.Errorf("got the codes %q, the errors %q and the history %+v", w.errorCodes(), result.Errors, history)
	}
}

func TestAPlainFolderIsAProject(t *testing.T) {
	w := newWorld(t, harness.Files{"go.mod": "module shop\n", "src/" + cartFile: cartCode, "src2/b.go": "package b // BUG(low): Other\n"})
	w.cli.Run("review", "--all", "--project", "./src/").WantExit(0)
	w.wantTitles(w.report(), "Total skips the first price")
	w.ci(0, "--all")
	w.wantTitles(w.report("--project", "src2"), "Other")
	w.cli.Run("next", "--project", "src").WantExit(0).WantStdout("Total skips")
	w.cli.Run("review", "--project", "sr").WantExit(2)
}

func TestTheProjectIsNamedAfterItsPackage(t *testing.T) {
	for name, files := range map[string]harness.Files{
		"@acme/shop": {"package.json": "\ufeff" + `{"name": "@acme/shop"}`, "composer.json": `{"name": "acme/site"}`},
		"site":       {"package.json": "{}", "composer.json": `{"name": "acme/site"}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, files)
			w.cli.Run("init").WantExit(0)
			if record := w.repo.Read(".clawpatch/project.json"); !strings.Contains(record, `"name": "`+name+`"`) {
				t.Error(record)
			}
		})
	}
}

func TestABugThatDeslopifyReportsIsKept(t *testing.T) {
	w := newWorld(t, harness.Files{cartFile: cartCode})
	w.cli.Run("review", "--mode", "deslopify").WantExit(0)
	w.wantTitles(w.report(), "Total skips the first price")
}
