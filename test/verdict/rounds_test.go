package verdict_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

const (
	readme     = "README.md"
	otherPath  = "stats/ratio.go"
	ratio      = "package stats\n\nfunc Ratio(a, b int) int {\n\treturn a / b\n}\n"
	callerPath = "report/report.go"
	// caller checks n on its lines 6 to 8, and careless does not.
	caller   = "package report\n\nimport \"m/stats\"\n\nfunc Line(sum, n int) int {\n\tif n == 0 {\n\t\treturn 0\n\t}\n\treturn stats.Mean(sum, n)\n}\n"
	careless = "package report\n\nimport \"m/stats\"\n\nfunc Line(sum, n int) int {\n\treturn stats.Mean(sum, n)\n}\n"
)

var guardedMean = strings.Replace(mean, "\treturn", "\tn = max(n, 1)\n\treturn", 1)

// blocked opens a pull request with a high finding on line 4 of mean, and returns its id.
func (r *rig) blocked(more ...harness.Files) string {
	files := harness.Files{meanPath: mean}
	for _, others := range more {
		maps.Copy(files, others)
	}
	r.branch("pr", files)
	r.says(meanFinding("high"))
	r.gate(9)
	return r.report()[0].ID
}

// onMain commits to main and returns to the pull request.
func (r *rig) onMain(files harness.Files) {
	r.checkOut("main")
	r.repo.Commit("Main moves", files)
	r.checkOut("pr")
}

// idlePushes change no code of the pull request. Each says how many calls it may cost.
var idlePushes = map[string]struct {
	push  func(*rig)
	calls int
}{
	"a typo":    {func(r *rig) { r.repo.Commit("Typo", harness.Files{readme: "A shop.\n"}) }, 1},
	"a comment": {func(r *rig) { r.repo.Commit("Say", harness.Files{meanPath: mean + "\n// More is to come.\n"}) }, 1},
	"a rebase":  {func(r *rig) { r.onMain(perPage("25")); r.repo.Git("rebase", "-q", "main") }, 0},
	"a merge":   {func(r *rig) { r.onMain(perPage("25")); r.repo.Git("merge", "-q", "--no-edit", "main") }, 0},
	"a message": {func(r *rig) { r.repo.Git("commit", "-q", "--amend", "-m", "Other words") }, 0},
}

func TestAPushWithNoNewCodeMovesNoVerdict(t *testing.T) {
	for name, idle := range idlePushes {
		for mood, says := range map[string][]harness.Finding{"omits it": nil, "says medium": {meanFinding("medium")}, "calls it old": {old(meanFinding("high"))}} {
			t.Run(name+", and the model "+mood, func(t *testing.T) {
				r := onFiles(t, shop())
				r.blocked()
				r.says(says...)
				idle.push(r)
				want(r, "calls", r.gate(9).Calls, idle.calls)
				r.wantReport("n may be zero: open")
				r.gate(9, "--fresh")
				r.gate(9, "--model", "another")
			})
		}
		t.Run(name+" after a pass", func(t *testing.T) {
			onBothBackEnds(t, shop(), func(r *rig) {
				r.branch("pr", harness.Files{meanPath: mean})
				r.gate(0)
				r.model.Handle("", func(call harness.Call) harness.Reply {
					if strings.Contains(call.Prompt, "+| \treturn sum / n") {
						return harness.ReviewReply(meanFinding("high"))
					}
					return harness.ReviewReply()
				})
				idle.push(r)
				want(r, "calls", r.gate(0).Calls, idle.calls)
			})
		})
	}
}

func TestATypoInALargeChangeCostsAFewKilobytes(t *testing.T) {
	r := onFiles(t, shop())
	files := largeChange()
	files[readme] = strings.Repeat("Some words about the shop, and more of them.\n\n", 700) + "The ned.\n"
	r.branch("pr", files)
	r.gate(0)
	want(r, "the first prompt is large", len(r.lastCall().Prompt) > 57_000, true)
	r.repo.Commit("Typo", harness.Files{readme: strings.Replace(files[readme], "ned", "end", 1)})
	run := r.gate(0)
	want(r, "calls", run.Calls, 1)
	want(r, "every line counts as read", run.Coverage.Lines.Reviewed, run.Coverage.Lines.Total)
	if prompt := r.lastCall().Prompt; len(prompt) > 4000 {
		t.Errorf("the prompt has %d bytes:\n%s", len(prompt), prompt)
	}
}

