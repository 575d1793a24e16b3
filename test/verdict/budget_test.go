package verdict_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

// wideChange adds twelve files that each fill a prompt, the last of them with risky code.
func wideChange(t *testing.T) *rig {
	r := onFiles(t, shopWithNotes(strings.Repeat(strings.Repeat("note ", 20)+"\n", 300)))
	r.cli = r.cli.WithEnv("CLAWPATCH_PRICES=*=10/50", "CLAWPATCH_PROMPT_BYTES=60000")
	files := harness.Files{}
	for i := range 12 {
		var code strings.Builder
		fmt.Fprintf(&code, "package p%02d\n\n", i)
		if i == 11 {
			code.WriteString("import (\n\t\"net/http\"\n\t\"os/exec\"\n)\n\nfunc Login(r *http.Request) { exec.Command(r.FormValue(\"password\")).Run() }\n")
		}
		for line := range 420 {
			fmt.Fprintf(&code, "var value%02dx%03d = \"some text that fills the line\"\n", i, line)
		}
		files[fmt.Sprintf("p%02d/code.go", i)] = code.String()
	}
	r.branch("pr", files)
	r.model.Handle("", billsBySize)
	return r
}

// billsBySize looks things up for as long as it may, and bills as an endpoint does.
func billsBySize(call harness.Call) harness.Reply {
	reply := harness.LookUp(slices.Repeat([]harness.ToolCall{harness.ReadLines(notesPath)}, 10)...)(call)
	reply.InputTokens, reply.OutputTokens = call.Bytes/4, 1500
	if call.MayLookUp() {
		reply.OutputTokens = 100
	}
	return reply
}

func (r *rig) usage(exit int, args ...string) state.Usage {
	r.Helper()
	return harness.JSON[state.Usage](r.cli.Run(slices.Concat(gateArgs, args)...).WantExit(exit))
}

func TestABudgetEndsInAnswers(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		flag  string
		limit float64
		jobs  string
	}{
		{"--max-cost", 2, "4"}, {"--max-cost", 2, "1"}, {"--max-cost", 2, "12"}, {"--max-cost", 0.6, "4"}, {"--max-cost", 4.5, "4"},
		{"--max-tokens", 200_000, "4"}, {"--max-calls", 10, "4"}, {"--max-calls", 1, "8"},
	} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			r := wideChange(t)
			used := r.usage(10, test.flag, fmt.Sprint(test.limit), "--jobs", test.jobs)
			spent := map[string]float64{"--max-cost": used.CostUSD, "--max-tokens": float64(used.InputTokens + used.OutputTokens), "--max-calls": float64(used.Calls)}[test.flag]
			// Only replies can take a run over its limit.
			if spent < 0.8*test.limit || spent > test.limit*1.15 {
				t.Errorf("%v was spent", spent)
			}
			begun, answered := map[string]bool{}, map[string]bool{}
			for _, call := range r.model.Calls() {
				begun[call.Paths()[0]] = true
				if !call.MayLookUp() {
					answered[call.Paths()[0]] = true
				}
			}
			want(r, "the answered questions", len(answered), len(begun))
			want(r, "the riskiest is answered", answered["p11/code.go"], true)
			want(r, "calls of a run that goes on", r.gate(0).Calls, 4*(12-len(answered)))
		})
	}
}

func TestTheReportSaysWhereTheBudgetCutLookupsShort(t *testing.T) {
	r := onFiles(t, shop())
	r.branch("pr", perPage("21"))
	r.model.Handle("", harness.LookUp(harness.Search("PerPage"), harness.ReadLines(guardPath)))
	r.cli.Run("ci", "--since", "main", "--max-calls", "2", "--format", "markdown").WantExit(0).WantStdout("with fewer look-ups than usual")
	want(r, "the second call must answer", r.lastCall().MustAnswer, true)
	r.cli.Run("ci", "--since", "main", "--fresh", "--format", "markdown").WantExit(0).WantAbsent("fewer look-ups")
}

func TestARoundStopsAtThreeMillionTokens(t *testing.T) {
	r := wideChange(t)
	r.model.Handle("", func(call harness.Call) harness.Reply {
		reply := harness.DefaultReply(call)
		reply.InputTokens = 500_000
		return reply
	})
	r.cli.Run("ci", "--since", "main", "--fail-on", "high", "--jobs", "1").WantExit(10).
		WantStderr("--max-tokens 3000000", "run it again to go on, or raise the limit")
	r.model.WantCount(6)
	r.cli.Run("ci", "--since", "main", "--dry-run", "--fresh").WantExit(0).WantStderr("likely to stop at --max-tokens 3000000")
	want(r, "calls of the run that goes on", r.gate(0).Calls, 6)
	want(r, "calls under a higher limit", r.gate(0, "--fresh", "--jobs", "1", "--max-tokens", "9000000").Calls, 12)
}

func TestADryRunLearnsWhatAQuestionIsLikelyToCost(t *testing.T) {
	r := wideChange(t)
	type plan struct {
		Calls, MostCalls, EstimatedTokens            int
		EstimatedCostUSD, LikelyCostUSD, MostCostUSD float64
		LikelyIsGuess                                bool
	}
	dryRun := func() plan {
		got := harness.JSON[plan](r.cli.Run("ci", "--since", "main", "--dry-run", "--json").WantExit(0))
		want(r, "the figures are in order", got.EstimatedCostUSD < got.LikelyCostUSD && got.LikelyCostUSD < got.MostCostUSD, true)
		want(r, "planned calls, at least and at most", [2]int{got.Calls, got.MostCalls}, [2]int{12, 48})
		return got
	}
	want(r, "the first figure is a guess", dryRun().LikelyIsGuess, true)
	// The history is that of a much smaller change.
	r.branch("small", perPage("21"))
	r.gate(0)
	r.checkOut("pr")
	planned, before := dryRun(), r.model.Count()
	want(r, "the next figure is a guess", planned.LikelyIsGuess, false)
	paid := r.usage(0).CostUSD
	if math.Abs(planned.LikelyCostUSD/paid-1) > 0.1 || paid > planned.MostCostUSD {
		t.Errorf("$%v was paid, after %+v", paid, planned)
	}
	sent := 0
	for _, call := range r.model.Calls()[before:] {
		if len(call.Results) == 0 {
			sent += call.Bytes / 4
		}
	}
	if math.Abs(float64(planned.EstimatedTokens)/float64(sent)-1) > 0.12 {
		t.Errorf("the first calls had %d tokens, after %+v", sent, planned)
	}
}
