package review_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

// reportOn has the model report title on each line that holds code.
func (w *world) reportOn(code, title string) {
	w.model.Handle("", func(call harness.Call) harness.Reply {
		var findings []harness.Finding
		for _, line := range call.Lines() {
			if strings.Contains(line.Text, code) {
				findings = append(findings, harness.NewFinding("high", title, line.Path, line.Number))
			}
		}
		return harness.ReviewReply(findings...)
	})
}

func TestAFalsePositiveSurvivesAShiftARenameAndNewWords(t *testing.T) {
	const code = "func Divide(a, b int) int { return a / b }"
	w := newWorld(t, harness.Files{"a/a.go": goFile("a", code)})
	w.reportOn(code, "Division by zero")
	w.ci(0, "--all")
	id := w.report()[0].ID
	w.cli.Run("triage", "--finding", id, "--status", "false-positive").WantExit(0)

	w.repo.Git("mv", "a", "moved")
	w.repo.Git("mv", "moved/a.go", "moved/math.go")
	w.repo.Commit("move", harness.Files{"moved/math.go": goFile("a", append(filler(3), code)...)})
	w.reportOn(code, "Panics when the divisor is 0")
	want(w, "verdict", w.ci(0, "--all", "--fail-on", "low").Verdict, "pass")

	records := harness.Records[state.Finding](t, w.repo.StateDir(), "findings")
	want(w, "records", len(records), 1)
	want(w, "id", records[0].ID, id)
	want(w, "status", records[0].Status, state.FindingFalsePositive)
	want(w, "place", fmt.Sprint(records[0].Evidence[0].Path, ":", records[0].Evidence[0].StartLine), "moved/math.go:9")
}

func TestFixedHoldsOnlyForTheContentItWasJudgedOn(t *testing.T) {
	w := newWorld(t, harness.Files{"a/a.go": goFile("a", bug("high", "lingers"))})
	w.ci(0, "--all")
	w.cli.Run("triage", "--finding", w.report()[0].ID, "--status", "fixed").WantExit(0)
	w.ci(0, "--all", "--fresh", "--fail-on", "high")
	w.repo.Write(harness.Files{"a/a.go": goFile("a", bug("high", "lingers"), "func Other() {}")})
	w.ci(9, "--all", "--fail-on", "high")
}

func TestAFileThatIsContextToManyGivesOneFinding(t *testing.T) {
	files := harness.Files{"go.mod": "module m\n", "lib/lib.go": goFile("lib", "func Buggy() {}")}
	for i := range 7 {
		files[fmt.Sprintf("u%d/u.go", i)] = goFile("u", `import "m/lib"`, "func Use() { lib.Buggy() }")
	}
	w := newWorld(t, files)
	w.model.Handle("", func(call harness.Call) harness.Reply {
		return harness.ReviewReply(harness.NewFinding("high", fmt.Sprint("wording ", call.Number), "lib/lib.go", 3))
	})
	run := w.ci(0, "--all")
	want(w, "findings", len(w.report()), 1)
	want(w, "dropped", run.Dropped, 0)
}

func TestTwoFindingsOnOneLineStayTwo(t *testing.T) {
	w := newWorld(t, harness.Files{"a/a.go": goFile("a", "func Q(s string) { db.Exec(s + x) }")})
	w.model.Handle("", func(harness.Call) harness.Reply {
		return harness.ReviewReply(
			harness.NewFinding("high", "SQL injection through s", "a/a.go", 3), harness.NewFinding("high", "The error is ignored", "a/a.go", 3))
	})
	w.ci(0, "--all")
	w.ci(0, "--all", "--fresh")
	w.wantTitles(w.report("--all"), "SQL injection through s", "The error is ignored")
}

func TestBranchesThatShareStateSeeOnlyTheirOwnFindings(t *testing.T) {
	w := newWorld(t, twoPackages())
	w.branch("one", harness.Files{"a/a.go": goFile("a", bug("high", "on one"))})
	w.wantTitles(w.report("--run", w.ci(0, "--since", "main").Run), "on one")
	w.branch("two", harness.Files{"a/a.go": goFile("a", bug("low", "on two"))})
	w.wantTitles(w.report("--run", w.ci(0, "--since", "main").Run), "on two")
	w.repo.Git("switch", "-q", "one")
	w.wantTitles(w.report(), "on one")

	// Without the cited code a finding is gone from the report and from next, though not from the state.
	w.repo.Commit("delete it", harness.Files{"a/a.go": goFile("a")})
	w.wantTitles(w.report())
	w.cli.Run("next", "--json").WantStdout(`"finding": null`)
	w.wantTitles(w.report("--all"), "on one", "on two")
}

func TestTheWorstAreKeptAndEveryDropIsCounted(t *testing.T) {
	w := newWorld(t, harness.Files{"a/a.go": goFile("a", filler(12)...)})
	w.model.Handle("", func(harness.Call) harness.Reply {
		var findings []harness.Finding
		for i := range 10 {
			findings = append(findings, harness.NewFinding("low", fmt.Sprint("minor ", i), "a/a.go", 3+2*i))
		}
		misplaced := harness.NewFinding("critical", "the worst", "a/a.go", 900)
		misplaced.Evidence[0].Quote = new("func filler11() int")
		return harness.ReviewReply(append(findings, harness.NewFinding("high", "invented", "a/none.go", 1), misplaced)...)
	})
	for range 2 {
		run := w.ci(0, "--feature", featureOf(w, "a/a.go"))
		want(w, "kept and dropped", [2]int{run.Findings, run.Dropped}, [2]int{10, 2})
	}
	first := w.report()[0]
	want(w, "first finding", first.Title, "the worst")
	want(w, "its line", first.Evidence[0].StartLine, 25)
}

func featureOf(w *world, path string) string {
	return harness.JSON[struct{ Feature string }](w.cli.Run("map", "--explain", path, "--json").WantExit(0)).Feature
}

func TestOldFindingsCannotCrowdOutANewOne(t *testing.T) {
	var old []string
	for i := range 11 {
		old = append(old, bug("critical", fmt.Sprint("old ", i)))
	}
	w := newWorld(t, harness.Files{"a/a.go": goFile("a", old...)})
	w.branch("pr", harness.Files{"a/a.go": goFile("a", append(old, bug("high", "new"))...)})
	w.ci(9, "--since", "main", "--fail-on", "high")
}