func TestFixingOneOfTwoFindingsLeavesTheOther(t *testing.T) {
	onBothBackEnds(t, shop(), func(r *rig) {
		r.branch("pr", harness.Files{meanPath: mean, otherPath: ratio})
		r.says(meanFinding("high"), harness.NewFinding("high", "b may be zero", otherPath, 4))
		r.gate(9)
		r.says()
		r.repo.Commit("Fix one", harness.Files{meanPath: strings.Replace(mean, "/ n", "/ max(n, 1)", 1)})
		want(r, "calls, of which one asks a second time", r.gate(9).Calls, 2)
		r.wantInPrompt("did not settle", "n may be zero")
		r.wantReport("n may be zero: fixed", "b may be zero: open")
		r.repo.Git("revert", "--no-edit", "HEAD")
		want(r, "calls after the revert", r.gate(9).Calls, 0)
		r.wantReport("n may be zero: open", "b may be zero: open")
	})
}

func TestAFindingWhoseLinesWereEditedCanStillHold(t *testing.T) {
	r := onFiles(t, shop())
	id := r.blocked()
	r.model.Handle("", func(call harness.Call) harness.Reply {
		if strings.Contains(call.Prompt, "did not settle") {
			return harness.SayOfAll("holds", meanPath, 4)(call)
		}
		return harness.ReviewReply()
	})
	r.repo.Commit("Reword", harness.Files{meanPath: strings.Replace(mean, "sum / n", "(sum) / n", 1)})
	want(r, "calls", r.gate(9).Calls, 2)
	want(r, "its id", r.report()[0].ID, id)
	r.says()
	want(r, "calls of a rerun", r.gate(9).Calls, 0)
	r.repo.Commit("Typo", harness.Files{readme: "A shop.\n"})
	want(r, "calls after a typo", r.gate(9).Calls, 1)
}

func TestFixedCountsOnlyWithADifferenceInCode(t *testing.T) {
	for name, test := range map[string]struct {
		push harness.Files
		path string
		line int
		exit int
	}{
		"a guard above it":         {harness.Files{meanPath: guardedMean}, meanPath, 4, 0},
		"a guard in its caller":    {harness.Files{callerPath: caller}, callerPath, 6, 0},
		"the line that it cites":   {harness.Files{meanPath: mean + "\nvar x = 1\n"}, meanPath, 4, 9},
		"a comment above it":       {harness.Files{meanPath: strings.Replace(mean, "\treturn", "\t// n is never zero.\n\treturn", 1)}, meanPath, 4, 9},
		"a comment after it":       {harness.Files{meanPath: strings.Replace(mean, "/ n", "/ n // n is never zero.", 1)}, meanPath, 4, 9},
		"the README":               {harness.Files{readme: "Never pass zero.\n"}, readme, 1, 9},
		"code that was there":      {perPage("21"), guardPath, 4, 9},
		"a file that there is not": {perPage("21"), "nowhere.go", 1, 9},
	} {
		for _, isForced := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", force-pushed: ", isForced), func(t *testing.T) {
				r := onFiles(t, shop())
				r.blocked(harness.Files{callerPath: careless})
				r.repo.Commit("Push", test.push)
				if isForced {
					r.squashAndPrune()
				}
				r.model.Handle("", harness.SayOfAll("fixed", test.path, test.line))
				r.gate(test.exit)
				want(r, "calls of a rerun", r.gate(test.exit).Calls, 0)
			})
		}
	}
}

// squashAndPrune makes one commit of the branch, and has git forget the others, as a new clone would after a force-push.
func (r *rig) squashAndPrune() {
	r.repo.Git("reset", "-q", "--soft", r.repo.Git("merge-base", "main", "HEAD"))
	r.repo.Git("commit", "-q", "--allow-empty", "-m", "Squashed")
	r.repo.Git("update-ref", "-d", "ORIG_HEAD")
	r.repo.Git("reflog", "expire", "--expire=now", "--all")
	r.repo.Git("prune")
}

func TestAFixLastsAsLongAsItIsThere(t *testing.T) {
	onBothBackEnds(t, shop(), func(r *rig) {
		r.blocked(harness.Files{callerPath: careless})
		r.repo.Commit("Guard", harness.Files{callerPath: caller})
		r.model.Handle("", harness.SayOfAll("fixed", callerPath, 6))
		r.gate(0)
		r.says()
		r.repo.Commit("More", perPage("21"))
		r.gate(0)
		r.repo.Commit("Take the guard back", harness.Files{callerPath: careless})
		r.gate(9)
		r.wantReport("n may be zero: open")
	})
}

