package verdict_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

func TestAChangeAnswersForWhatItCausesOnAnyLine(t *testing.T) {
	files := shop()
	files["package.json"], files["package-lock.json"] = `{"version": "1.0.0"}`+"\n", "{\n  \"version\": \"1.0.0\"\n}\n"
	files["db/001_users.sql"], files["run.sh"] = "CREATE TABLE users (id int);\n", "#!/bin/sh\nexec app\n"
	for name, test := range map[string]struct {
		change  func(*rig)
		finding harness.Finding
	}{
		"a caller in another package": {
			func(r *rig) {
				r.repo.Write(harness.Files{configPath: "package config\n\nfunc PerPage() int { return 20 }\n"})
			}, division("critical"),
		},
		"a lockfile": {
			func(r *rig) { r.repo.Write(harness.Files{"package.json": `{"version": "2.0.0"}` + "\n"}) },
			harness.NewFinding("high", "The lockfile is stale", "package-lock.json", 2),
		},
		"an unchanged line": {func(r *rig) { r.repo.Write(perPage("0")) }, division("high")},
		"a renamed file": {
			func(r *rig) { r.repo.Git("mv", "db/001_users.sql", "db/009_users.sql") }, harness.NewFinding("high", "It runs again", "db/009_users.sql", 1),
		},
		"a renamed file, by its old name": {
			func(r *rig) { r.repo.Git("mv", "db/001_users.sql", "db/009_users.sql") }, harness.NewFinding("high", "It runs again", "db/001_users.sql", 1),
		},
		"a mode": {func(r *rig) { harness.Must(r, os.Chmod(r.repo.Path("run.sh"), 0o644)) }, harness.NewFinding("high", "It cannot run", "run.sh", 1)},
		"a link, which no feature owns": {
			func(r *rig) { harness.Must(r, os.Symlink("/etc/hosts", r.repo.Path("hosts"))) }, harness.NewFinding("high", "It leads out", "hosts", 0),
		},
		"a line that is not there": {func(r *rig) { r.repo.Write(perPage("0")) }, harness.NewFinding("high", "Somewhere", pagesPath, 999)},
		"a path with no folder":    {func(r *rig) { r.repo.Write(perPage("0")) }, harness.NewFinding("high", "Vague", "guard.go", 4)},
		"an added line called old": {func(r *rig) { r.repo.Write(perPage("0")) }, old(harness.NewFinding("high", "Zero", configPath, 3))},
	} {
		t.Run(name, func(t *testing.T) {
			onBothBackEnds(t, files, func(r *rig) {
				harness.Must(r, os.Chmod(r.repo.Path("run.sh"), 0o755))
				r.repo.Commit("Make it run", nil)
				test.change(r)
				r.branch("pr", nil)
				r.says(test.finding)
				want(r, "dropped", r.gate(9).Dropped, 0)
				want(r, "calls of a second run", r.gate(9).Calls, 0)
			})
		})
	}
}

func old(finding harness.Finding) harness.Finding {
	finding.Preexisting = true
	return finding
}

func TestAFindingIsExistingOnlyByTheBaseOrTheReviewersWord(t *testing.T) {
	onBothBackEnds(t, shop(), func(r *rig) {
		r.branch("said", perPage("21"))
		r.says(old(division("critical")))
		want(r, "verdict", r.gate(0).Verdict, "warn")

		// What one reviewer called old is not thereby known at the base.
		r.branch("unsaid", perPage("22"))
		r.says(division("high"))
		r.gate(9)

		r.checkOut("main")
		r.cli.Run("ci", "--all").WantExit(0)
		r.checkOut("unsaid")
		run := r.gate(0)
		want(r, "existing", r.report("--run", run.Run)[0].Existing, true)

		r.branch("graver", perPage("0"))
		r.says(division("critical"))
		r.gate(9)
		r.gate(9)
		r.checkOut("main")
		want(r, "severity on main", r.report()[0].Severity, "high")
	})
}

func TestAWholeTreeRunOnTheBranchDoesNotExcuseIt(t *testing.T) {
	onBothBackEnds(t, shop(), func(r *rig) {
		r.branch("pr", harness.Files{pagesPath: pages + "\nvar perPage = 0\n"})
		r.says(division("high"))
		r.cli.Run("ci", "--all", "--fail-on", "high").WantExit(9)
		r.gate(9)
	})
}

func TestAnOddSeverityGates(t *testing.T) {
	for _, severity := range []string{"blocker", "P0", ""} {
		t.Run(severity, func(t *testing.T) {
			onBothBackEnds(t, shop(), func(r *rig) {
				r.branch("pr", perPage("0"))
				r.says(harness.NewFinding("low", "A name", configPath, 3), division(severity))
				r.gate(9)
			})
		})
	}
}

