package verdict_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

const (
	meanPath = "stats/mean.go"
	mean     = "package stats\n\nfunc Mean(sum, n int) int {\n\treturn sum / n\n}\n"
)

// sameChange names the change of the branch pr, for a commit of it that is checked out by itself.
var sameChange = []string{"--change", "main...pr"}

func meanFinding(severity string) harness.Finding {
	return harness.NewFinding(severity, "n may be zero", meanPath, 4)
}

// onEveryReviewer runs a test with an endpoint on both back ends, and with an agent.
func onEveryReviewer(t *testing.T, test func(*rig)) {
	t.Run("agent", func(t *testing.T) {
		r := onFiles(t, shop())
		r.useAgent()
		test(r)
	})
	onBothBackEnds(t, shop(), test)
}

func TestADismissalDoesNotCoverAGraverReportOnChangedCode(t *testing.T) {
	onEveryReviewer(t, func(r *rig) {
		first := r.branch("pr", harness.Files{meanPath: mean})
		r.says(meanFinding("low"))
		r.gate(0)
		id := r.report()[0].ID
		r.triage(id, "false-positive", "--note", "Check runs first.")

		r.repo.Commit("Move it", harness.Files{meanPath: "// Package stats sums up.\n" + mean})
		reworded := harness.NewFinding("low", "Dividing by n can panic", meanPath, 5)
		reworded.SameAs = id
		r.says(reworded)
		want(r, "verdict after a move and a rewording", r.gate(0).Verdict, "pass")
		r.wantInPrompt("Check runs first.")

		r.repo.Commit("Divide by less", harness.Files{meanPath: strings.Replace(mean, "/ n", "/ (n - 1)", 1)})
		graver := meanFinding("critical")
		graver.SameAs = id
		r.says(graver)
		r.gate(9)
		r.gate(9)
		r.wantReport("n may be zero: open")

		r.checkOut(first)
		want(r, "verdict on the commit that was judged", r.gate(0, sameChange...).Verdict, "pass")
		r.checkOut("pr")
		r.triage(id, "wont-fix")
		r.gate(0)
	})
}

func (r *rig) refutes() {
	r.model.Handle("verification", func(harness.Call) harness.Reply {
		return harness.JSONReply(map[string]string{"outcome": "refuted", "reason": "Check guards it."})
	})
}

func TestARefutationEndsWithItsGrounds(t *testing.T) {
	onEveryReviewer(t, func(r *rig) {
		r.branch("pr", harness.Files{meanPath: mean})
		r.says(meanFinding("high"))
		r.refutes()
		r.gate(0, "--verify")
		want(r, "calls on the same commit", r.gate(0, "--verify").Calls, 0)

		r.repo.Commit("Drop the guard", harness.Files{guardPath: unguarded})
		r.model.Handle("verification", nil)
		r.gate(9)
		r.gate(9, "--verify")
		r.wantInPrompt("=== claim ===", "-| \tif n == 0 {")
	})
}

func TestARefutedFindingDoesNotReturnByItself(t *testing.T) {
	onEveryReviewer(t, func(r *rig) {
		r.branch("pr", harness.Files{meanPath: mean})
		r.says(meanFinding("high"))
		r.refutes()
		r.gate(0, "--verify")
		r.repo.Commit("Comment", harness.Files{meanPath: mean + "\n// The end.\n"})
		r.says()
		run := r.gate(0, "--verify")
		want(r, "verdict and calls", fmt.Sprint(run.Verdict, run.Calls), "pass1")
		r.cli.Run("next").WantExit(0).WantAbsent("n may be zero")
	})
}

func TestAnAgentsRefutationInAWholeTreeRunHoldsOnItsTreeAlone(t *testing.T) {
	files := shop()
	files[meanPath] = strings.Replace(mean, "/ n", "/ n // BUG(high): n may be zero", 1)
	r := onFiles(t, files)
	r.useAgent()
	r.refutes()
	args := []string{"ci", "--all", "--verify", "--fail-on", "high"}
	r.cli.Run(args...).WantExit(0)
	r.repo.Commit("Unrelated", perPage("21"))
	r.cli.Run(args...).WantExit(0)
	r.repo.Commit("Drop the guard", harness.Files{guardPath: unguarded})
	r.model.Handle("verification", nil)
	r.cli.Run(args...).WantExit(9)
}