func TestAFixThatMainMakesCounts(t *testing.T) {
	files := shop()
	files[callerPath] = careless
	r := onFiles(t, files)
	r.blocked()
	r.onMain(harness.Files{callerPath: strings.Replace(careless, "(sum, n)", "(sum, max(n, 1))", 1)})
	r.repo.Git("rebase", "-q", "main")
	r.squashAndPrune()
	r.model.Handle("", harness.SayOfAll("fixed", callerPath, 6))
	r.gate(0)
}

func TestAFindingEndsWhenItsCauseIsTakenOut(t *testing.T) {
	r := onFiles(t, shop())
	change := perPage("0")
	change[otherPath] = ratio
	r.branch("pr", change)
	finding := division("high")
	finding.Evidence = append(finding.Evidence, harness.Evidence{Path: configPath, StartLine: 3, EndLine: 3})
	r.says(finding)
	r.gate(9)
	r.says()
	r.repo.Commit("Take it out", perPage("20"))
	r.gate(0)
	r.wantInPrompt("taken back", "-| const PerPage = 0")
	r.repo.Commit("Put it back", perPage("0"))
	want(r, "calls", r.gate(9).Calls, 0)
}

func TestADismissalCoversItsFindingInAnyWordsAndNoOther(t *testing.T) {
	sameAs := func(id string, finding harness.Finding) harness.Finding {
		finding.SameAs, finding.Category = id, "security"
		return finding
	}
	for name, test := range map[string]struct {
		report func(id string) harness.Finding
		exit   int
	}{
		"graver": {func(string) harness.Finding { return meanFinding("critical") }, 0},
		"in other words": {func(id string) harness.Finding {
			return sameAs(id, harness.NewFinding("critical", "A crash", meanPath, 4))
		}, 0},
		"on another line": {func(id string) harness.Finding { return sameAs(id, harness.NewFinding("high", "A crash", meanPath, 3)) }, 0},
		"another problem": {func(string) harness.Finding { return harness.NewFinding("high", "The sum overflows", meanPath, 4) }, 9},
		"an id from no list": {func(string) harness.Finding {
			return sameAs("fnd_0123456789abcdef", harness.NewFinding("high", "A crash", meanPath, 4))
		}, 9},
	} {
		t.Run(name, func(t *testing.T) {
			onBothBackEnds(t, shop(), func(r *rig) {
				id := r.blocked()
				r.triage(id, "false-positive", "--note", "The caller checks.")
				r.says(test.report(id))
				r.repo.Commit("Unrelated", perPage("21"))
				r.gate(test.exit)
				r.wantInPrompt(id, "The caller checks.")
				r.gate(test.exit, "--fresh")
			})
		})
	}
}

func TestAnEditThatDefeatsItsReasonEndsADismissal(t *testing.T) {
	for _, merge := range []string{"", "--no-ff", "--squash"} {
		t.Run("merged: "+merge, func(t *testing.T) {
			r := onFiles(t, shop())
			r.triage(r.blocked(harness.Files{callerPath: caller}), "false-positive", "--note", "The caller checks.")
			r.repo.Commit("Unrelated", perPage("21"))
			r.model.Handle("", harness.SayOfAll("reopened", meanPath, 4))
			r.gate(0)
			if merge != "" {
				r.merge(merge)
				r.repo.Git("switch", "-q", "-c", "later")
			}
			r.repo.Commit("Drop the check", harness.Files{callerPath: careless})
			r.model.Handle("", harness.SayOfAll("reopened", callerPath, 6))
			r.gate(9)
			r.says()
			r.gate(9)
			r.repo.Commit("Put it back", harness.Files{callerPath: caller})
			r.gate(0)
		})
	}
}

// merge merges the pull request into main, and stays there.
func (r *rig) merge(how string) {
	r.checkOut("main")
	r.repo.Git("merge", "-q", "--no-commit", how, "pr")
	r.repo.Git("commit", "-q", "-m", "Merge")
}

func TestADismissalBelongsToItsChange(t *testing.T) {
	for _, isNamed := range []bool{true, false} {
		t.Run(fmt.Sprint("named: ", isNamed), func(t *testing.T) {
			onBothBackEnds(t, shop(), func(r *rig) {
				r.triage(r.blocked(), "false-positive")
				// An answer that was given beside the dismissal leaves the finding out, and must not serve another change.
				r.says()
				r.gate(0, "--fresh")
				r.says(meanFinding("high"))
				r.branch("theirs", harness.Files{meanPath: mean})
				if !isNamed {
					r.checkOut("--detach")
				}
				r.gate(9)
				r.wantReport("n may be zero: open")
				r.checkOut("pr")
				r.gate(0)
				r.wantReport("n may be zero: false-positive")
			})
		})
	}
}