func TestTheCapCutsNoFindingThatGates(t *testing.T) {
	for name, scope := range map[string][]string{"change": {"--since", "main"}, "whole tree": {"--all"}} {
		t.Run(name, func(t *testing.T) {
			onBothBackEnds(t, shop(), func(r *rig) {
				code := "package many\n"
				for i := range 12 {
					code += fmt.Sprintf("\nfunc F%d() {} // BUG(high): number %d\n\nfunc G%[1]d() {} // BUG(medium): lesser %[1]d\n", i, i)
				}
				r.branch("pr", harness.Files{"many/many.go": code})
				ci := func(exit int, failOn string) summary {
					return harness.JSON[summary](r.cli.Run(append([]string{"ci", "--json", "--fail-on", failOn}, scope...)...).WantExit(exit))
				}
				want(r, "findings that were cut", len(ci(9, "high").Coverage.Dropped), 12)
				listed := r.report()
				for _, finding := range listed[:10] {
					r.triage(finding.ID, "fixed")
				}
				ci(9, "high")
				r.triage(listed[10].ID, "fixed")
				r.triage(listed[11].ID, "fixed")
				want(r, "calls for a lower threshold", ci(9, "medium").Calls, 0)
			})
		})
	}
}

func TestWhatCannotBeKeptIsNeverAPass(t *testing.T) {
	for name, scope := range map[string][]string{"change": {"--since", "main"}, "whole tree": {"--all"}} {
		t.Run(name, func(t *testing.T) {
			r := onFiles(t, shop())
			r.branch("pr", perPage("0"))
			r.says(harness.NewFinding("high", "In a phantom", "nowhere.go", 1))
			ci := func(exit int, args ...string) *harness.Result {
				return r.cli.Run(append(append([]string{"ci"}, scope...), args...)...).WantExit(exit)
			}
			ci(10, "--fail-on", "high").WantStderr("could not be kept", "nowhere.go", "--fresh")
			run := harness.JSON[summary](ci(10, "--json", "--fail-on", "high"))
			want(r, "calls of the second run", run.Calls, 0)
			for _, format := range []string{"markdown", "json", "sarif", "html"} {
				r.cli.Run("report", "--run", run.Run, "--format", format).WantExit(0).WantStdout("In a phantom")
			}
			for _, record := range harness.Records[state.Run](t, r.stateDir, "runs") {
				want(r, "the drop in the run's record", record.Coverage.Dropped[0].Title, "In a phantom")
			}
			ci(0, "--fail-on", "critical")
			r.says()
			ci(0, "--fail-on", "high", "--fresh")
			ci(0, "--fail-on", "high")
		})
	}
}

func TestOneBranchsFindingStaysOffAnother(t *testing.T) {
	onBothBackEnds(t, shop(), func(r *rig) {
		r.model.Handle("", func(call harness.Call) harness.Reply {
			if strings.Contains(call.Prompt, "+| const PerPage = 0") {
				return harness.ReviewReply(division("high"))
			}
			return harness.ReviewReply()
		})
		r.branch("b", perPage("50"))
		r.gate(0)
		r.branch("a", perPage("0"))
		r.gate(9)
		r.wantReport("Division by zero: open")
		r.checkOut("b")
		want(r, "verdict", r.gate(0).Verdict, "pass")
		r.wantReport()
		r.checkOut("main")
		r.cli.Run("ci", "--all", "--fail-on", "high").WantExit(0)

		r.repo.Git("merge", "-q", "--squash", "a")
		r.repo.Commit("Squash a", harness.Files{"README.md": "Pages.\n"})
		r.wantReport("Division by zero: open")
		r.cli.Run("ci", "--all", "--fail-on", "high").WantExit(9)
		r.repo.Commit("Revert a", perPage("20"))
		r.wantReport()
		r.branch("again", perPage("0"))
		r.gate(9)
	})
}

func TestADamagedAnswerIsNamedAndAskedAgain(t *testing.T) {
	for _, damage := range [][2]string{{`"findings"`, `"findingz"`}, {`"high"`, `"hugh"`}, {`"startLine":6`, `"startLine":7`}, {`"checksum"`, `"checksun"`}} {
		t.Run(damage[1], func(t *testing.T) {
			r := onFiles(t, shop())
			r.branch("pr", perPage("0"))
			r.says(division("high"))
			// With no name the change has no record, so every review rests on the stored answer.
			r.checkOut("--detach")
			r.gate(9)
			for name, stored := range harness.ReadTree(t, r.stateDir, "answers") {
				harness.WriteFiles(t, r.stateDir, harness.Files{name: strings.Replace(stored, damage[0], damage[1], 1)})
				r.cli.Run(gateArgs...).WantExit(9).WantStderr(filepath.Base(name), "asked again")
			}
			r.gate(9)
			r.model.WantCount(2)
		})
	}
}
