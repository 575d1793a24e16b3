package review_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

var gateFlags = []string{"--since", "main", "--fail-on", "high"}

// reportRemoval has the model object to the loss of the line "check()".
func (w *world) reportRemoval(path string) {
	w.model.Handle("", func(call harness.Call) harness.Reply {
		if !strings.Contains(call.Prompt, "-| check()") {
			return harness.ReviewReply()
		}
		finding := harness.NewFinding("critical", "the check is gone", path, 0)
		finding.Evidence[0].Quote = new("check()")
		return harness.ReviewReply(finding)
	})
}

func TestARemovalAmongBlankLinesGates(t *testing.T) {
	for name, versions := range map[string][2]string{
		"replaced by a blank line": {"open()\ncheck()\nrun()\n", "open()\n\nrun()\n"},
		"at the start":             {"check()\n\nrun()\n", "\nrun()\n"},
		"at the end":               {"run()\n\ncheck()\n", "run()\n\n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, harness.Files{"a.py": versions[0]})
			w.branch("pr", harness.Files{"a.py": versions[1]})
			w.reportRemoval("a.py")
			w.ci(9, gateFlags...)
		})
	}
}

func TestAMoveIntoTheStateDirectoryIsARemoval(t *testing.T) {
	w := newWorld(t, harness.Files{"a/check.py": "check()\n"})
	harness.Must(t, os.Remove(w.repo.Path("a/check.py")))
	w.branch("pr", harness.Files{".clawpatch/check.md": "check()\n"})
	w.reportRemoval("a/check.py")
	w.ci(9, gateFlags...)
}

func TestAMovedLinkIsNoGap(t *testing.T) {
	w := newWorld(t, twoPackages())
	harness.Must(t, os.Symlink("a.go", w.repo.Path("a/link")))
	w.repo.Commit("link", nil)
	w.repo.Git("mv", "a", "c")
	w.branch("pr", nil)
	want(w, "verdict", w.ci(0, gateFlags...).Verdict, "pass")
}

func TestANameThatARecordCannotHoldIsAGap(t *testing.T) {
	w := newWorld(t, twoPackages())
	if os.WriteFile(w.repo.Path("a/caf\xe9.go"), []byte(buggyChange["a/a.go"]), 0o644) != nil {
		t.Skip("this file system takes only UTF-8 names")
	}
	w.branch("pr", nil)
	w.cli = w.cli.WithEnv("CLAWPATCH_CACHE_DIR=" + harness.TempDir(t))
	w.cli.Run(append([]string{"ci"}, gateFlags...)...)
	w.cli.Run(append([]string{"ci", "--state-dir", harness.TempDir(t)}, gateFlags...)...).WantExit(10).WantStderr("not UTF-8")
}

func TestALimitDoesNotHideWhatIsAnswered(t *testing.T) {
	w := newWorld(t, harness.Files{"a/check.py": "check()\n", "b/b.go": goFile("b")})
	harness.Must(t, os.Remove(w.repo.Path("a/check.py")))
	w.branch("pr", harness.Files{"b/b.go": goFile("b", "func B() {}")})
	w.reportRemoval("a/check.py")
	w.ci(9, gateFlags...)
	w.ci(9, append([]string{"--limit", "1"}, gateFlags...)...)
	w.model.WantCount(1)
}

// Both branches have the cited line, so both report one finding. Only the first touches it.
func TestAnotherBranchsReportDoesNotChangeThisVerdict(t *testing.T) {
	w := newWorld(t, harness.Files{"a/a.go": goFile("a", "func Old() {}", "func Far() {}"), "b/b.go": goFile("b")})
	w.model.Handle("", func(call harness.Call) harness.Reply {
		if !call.Reads("a/a.go") {
			return harness.ReviewReply()
		}
		finding := harness.NewFinding("high", "misuse", "a/a.go", 3)
		if finding.Preexisting = !strings.Contains(call.Prompt, "func Calls()"); !finding.Preexisting {
			finding.Evidence = append(finding.Evidence, harness.Evidence{Path: "a/a.go", StartLine: 7, EndLine: 7})
		}
		return harness.ReviewReply(finding)
	})
	other := w.repo.Clone()
	other.Commit("other", harness.Files{"a/a.go": goFile("a", "func Old() {}", "func Far() {}", "func Other() {}")})
	w.branch("pr", harness.Files{
		"a/a.go": goFile("a", "func Old() {}", "func Far() {}", "func Calls() { Old() }"), "b/b.go": goFile("b", "func B() {}"),
	})
	w.cli = w.cli.WithEnv("CLAWPATCH_STATE_DIR=" + harness.TempDir(t))
	plan := harness.JSON[struct{ FeatureIDs []string }](w.cli.Run("ci", "--since", "main", "--dry-run", "--json").WantExit(0))
	args := append([]string{"ci", "--jobs", "1"}, gateFlags...)
	for _, id := range slices.Sorted(slices.Values(plan.FeatureIDs)) {
		args = append(args, "--feature", id)
	}
	gate := w.model.HoldIf(func(call harness.Call) bool { return call.Reads("b/b.go") })
	process := w.cli.Start(args...)
	gate.WaitFor(1)
	w.cli.WithDir(other.Dir).Run("review", "--since", "origin/main", "--fail-on", "high").WantExit(0)
	gate.Release()
	process.Wait().WantExit(9)
}

// rateBy has the security lane and the others report one problem with these severities.
func (w *world) rateBy(security, others string) {
	w.model.Handle("review", func(call harness.Call) harness.Reply {
		if strings.Contains(call.Prompt, "Look only for security") {
			return harness.ReviewReply(harness.NewFinding(security, "an unchecked name", "a/a.go", 3))
		}
		return harness.ReviewReply(harness.NewFinding(others, "an unchecked name REFUTE", "a/a.go", 3))
	})
}

func TestALaterLaneDoesNotLowerAnothersFinding(t *testing.T) {
	w := newWorld(t, buggyChange)
	w.rateBy("critical", "low")
	w.ci(9, "--all", "--lanes", "security", "--fail-on", "high")
	w.ci(0, "--all")
	w.ci(9, "--all", "--lanes", "general,security", "--fail-on", "high")
}

func TestARefutationDoesNotCoverAWorseClaim(t *testing.T) {
	w := newWorld(t, buggyChange)
	w.rateBy("critical", "low")
	w.ci(0, "--all", "--verify", "--fail-on", "low")
	w.ci(9, "--all", "--lanes", "security", "--fail-on", "high")
}

func TestAPersonOverrulesARefutationForGood(t *testing.T) {
	w := newWorld(t, twoPackages())
	w.branch("pr", harness.Files{"a/a.go": goFile("a", bug("high", "REFUTE this"))})
	args := append([]string{"--verify"}, gateFlags...)
	w.ci(0, args...)
	w.cli.Run("triage", "--finding", w.report()[0].ID, "--status", "open").WantExit(0)
	w.ci(9, args...)
}

func TestRefutedFindingsDoNotCrowdOutARealOne(t *testing.T) {
	body := []string{bug("high", "real")}
	for i := range 3 {
		body = append(body, bug("critical", fmt.Sprintf("REFUTE number%d", i)))
	}
	w := newWorld(t, harness.Files{"a/a.go": goFile("a", body...)})
	w.configure(`{"review":{"maxFindingsPerFeature":2}}`)
	run := w.ci(9, "--all", "--verify", "--fail-on", "high")
	want(w, "calls and drops", [2]int{run.Calls, run.Dropped}, [2]int{5, 0})
	want(w, "outcome", w.report("--severity", "high")[0].Verification.Outcome, state.Confirmed)
}
