package verdict_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

func TestAChangeIsOneQuestionAndItsFeaturesStayDue(t *testing.T) {
	r := onFiles(t, shop())
	change := perPage("0")
	change[guardPath] = unguarded
	r.branch("pr", change)
	result := r.cli.Run(append(gateArgs, "--lookups", "0")...).WantExit(0).WantStderr("feature-start", "feature-done")
	run := harness.JSON[summary](result)
	r.model.WantCount(1)
	r.wantInPrompt("3+| const PerPage = 0", "-| \tif n == 0 {", "return total / config.PerPage")
	want(r, "features reviewed", run.Reviewed, 2)
	want(r, "lines covered", run.Coverage.Lines, state.Tally{Reviewed: 5, Total: 5})

	claimed := harness.Records[state.Run](t, r.stateDir, "runs")[0].ClaimedFeatureIDs
	want(r, "claimed features", len(claimed), 2)
	for _, feature := range harness.Records[state.Feature](t, r.stateDir, "features") {
		if slices.Contains(claimed, feature.ID) {
			want(r, "status", feature.Status, state.FeatureReviewed)
			want(r, "the size is in the analysis", strings.Contains(feature.AnalysisHistory[0].Summary, fmt.Sprintf("prompt=%d bytes", len(r.lastCall().Prompt))), true)
		}
	}
	harness.WantReleased(t, r.stateDir)
	all := harness.JSON[summary](r.cli.Run("ci", "--all", "--json").WantExit(0))
	want(r, "features that --all reads", all.Reviewed, all.Coverage.Features.Total)
}

func TestRewordingTheIntentAsksNothing(t *testing.T) {
	onBothBackEnds(t, shop(), func(r *rig) {
		r.repo.Git("switch", "-q", "-c", "pr")
		r.repo.Commit("Show more on a page", perPage("50"))
		r.gate(0)
		r.wantInPrompt("=== stated intent ===", "> Show more on a page")
		r.repo.Git("commit", "-q", "--amend", "-m", "Raise the page size")
		want(r, "calls", r.gate(0).Calls, 0)
	})
}

// largeChange has packages that share no names, and is too large for one prompt of 12,000 bytes.
func largeChange() harness.Files {
	files := harness.Files{}
	for p := range 8 {
		code := fmt.Sprintf("package p%d\n", p)
		for f := range 40 {
			code += fmt.Sprintf("\nfunc Work%dx%d() int { return %d + len(\"some text that takes room\") }\n", p, f, f)
		}
		files[fmt.Sprintf("p%d/p.go", p)] = code
	}
	return files
}

func TestASecondPushAsksOnlyAboutWhatItChanges(t *testing.T) {
	onBothBackEnds(t, shop(), func(r *rig) {
		r.cli = r.cli.WithEnv("CLAWPATCH_PROMPT_BYTES=12000")
		r.branch("pr", largeChange())
		groups := r.gate(0).Calls
		want(r, "several groups", groups > 2, true)
		r.repo.Commit("Again", harness.Files{"p3/p.go": r.repo.Read("p3/p.go") + "\nvar x = 1 // BUG(high): x\n"})
		second := r.gate(9)
		want(r, "calls and reused answers", [2]int{second.Calls, second.Reused}, [2]int{1, groups})
		want(r, "the lines that are asked about", strings.Count(r.lastCall().Prompt, "+| "), 2)
	})
}

func TestAChangeThatOverflowsIsHalvedOnce(t *testing.T) {
	r := onFiles(t, shop())
	r.branch("pr", largeChange())
	r.model.Handle("", func(call harness.Call) harness.Reply {
		if len(call.Prompt) > 12000 {
			return harness.Reply{Status: 400, Content: "This model's maximum context length is 3000 tokens."}
		}
		return harness.DefaultReply(call)
	})
	run := r.gate(0)
	want(r, "lines read", run.Coverage.Lines.Reviewed, 8*81)
	want(r, "calls of a second run", r.gate(0).Calls, 0)
}

func TestALimitWorksThroughAChange(t *testing.T) {
	r := onFiles(t, shop())
	change := perPage("21")
	change[guardPath] = unguarded
	r.branch("pr", change)
	want(r, "remaining", r.gate(10, "--limit", "1").Remaining, 1)
	r.gate(0, "--limit", "1")
	r.model.WantCount(2)
}

