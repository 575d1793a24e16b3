package verdict_test

import (
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func overflow(line int) harness.Finding {
	finding := harness.NewFinding("high", "The total overflows", pagesPath, line)
	finding.Reasoning = "Large inputs wrap around."
	return finding
}

// withDivisionOnMain leaves a high finding on the line of pages that divides, and returns its id.
func (r *rig) withDivisionOnMain() string {
	r.says(division("high"))
	r.cli.Run("ci", "--all").WantExit(0)
	return r.report()[0].ID
}

func TestANewDefectDoesNotInheritTheExcuseOfItsNeighbour(t *testing.T) {
	secondDivision := harness.Files{pagesPath: strings.Replace(pages, "\treturn", "\ttotal /= config.PerPage - 20\n\treturn", 1)}
	for name, test := range map[string]struct {
		change  harness.Files
		finding harness.Finding
		triage  string
		exit    int
	}{
		"the same words on an added line beside it":       {secondDivision, division("high"), "", 9},
		"the same, where the old one was dismissed":       {secondDivision, division("high"), "wont-fix", 9},
		"another defect on its line":                      {perPage("21"), overflow(6), "", 9},
		"the old one in the same words":                   {perPage("21"), division("high"), "", 0},
		"the old one in other words, and called old":      {perPage("21"), old(overflow(6)), "", 0},
		"the old one in other words, which was dismissed": {perPage("21"), overflow(6), "wont-fix", 9},
	} {
		t.Run(name, func(t *testing.T) {
			r := onFiles(t, shop())
			if id := r.withDivisionOnMain(); test.triage != "" {
				r.triage(id, test.triage)
			}
			r.branch("pr", test.change)
			r.says(test.finding)
			r.gate(test.exit)
			r.gate(test.exit)
		})
	}
}

func TestADismissalOnOneBranchDoesNotHideAnotherDefectOnAnother(t *testing.T) {
	r := onFiles(t, shop())
	r.branch("a", perPage("0"))
	r.says(division("high"))
	r.gate(9)
	r.triage(r.report()[0].ID, "false-positive")
	r.branch("b", perPage("1"))
	r.says(overflow(6))
	r.gate(9)
}

func TestADismissalOutsideAChangeJudgesTheReportAndNotTheCheckout(t *testing.T) {
	r := onFiles(t, shop())
	args := []string{"ci", "--fail-on", "high", "--all"}
	r.branch("pr", harness.Files{meanPath: mean, "stats/guard.go": "package stats\n\nconst checked = true\n"})
	r.says(meanFinding("low"))
	r.cli.Run(args...).WantExit(0)
	r.repo.Commit("Drop the guard", harness.Files{"stats/guard.go": "package stats\n"})
	r.triage(r.report()[0].ID, "false-positive")
	r.says(meanFinding("critical"))
	r.cli.Run(args...).WantExit(9)
}

func TestAFindingAboutADeletedFileIsListedWithItsChange(t *testing.T) {
	r := onFiles(t, shop())
	r.repo.Git("rm", "-q", guardPath)
	r.branch("pr", nil)
	r.says(harness.NewFinding("high", "The guard is gone", guardPath, 4))
	r.gate(9)
	r.wantReport("The guard is gone: open")
	r.checkOut("main")
	r.wantReport()
}

func TestARenameToASecretsNameIsShownWithoutItsLines(t *testing.T) {
	r := onFiles(t, shop())
	r.repo.Git("mv", guardPath, "guard/secrets.yaml")
	r.branch("pr", nil)
	r.gate(0)
	r.wantInPrompt("renamed from " + guardPath)
	want(r, "its lines are sent", strings.Contains(r.lastCall().Prompt, "n == 0"), false)
}

func TestAWholeTreeRunThatReadOtherFilesOnTheBranchDoesNotExcuseIt(t *testing.T) {
	for _, reviewer := range []string{"agent", "model with look-ups"} {
		t.Run(reviewer, func(t *testing.T) {
			r := onFiles(t, shop())
			r.branch("pr", perPage("0"))
			if reviewer == "agent" {
				r.useAgent()
			}
			r.model.Handle("", func(call harness.Call) harness.Reply {
				switch {
				case !strings.Contains(call.Prompt, "| \treturn total / config.PerPage") && !strings.Contains(call.Prompt, "+| const PerPage"):
					return harness.ReviewReply()
				case call.MayLookUp() && len(call.Results) == 0:
					return harness.ToolReply(harness.ReadLines(configPath))
				}
				return harness.ReviewReply(division("high"))
			})
			r.cli.Run("ci", "--all", "--lookups", "1", "--fail-on", "high").WantExit(9)
			r.gate(9)
		})
	}
}