func TestABugThatMainHasExcusesNoNewCallOfIt(t *testing.T) {
	files := shop()
	files[meanPath] = mean
	r := onFiles(t, files)
	r.says(meanFinding("high"))
	r.cli.Run("ci", "--all").WantExit(0)
	id := r.report()[0].ID

	r.branch("comment", harness.Files{meanPath: strings.Replace(mean, "\treturn", "\t// n is never zero.\n\treturn", 1)})
	r.model.Handle("", harness.SayOfAll("fixed", meanPath, 4))
	want(r, "the verdict on a comment", r.gate(0).Verdict, "warn")
	r.wantInPrompt(id)
	r.wantReport("n may be zero: open")

	r.branch("pr", harness.Files{callerPath: careless})
	triggered := meanFinding("high")
	triggered.SameAs, triggered.Evidence = id, append(triggered.Evidence, harness.Evidence{Path: callerPath, StartLine: 6, EndLine: 6})
	r.says(triggered)
	r.gate(9)
	r.repo.Commit("Shift it", harness.Files{callerPath: "// Package report prints.\n\n" + careless})
	r.says()
	r.gate(9)
}

func TestAFixThatHasMergedSurvivesARewording(t *testing.T) {
	for _, how := range []string{"--no-ff", "--squash"} {
		for _, isMains := range []bool{false, true} {
			t.Run(fmt.Sprint(how, ", a finding of main's: ", isMains), func(t *testing.T) {
				r := onFiles(t, shop())
				r.blocked()
				if isMains {
					r.merge("--no-ff")
					r.repo.Git("branch", "-q", "-D", "pr")
					r.repo.Git("switch", "-q", "-c", "fix")
				}
				r.repo.Commit("Guard", harness.Files{meanPath: guardedMean})
				r.model.Handle("", harness.SayOfAll("fixed", meanPath, 4))
				r.gate(0)
				r.repo.Git("branch", "-q", "-M", "pr")
				r.merge(how)
				r.repo.Commit("Reword", harness.Files{meanPath: strings.Replace(guardedMean, "max(n, 1)", "max(1, n)", 1)})
				r.wantReport("n may be zero: fixed")
				r.says()
				r.cli.Run("ci", "--all", "--fail-on", "high").WantExit(0)
				r.repo.Commit("Undo", harness.Files{meanPath: mean})
				r.wantReport("n may be zero: open")
			})
		}
	}
}

func TestAPartIsReadAgainWhenWhatItsReviewerSawHasChanged(t *testing.T) {
	const farPath, far = "far/far.go", "package far\n\nfunc One() int {\n\treturn 1\n}\n\nfunc Two() int {\n\treturn 2\n}\n"
	edit := func(from, to string) harness.Files { return harness.Files{farPath: strings.Replace(far, from, to, 1)} }
	readOne := harness.ToolCall{Name: "read_file", Arguments: `{"path":"far/far.go","start_line":3,"end_line":5}`}
	for name, test := range map[string]struct {
		isAgent bool
		lookups []harness.ToolCall
		onMain  harness.Files
		isAsked bool
	}{
		"an agent, and any code":     {true, nil, edit("return 2", "return 3"), true},
		"an agent, and a comment":    {true, nil, edit("func Two", "// Two is two.\nfunc Two"), false},
		"an agent, and prose":        {true, nil, harness.Files{readme: "A shop.\n"}, false},
		"code that was not shown":    {false, nil, edit("return 2", "return 3"), false},
		"what was looked up":         {false, []harness.ToolCall{readOne}, edit("return 1", "return 3"), true},
		"beside what was looked up":  {false, []harness.ToolCall{readOne}, edit("return 2", "return 3"), false},
		"a new line that was sought": {false, []harness.ToolCall{harness.Search("Mean(")}, edit("return 2", "return Mean(1, 0)"), true},
		"a new line that was not":    {false, []harness.ToolCall{harness.Search("Mean(")}, edit("return 2", "return 3"), false},
	} {
		t.Run(name, func(t *testing.T) {
			files := shop()
			files[farPath] = far
			r := onFiles(t, files)
			if test.isAgent {
				r.useAgent()
			}
			r.model.Handle("", harness.LookUp(test.lookups...))
			r.branch("pr", harness.Files{meanPath: mean})
			r.gate(0)
			r.onMain(test.onMain)
			r.repo.Git("rebase", "-q", "main")
			want(r, "it is read again", r.gate(0).Calls > 0, test.isAsked)
			want(r, "calls of a rerun", r.gate(0).Calls, 0)
		})
	}
}