var stricter = harness.Files{guardPath: strings.Replace(guarded, "n == 0", "n <= 0", 1)}

func TestAFixThatIsRevertedIsNoLongerFixed(t *testing.T) {
	for name, scope := range map[string][]string{"change": {"--since", "main", "--change", "main...pr"}, "whole tree": {"--all"}} {
		t.Run(name, func(t *testing.T) {
			onEveryReviewer(t, func(r *rig) {
				ci := func(exit int) {
					r.Helper()
					r.cli.Run(append([]string{"ci", "--fail-on", "high"}, scope...)...).WantExit(exit)
				}
				r.branch("pr", harness.Files{meanPath: strings.Replace(mean, "/ n", "/ n // BUG(high): n may be zero", 1)})
				ci(9)
				fix := r.repo.Commit("Guard it", stricter)
				r.triage(r.report()[0].ID, "fixed")
				ci(0)
				r.repo.Git("revert", "--no-edit", "HEAD")
				r.wantReport("n may be zero: open")
				ci(9)
				r.checkOut(fix)
				ci(0)
				r.wantReport("n may be zero: fixed")
			})
		})
	}
}

func TestAPushThatFixesTheBugClearsTheGate(t *testing.T) {
	for name, fix := range map[string]harness.Files{
		"above it":        {meanPath: strings.Replace(mean, "\treturn", "\tn = max(n, 1)\n\treturn", 1)},
		"in another file": stricter,
	} {
		t.Run(name, func(t *testing.T) {
			onEveryReviewer(t, func(r *rig) {
				buggy := r.branch("pr", harness.Files{meanPath: mean})
				r.says(meanFinding("high"))
				r.gate(9)

				r.repo.Commit("Fix it", fix)
				r.model.Handle("", func(harness.Call) harness.Reply { return harness.Reply{Status: 400, Content: "no"} })
				r.cli.Run("ci", "--since", "main").WantExit(4)
				r.gate(9)
				r.wantReport("n may be zero: open")
				for path := range fix {
					r.model.Handle("", harness.SayOfAll("fixed", path, 4))
				}
				want(r, "verdict", r.gate(0).Verdict, "pass")
				r.wantInPrompt("=== earlier findings ===", "n may be zero")
				r.wantReport("n may be zero: fixed")
				r.gate(0, "--fresh")

				r.checkOut(buggy)
				want(r, "calls on the old commit", r.gate(9, sameChange...).Calls, 0)
				r.wantReport("n may be zero: open")
				r.checkOut("pr")
				r.wantReport("n may be zero: fixed")
				r.gate(0)

				r.checkOut("main")
				r.wantReport()
				r.repo.Git("merge", "-q", "--squash", "pr")
				r.repo.Commit("Squash", harness.Files{"README.md": "Stats.\n"})
				r.cli.Run("ci", "--all", "--fail-on", "high").WantExit(0)
			})
		})
	}
}

func TestAFixOfAFindingOnMainHoldsThereOnlyAfterTheMerge(t *testing.T) {
	files := shop()
	files[meanPath] = mean
	onBothBackEnds(t, files, func(r *rig) {
		r.says(meanFinding("high"))
		r.cli.Run("ci", "--all").WantExit(0)
		r.says()
		r.branch("elsewhere", perPage("21"))
		r.gate(0)
		r.wantReport("n may be zero: open")

		r.branch("fix", harness.Files{meanPath: strings.Replace(mean, "\treturn", "\tn = max(n, 1)\n\treturn", 1)})
		r.model.Handle("", harness.SayOfAll("fixed", meanPath, 4))
		r.gate(0)
		r.wantReport("n may be zero: fixed")
		r.checkOut("main")
		r.wantReport("n may be zero: open")
		r.repo.Git("merge", "-q", "fix")
		r.wantReport("n may be zero: fixed")

		r.branch("undo", harness.Files{meanPath: mean})
		r.says(meanFinding("high"))
		r.gate(9)
		r.gate(9)
	})
}
