package verdict_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func TestCodeThatOnlyMovesIsReadAgain(t *testing.T) {
	const open, guard, wipe = "app.get('/', () => {\n});\n\n", "app.use(() => {\n  logIn();\n});\n\n", "app.post('/wipe', () => {\n  wipe();\n});\n\n"
	pay := func(first, second string) string {
		return "function pay(u) {\n  /*\n  log(u);\n" + first + "  checkAuth(u);\n" + second + "  send(u);\n}\n"
	}
	for name, test := range map[string]struct{ path, base, first, second string }{
		"a route, above its guard": {"s.js", open + guard, open + guard + wipe, open + wipe + guard},
		"the end of a comment":     {"p.js", strings.Replace(pay("", ""), "  /*\n", "", 1), pay("  */\n", ""), pay("", "  */\n")},
		"a statement, into Up":     {"m.sql", "", "-- +goose Up\nSELECT 1;\n-- +goose Down\nDROP TABLE t;\n", "-- +goose Up\nSELECT 1;\nDROP TABLE t;\n-- +goose Down\n"},
	} {
		t.Run(name, func(t *testing.T) {
			r := onFiles(t, harness.Files{test.path: test.base})
			r.branch("pr", harness.Files{test.path: test.first})
			r.gate(0)
			r.repo.Commit("Move", harness.Files{test.path: test.second})
			want(r, "calls", r.gate(0).Calls, 1)
		})
	}
}

func TestRenamingItsNamesEndsNoFinding(t *testing.T) {
	r := onFiles(t, shop())
	id := r.blocked()
	r.model.Handle("", harness.SayOfAll("holds", meanPath, 4))
	r.repo.Commit("Rename", harness.Files{meanPath: "package stats\n\nfunc Average(total, count int) int {\n\treturn total / count\n}\n"})
	r.gate(9)
	r.gate(9)
	want(r, "its id", r.report()[0].ID, id)
}

func TestTwoReportsAreNeverOneEarlierFinding(t *testing.T) {
	r := onFiles(t, shop())
	r.blocked()
	function := func(name, by string) string {
		return fmt.Sprintf("\nfunc %s(sum, n int) int {\n\treturn sum / %s\n}\n", name, by)
	}
	r.repo.Commit("Add two", harness.Files{meanPath: "package stats\n" + function("Mean", "max(n, 1)") + function("A", "(n - 1)") + function("B", "(n - 2)")})
	r.says(harness.NewFinding("high", "n may be zero", meanPath, 8), harness.NewFinding("high", "n may be zero", meanPath, 12))
	want(r, "findings", len(harness.JSON[struct{ Items []item }](r.cli.Run("report", "--json", "--run", r.gate(9).Run)).Items), 2)
}

func TestARefutationEndsWithTheGuardThatItSaw(t *testing.T) {
	files := shop()
	files[callerPath] = caller
	r := onFiles(t, files)
	r.branch("pr", harness.Files{meanPath: mean})
	finding := meanFinding("high")
	finding.Evidence = append(finding.Evidence, harness.Evidence{Path: callerPath, StartLine: 5, EndLine: 5})
	r.model.Handle("", func(call harness.Call) harness.Reply {
		if !call.IsVerification() {
			return harness.ReviewReply(finding)
		}
		outcome := map[bool]string{true: "refuted", false: "confirmed"}[strings.Contains(call.Prompt, "if n == 0")]
		return harness.JSONReply(map[string]string{"outcome": outcome, "reason": "I read the caller."})
	})
	r.gate(0, "--verify")
	r.onMain(harness.Files{callerPath: careless})
	r.repo.Git("rebase", "-q", "main")
	r.gate(9, "--verify")
}

func TestSilenceEndsNoFindingOfUncommittedWork(t *testing.T) {
	r := onFiles(t, shop())
	r.branch("pr", harness.Files{meanPath: mean})
	r.repo.Write(harness.Files{"scratch.py": "x = 1\n"})
	r.says(meanFinding("high"))
	r.gate(9, "--include-dirty")
	r.says()
	r.repo.Write(harness.Files{"scratch.py": "x = 2\n"})
	r.gate(9, "--include-dirty")
	r.gate(9)
}

func TestARevertToCodeThatWasReadAsksAboutWhatIsOpen(t *testing.T) {
	r := onFiles(t, shop())
	r.branch("pr", harness.Files{meanPath: mean, callerPath: caller})
	r.gate(0)
	r.repo.Commit("Drop the guard", harness.Files{callerPath: careless})
	r.says(meanFinding("high"))
	r.gate(9)
	r.repo.Git("revert", "--no-edit", "HEAD")
	r.model.Handle("", harness.SayOfAll("fixed", callerPath, 6))
	r.gate(0)
	want(r, "calls of a rerun", r.gate(0).Calls, 0)
}

func TestAListOfDependenciesCanHoldAFix(t *testing.T) {
	r := onFiles(t, shop())
	r.blocked()
	r.repo.Commit("Require it", harness.Files{"requirements/base.txt": "safediv==1.0\n"})
	r.model.Handle("", harness.SayOfAll("fixed", "requirements/base.txt", 1))
	r.gate(0)
}

func TestAFindingOnAMissingFileIsPlacedOnceThatIsAdded(t *testing.T) {
	r := onFiles(t, shop())
	r.branch("pr", harness.Files{meanPath: mean})
	r.says(harness.NewFinding("high", "The settings are missing", "conf/app.json", 1))
	r.gate(10)
	r.repo.Commit("Add them", harness.Files{"conf/app.json": "{}\n"})
	r.says()
	r.gate(0)
}

func TestTheReportListsWhatBlocks(t *testing.T) {
	r := onFiles(t, shop())
	r.blocked()
	r.model.Handle("", harness.SayOfAll("holds", meanPath, 4))
	r.repo.Commit("Reword", harness.Files{meanPath: strings.Replace(mean, "sum / n", "(sum) / n", 1)})
	r.gate(9)
	r.wantReport("n may be zero: open")
	r.repo.Git("revert", "--no-edit", "HEAD")
	r.gate(9)
	r.wantReport("n may be zero: open")
}

func TestATriageDuringARoundDoesNotCoverWhatThatFindsGraverOnEditedCode(t *testing.T) {
	r := onFiles(t, shop())
	id := r.blocked()
	r.repo.Commit("Make it worse", harness.Files{meanPath: strings.Replace(mean, "sum / n", "sum / (n - 1)", 1)})
	graver := meanFinding("critical")
	graver.SameAs = id
	r.says(graver)
	held := r.model.Hold()
	round := r.cli.Start(gateArgs...)
	held.WaitFor(1)
	r.triage(id, "false-positive")
	held.Release()
	round.Wait().WantExit(9)
	r.gate(9)
	r.triage(id, "false-positive")
	r.gate(0)
}