func TestANewRuleReadsAgainOnlyItsFiles(t *testing.T) {
	r := onFiles(t, shop())
	r.branch("pr", harness.Files{meanPath: mean, "tax/tax.go": "package tax\n\nconst Rate = 19\n"})
	r.gate(0)
	r.onMain(harness.Files{"tax/REVIEW.md": "Rates are in basis points.\n"})
	r.repo.Git("rebase", "-q", "main")
	want(r, "calls", r.gate(0).Calls, 1)
	r.wantInPrompt("basis points", "+| const Rate")
	want(r, "the other file is asked about", strings.Contains(r.lastCall().Prompt, "+| func Mean"), false)
}

func TestOnlyAWholeCommittedReviewWritesTheRecord(t *testing.T) {
	for name, args := range map[string][]string{"a dirty tree": {"--include-dirty"}, "the index": {"--staged"}} {
		t.Run(name, func(t *testing.T) {
			r := onFiles(t, shop())
			r.blocked()
			r.repo.Write(harness.Files{meanPath: strings.Replace(mean, "/ n", "/ max(n, 1)", 1)})
			r.repo.Git("add", "-A")
			r.says()
			r.gate(0, args...)
			r.wantReport("n may be zero: fixed")
			r.repo.Git("reset", "-q", "--hard")
			want(r, "calls", r.gate(9).Calls, 0)
			r.wantReport("n may be zero: open")
		})
	}
	t.Run("some paths", func(t *testing.T) {
		r := onFiles(t, shop())
		r.blocked(harness.Files{"tax/tax.go": "package tax\n"})
		want(r, "calls", r.gate(0, "tax").Calls, 0)
		r.gate(9, "stats")
		r.gate(9)
	})
}

func TestWithNoNameEveryReviewIsAFirstOne(t *testing.T) {
	r := onFiles(t, shop())
	r.branch("pr", harness.Files{meanPath: mean})
	r.checkOut("--detach")
	r.says(meanFinding("high"))
	r.gate(9)
	r.gate(9, "--change", "mine")
	r.says()
	r.repo.Commit("Typo", harness.Files{readme: "A shop.\n"})
	r.gate(0)
	r.gate(9, "--change", " mine ")
	r.cli.Run("ci", "--all", "--change", "mine").WantExit(2).WantStderr("--since")
}

func TestADamagedRecordLosesNoBlocker(t *testing.T) {
	r := onFiles(t, shop())
	r.blocked()
	for name := range harness.ReadTree(t, r.stateDir, "changes") {
		harness.WriteFiles(t, r.stateDir, harness.Files{name: "{"})
	}
	r.says()
	r.cli.Run(append(gateArgs, "--fresh")...).WantExit(9).WantStderr("unreadable record")
	r.cli.Run(gateArgs...).WantExit(9).WantAbsent("unreadable")
}

func TestAFreshReviewThatIsKilledAsksEachQuestionOnce(t *testing.T) {
	onBothBackEnds(t, shop(), func(r *rig) {
		r.cli = r.cli.WithEnv("CLAWPATCH_PROMPT_BYTES=12000")
		r.branch("pr", largeChange())
		questions := r.gate(0).Calls
		gate := r.model.HoldIf(func(call harness.Call) bool { return call.Number > questions+1 })
		killed := r.cli.Start(append(slices.Clone(gateArgs), "--fresh", "--jobs", "1")...)
		gate.WaitFor(1)
		killed.Kill()
		gate.Release()
		want(r, "calls that are left", r.gate(0, "--fresh").Calls, questions-1)
		want(r, "calls of the next fresh review", r.gate(0, "--fresh").Calls, questions)
	})
}

func TestAFindingThatBlocksAnUnnamedReviewIsNotListedAsFixed(t *testing.T) {
	r := onFiles(t, shop())
	const path = "sums/sums.go"
	base := r.repo.Head()
	first := r.branch("pr", harness.Files{path: sums})
	r.says(harness.NewFinding("high", "A divides by zero", path, 4))
	r.cli.Run("review", "--commit", first, "--fail-on", "high").WantExit(9)
	head := r.repo.Commit("More", harness.Files{path: sums + "\nconst One = 1\n"})
	r.says()
	r.gate(0)
	r.says(harness.NewFinding("high", "A divides by zero", path, 4))
	r.cli.Run("review", "--range", base+".."+head, "--fresh", "--fail-on", "high").WantExit(9)
	want(r, "the open findings", len(r.report("--status", "open")), 1)
}