func TestALineInAFileBeyondTheSizeLimitIsReadAndGates(t *testing.T) {
	huge := "package huge\n" + strings.Repeat("\nvar _ = \"some text that takes up room\"\n", 3000)
	r := onFiles(t, harness.Files{"huge/huge.go": huge, "go.mod": "module m\n"})
	r.cli = r.cli.WithEnv("CLAWPATCH_MAX_FILE_BYTES=50000")
	r.branch("pr", harness.Files{"huge/huge.go": huge + "\nvar x = 1 // BUG(high): x\n"})
	run := r.gate(9)
	want(r, "one small call", run.Calls == 1 && len(r.lastCall().Prompt) < 8000, true)
	want(r, "coverage is complete", run.Coverage.Complete, true)
	r.triage(r.report()[0].ID, "wont-fix")
	r.gate(0)
}

func TestOverlappingRunsPayOnce(t *testing.T) {
	onBothBackEnds(t, shop(), func(r *rig) {
		r.branch("pr", perPage("0"))
		r.says(division("high"))
		gate := r.model.Hold()
		first := r.cli.Start(gateArgs...)
		gate.WaitFor(1)
		r.cli.WithEnv("CLAWPATCH_LOCK_WAIT_MS=0").Run(gateArgs...).WantExit(7)
		second := r.cli.Start(gateArgs...)
		second.WaitStderr("lock-wait")
		gate.Release()
		first.Wait().WantExit(9)
		want(r, "answers that the second run reused", harness.JSON[summary](second.Wait().WantExit(9)).Reused, 1)
		r.model.WantCount(1)
	})
}

func TestTwoChangesToOneFeatureDoNotWaitForEachOthersModel(t *testing.T) {
	onBothBackEnds(t, shop(), func(r *rig) {
		other := r.repo.Clone()
		other.Commit("Other", perPage("50"))
		r.branch("pr", perPage("30"))
		gate := r.model.HoldIf(func(call harness.Call) bool { return strings.Contains(call.Prompt, "PerPage = 30") })
		slow := r.cli.Start(gateArgs...)
		gate.WaitFor(1)
		r.cli.WithDir(other.Dir).WithEnv("CLAWPATCH_LOCK_WAIT_MS=0").Run("ci", "--since", "origin/main").WantExit(0)
		gate.Release()
		slow.Wait().WantExit(0)
	})
}

func TestFindingsWaitForTheirFeaturesLease(t *testing.T) {
	r := onFiles(t, shop())
	r.branch("pr", perPage("30"))
	plan := harness.JSON[struct{ FeatureIDs []string }](r.cli.Run("ci", "--since", "main", "--dry-run", "--json").WantExit(0))
	r.cli.Run("map").WantExit(0)
	store, err := state.Open(t.Context(), state.Options{Dir: r.stateDir})
	harness.Must(t, err)
	_, err = store.ClaimFeature(t.Context(), plan.FeatureIDs[0], "test")
	harness.Must(t, err)
	r.cli.WithEnv("CLAWPATCH_LOCK_WAIT_MS=0").Run(gateArgs...).WantExit(7).WantStderr("feature locked")
	waiting := r.cli.Start(gateArgs...)
	waiting.WaitStderr("lock-wait")
	harness.Must(t, store.Close())
	waiting.Wait().WantExit(0)
	r.model.WantCount(1)
}

func TestARunThatLostItsQuestionDoesNotReplaceItsSuccessorsAnswer(t *testing.T) {
	t.Run("plain", func(t *testing.T) { loseAQuestion(t) })
	t.Run("fresh", func(t *testing.T) { loseAQuestion(t, "--fresh") })
}

func loseAQuestion(t *testing.T, args ...string) {
	onBothBackEnds(t, shop(), func(r *rig) {
		r.cli = r.cli.WithEnv("CLAWPATCH_LOCK_PROBE=false", "CLAWPATCH_LOCK_STALE_MS=1000")
		r.branch("pr", perPage("0"))
		gate := r.model.Hold()
		sleeper := r.cli.Start(slices.Concat(gateArgs, args)...)
		gate.WaitFor(1)
		gate.Bypass()
		sleeper.Signal(syscall.SIGSTOP)
		if r.stateDir != "" {
			// On one host a stopped holder is alive, so its lease has to be taken by hand.
			leases, _ := filepath.Glob(filepath.Join(r.stateDir, "leases", "ask-*"))
			harness.Must(r, os.Remove(leases[0]))
		}
		r.says(division("high"))
		r.gate(9)

		r.says()
		gate.Release()
		sleeper.Signal(syscall.SIGCONT)
		if exit := sleeper.Wait().ExitCode; exit != 9 && exit != 7 {
			r.Errorf("the replaced run ended with %d", exit)
		}
		want(r, "calls of a later run", r.gate(9).Calls, 0)
		r.checkOut("--detach")
		want(r, "calls of a run with no record", r.gate(9).Calls, 0)
	})
}
