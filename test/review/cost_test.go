package review_test

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func TestOnlyAnEditedFeatureIsDue(t *testing.T) {
	w := newWorld(t, harness.Files{
		"go.mod": "module m\n", "a/a.go": goFile("a", "func A() {}"), "b/b.go": goFile("b", `import "m/a"`, "func B() { a.A() }"),
	})
	want(w, "calls", w.ci(0, "--all").Calls, 3)
	want(w, "reviewed again", w.ci(0, "--all").Reviewed, 0)
	w.repo.Write(harness.Files{"a/a.go": goFile("a", "func A() { println() }")})
	run := w.ci(0, "--all")
	want(w, "reviewed after an edit", run.Reviewed, 1)
	want(w, "complete", run.Coverage.Complete, true)
	want(w, "calls with --fresh", w.ci(0, "--all", "--fresh").Calls, 3)
}

func TestASecondPushPaysOnlyForWhatItTouched(t *testing.T) {
	w := newWorld(t, twoPackages())
	w.branch("pr", harness.Files{"a/a.go": goFile("a", bug("high", "in a")), "b/b.go": goFile("b", "func B2() {}")})
	first := w.ci(0, "--since", "main", "--whole-features")
	want(w, "calls", first.Calls, 2)
	want(w, "tokens are counted", first.InputTokens > 0, true)

	again := w.ci(0, "--since", "main", "--whole-features")
	want(w, "calls for the same commit", [2]int{again.Calls, again.Reused}, [2]int{0, 2})

	w.repo.Commit("second push", harness.Files{"b/b.go": goFile("b", bug("low", "in b"))})
	plan := harness.JSON[struct{ Calls, Answered, EstimatedTokens int }](w.cli.Run("ci", "--since", "main", "--whole-features", "--dry-run", "--json").WantExit(0))
	want(w, "planned calls and answers", [2]int{plan.Calls, plan.Answered}, [2]int{1, 1})
	want(w, "tokens are estimated", plan.EstimatedTokens > 0, true)
	second := w.ci(0, "--since", "main", "--whole-features")
	w.model.WantCount(3)
	want(w, "the new call reads b", w.model.Calls()[2].Reads("b/b.go"), true)
	w.wantTitles(w.report("--run", second.Run), "in a", "in b")
}

func TestAnotherModelOrGuidanceIsAnotherQuestion(t *testing.T) {
	w := newWorld(t, twoPackages())
	w.branch("pr", harness.Files{"a/a.go": goFile("a", "func A2() {}")})
	w.ci(0, "--since", "main")
	want(w, "calls for another model", w.ci(0, "--since", "main", "--model", "other").Calls, 1)
	w.cli = w.cli.WithStdin("Mind the rounding.")
	want(w, "calls with guidance", w.ci(0, "--since", "main", "--prompt-file", "-").Calls, 1)
}

func TestAnAgentsAnswerHoldsOnlyForItsTreeAndDescendants(t *testing.T) {
	w := newWorld(t, twoPackages())
	w.cli = harness.NewCLI(t, w.repo.Dir, w.model.CommandEnv()...)
	change := harness.Files{"a/a.go": goFile("a", "func A2() {}")}
	w.branch("one", change)
	want(w, "calls", w.ci(0, "--since", "main").Calls, 1)
	w.repo.Git("commit", "-q", "--amend", "-m", "reworded")
	want(w, "calls for the same tree", w.ci(0, "--since", "main").Calls, 0)

	w.repo.Git("switch", "-q", "main")
	w.repo.Commit("main moves", harness.Files{"b/b.go": goFile("b", "func B2() {}")})
	w.branch("two", change)
	want(w, "calls on an unrelated tree", w.ci(0, "--since", "main").Calls, 1)
	w.repo.Commit("more", harness.Files{"package-lock.json": "{}\n"})
	want(w, "answers reused on a descendant", w.ci(0, "--since", "main").Reused, 1)
	w.repo.Git("switch", "-q", "one")
	want(w, "calls back on the first tree", w.ci(0, "--since", "main").Calls, 0)
}

func TestABudgetGoesToTheRiskiestFeatureFirst(t *testing.T) {
	files := harness.Packages(6)
	files["zauth/login.go"] = goFile("zauth", `import ("net/http"; "os/exec"; "database/sql")`,
		`func Login(w http.ResponseWriter, r *http.Request, db *sql.DB) { exec.Command(r.FormValue("password")).Run() }`)
	w := newWorld(t, files)
	run := w.ci(0, "--all", "--max-calls", "1", "--jobs", "8")
	w.model.WantCount(1)
	want(w, "the call reads the risky file", w.model.Calls()[0].Reads("zauth/login.go"), true)
	want(w, "verdict", run.Verdict, "warn")
	want(w, "remaining", run.Remaining, 6)

	want(w, "calls within one token", w.ci(0, "--all", "--max-tokens", "1").Calls, 0)
	want(w, "calls of the next run", w.ci(0, "--all").Calls, 6)
}

func TestADeadlineEndsTheRunAsIncomplete(t *testing.T) {
	w := newWorld(t, twoPackages())
	gate := w.model.Hold()
	w.cli = w.cli.WithEnv("CLAWPATCH_DEADLINE_MS=300")
	run := w.ci(10, "--all", "--fail-on", "high")
	want(w, "gaps", len(run.Coverage.Gaps), 2)
	w.cli.Run("report", "--run", run.Run).WantStdout("deadline")
	w.cli.Run("locks").WantStdout("no locks")

	gate.Release()
	want(w, "verdict", w.ci(0, "--all", "--deadline", "10m").Verdict, "pass")
}

func TestARepeatedRunReadsItsFeaturesAndWritesNone(t *testing.T) {
	w := newWorld(t, harness.Files{"a/a.go": goFile("a")})
	w.branch("change", harness.Files{"a/a.go": goFile("a", bug("high", "New"))})
	first := w.ci(9, "--since", "main", "--fail-on", "high")
	before := harness.ReadTree(w, w.repo.StateDir(), "features", "findings")
	again := w.ci(9, "--since", "main", "--fail-on", "high")
	want(w, "reviewed, findings, calls, reused", [...]int{again.Reviewed, again.Findings, again.Calls, again.Reused}, [...]int{1, 1, 0, first.Calls})
	want(w, "records as they were", maps.Equal(before, harness.ReadTree(w, w.repo.StateDir(), "features", "findings")), true)

	// What the answer says and the state lacks is still committed.
	harness.Must(t, os.RemoveAll(filepath.Join(w.repo.StateDir(), "findings")))
	want(w, "calls", w.ci(9, "--since", "main", "--fail-on", "high").Calls, 0)
	w.wantTitles(w.report(), "New")
}
