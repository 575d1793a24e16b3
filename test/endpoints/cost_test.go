package endpoints_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

// dearOutput makes each reply of the mock cost $1.00, and its input next to nothing.
const dearOutput = "CLAWPATCH_PRICES=m=0/10000"

func usageOf(result *harness.Result) state.Usage { return harness.JSON[state.Usage](result) }

func TestCachedAndReasoningTokensAreCountedAndPriced(t *testing.T) {
	server := newMock(t, (*exchange).complete)
	cli := newCLI(t, harness.Packages(2), server.env()...).WithEnv("CLAWPATCH_PRICES=m=10/100/1")
	plan := harness.JSON[struct{ EstimatedTokens, EstimatedCostUSD float64 }](cli.Run("ci", "--all", "--dry-run", "--json").WantExit(0))
	if plan.EstimatedTokens == 0 || math.Abs(plan.EstimatedCostUSD-plan.EstimatedTokens*10/1e6) > 1e-9 {
		t.Errorf("the plan is %+v", plan)
	}
	got := usageOf(wantFindings(t, cli, 2))
	if want := (state.Usage{Calls: 2, InputTokens: 2000, CachedTokens: 400, OutputTokens: 200, ReasoningTokens: 80, CostUSD: 0.0364}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestMaxCostEndsARunAsIncompleteAndTheNextCarriesOn(t *testing.T) {
	for name, test := range map[string]struct {
		env, args, reason string
		calls             int64
	}{
		"the flag":             {dearOutput, "--max-cost $2.50", "--max-cost $2.50", 3},
		"the variable":         {dearOutput + " CLAWPATCH_MAX_COST=1.5", "", "--max-cost $1.50", 2},
		"the flag beats it":    {dearOutput + " CLAWPATCH_MAX_COST=100", "--max-cost 0.5", "--max-cost $0.50", 1},
		"no input fits":        {"CLAWPATCH_PRICES=m=10000/0", "--max-cost 0.01", "the next call needs about $", 0},
		"a cost that is known": {"COST=1", "--max-cost 2.2", "--max-cost $2.20", 2},
		"one that is not":      {"", "--max-cost 5", "set CLAWPATCH_PRICES", 1},
	} {
		t.Run(name, func(t *testing.T) {
			server := newMock(t, func(e *exchange) {
				if test.env == "COST=1" {
					e.out.Header().Set("X-Litellm-Response-Cost", "1")
				}
				e.complete()
			})
			cli := newCLI(t, harness.Packages(5), server.env()...)
			limited := strings.Fields("ci --all --jobs 1 --fail-on critical " + test.args)
			cli.WithEnv(strings.Fields(test.env)...).Run(limited...).WantExit(10).WantStderr("over budget", test.reason)
			if server.calls.Load() != test.calls {
				t.Errorf("%d calls, want %d", server.calls.Load(), test.calls)
			}
			if wantFindings(t, cli, 5-int(test.calls)); server.calls.Load() != 5 {
				t.Errorf("%d calls in all", server.calls.Load())
			}
		})
	}
}

func TestMaxCostHoldsForAChangeOfSeveralQuestions(t *testing.T) {
	server := newMock(t, (*exchange).complete)
	changeCLI(t, server.env()...).WithEnv(dearOutput).
		Run("ci", "--since", "HEAD~1", "--lanes", "general,security,tests,correctness", "--jobs", "1", "--max-cost", "1.5", "--fail-on", "critical").WantExit(10)
	if server.calls.Load() != 2 {
		t.Errorf("%d calls", server.calls.Load())
	}
}

func TestAnAmountThatIsNoLimitIsRefused(t *testing.T) {
	cli := newCLI(t, harness.Packages(1))
	for _, amount := range []string{"0", "-1", "2,50", "NaN", "five"} {
		cli.Run("ci", "--max-cost", amount).WantExit(2).WantStderr("--max-cost", "such as 2.50")
		cli.WithEnv("CLAWPATCH_MAX_COST="+amount).Run("ci").WantExit(2).WantStderr("CLAWPATCH_MAX_COST", "such as 2.50")
	}
}

func TestACallThatIsCutOffIsCounted(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		model := harness.NewModel(t)
		gate := model.HoldIf(func(call harness.Call) bool { return call.Number == 2 })
		cli := newCLI(t, harness.Packages(3), model.Env()...).WithEnv("CLAWPATCH_PRICES=*=1000/0", "CLAWPATCH_SHUTDOWN_GRACE_MS=1")
		process := cli.Start("ci", "--all", "--jobs", "1")
		sent := gate.WaitFor(1)[0].Bytes / 4
		process.Signal(signal)
		process.Wait()
		cli.Run("ci", "--all").WantExit(0)

		got := harness.JSON[struct{ Runs []state.Run }](cli.Run("runs", "--json")).Runs[1].Usage
		if got == nil || got.Calls != 2 || math.Abs(float64(got.InputTokens-100)/float64(sent)-1) > 0.2 || math.Abs(got.CostUSD-float64(got.InputTokens)/1000) > 1e-9 {
			t.Errorf("%v: got %+v, want two calls and about %d tokens", signal, got, 100+sent)
		}
	}
}

// changeCLI works on a repository whose last commit adds a package with a bug.
func changeCLI(t *testing.T, env ...string) *harness.CLI {
	project := harness.NewRepo(t, harness.Files{"README.md": "# Shop\n"})
	project.Commit("Add a package", harness.Packages(1))
	return harness.NewCLI(t, project.Dir, env...)
}

// cachingCLI has a mock of the Messages API. Its function returns how often each block was marked for the cache since the last look.
func cachingCLI(t *testing.T, change harness.Files) (*harness.CLI, *mock, func() map[string]int) {
	var mu sync.Mutex
	prefixes := map[string]int{}
	server := newMock(t, func(e *exchange) {
		var blocks []struct {
			Text         string
			CacheControl json.RawMessage `json:"cache_control"`
		}
		if json.Unmarshal(e.body.Messages[0].Content, &blocks) == nil && blocks[0].CacheControl != nil {
			mu.Lock()
			prefixes[blocks[0].Text]++
			mu.Unlock()
		}
		e.message()
	})
	blank := harness.Files{}
	for path := range change {
		blank[path] = "\n"
	}
	project := harness.NewRepo(t, blank)
	project.Commit("Fill the package", change)
	cli := harness.NewCLI(t, project.Dir, "ANTHROPIC_API_KEY="+key, "ANTHROPIC_BASE_URL="+server.url, "CLAWPATCH_MODEL=claude-x")
	return cli, server, func() map[string]int {
		mu.Lock()
		defer mu.Unlock()
		defer clear(prefixes)
		return maps.Clone(prefixes)
	}
}

func wantOnePrefix(t *testing.T, prefixes map[string]int, uses int) {
	t.Helper()
	for prefix, got := range prefixes {
		if got != uses || !strings.Contains(prefix, "BUG(high)") {
			t.Errorf("%d calls share %s", got, prefix)
		}
	}
	if len(prefixes) != 1 {
		t.Errorf("%d prefixes", len(prefixes))
	}
}

func TestTheLanesOfAChangeShareABlockThatIsMarkedForTheCache(t *testing.T) {
	cli, server, marked := cachingCLI(t, harness.Packages(1))
	cli.Run("ci", "--since=HEAD~1", "--lookups", "0").WantExit(0)
	if len(marked()) != 0 {
		t.Error("a prompt that is sent once was marked for the cache")
	}
	cli.Run("ci", "--since=HEAD~1", "--lookups", "0", "--lanes", "general,security,tests,correctness").WantExit(0)
	// The answer of the lane that ran alone still holds.
	if wantOnePrefix(t, marked(), 3); server.calls.Load() != 4 {
		t.Errorf("%d calls", server.calls.Load())
	}
}

func TestLanesThatNameTheSameModelShareABlock(t *testing.T) {
	cli, _, marked := cachingCLI(t, harness.Packages(1))
	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, harness.Files{
		"c.json": `{"lanes": [{"name": "a", "model": "claude-y", "guidance": "Find leaks."}, {"name": "b", "model": "claude-y", "guidance": "Find races."}]}`,
	})
	cli.Run("ci", "--since=HEAD~1", "--lookups", "0", "--lanes", "general,a,b", "--config", filepath.Join(dir, "c.json")).WantExit(0)
	wantOnePrefix(t, marked(), 2)
}

func TestTheSecondPassesOfAChangeShareItsCode(t *testing.T) {
	cli, _, marked := cachingCLI(t, harness.Files{"a/a.go": "package a\n\n// BUG(high): reads past the end\nfunc A() {}\n" +
		strings.Repeat("\nvar _ = 0\n", 20) + "\n// BUG(high): leaks a handle\nfunc B() {}\n"})
	cli.Run("ci", "--since", "HEAD~1", "--lookups", "0", "--verify").WantExit(0)
	wantOnePrefix(t, marked(), 2)
}

func TestDoctorSaysWhatAnEndpointCanDo(t *testing.T) {
	send := func(e *exchange, message string) {
		if e.body.Stream {
			fmt.Fprintf(e.out, "data: {\"choices\":[{\"delta\":%s,\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n", message)
		} else {
			fmt.Fprintf(e.out, `{"choices":[{"message":%s,"finish_reason":"stop"}]}`, message)
		}
	}
	const pong, ping = `{"content":"{\"ok\":true}"}`, `{"tool_calls":[{"id":"1","function":{"name":"ping","arguments":"{}"}}]}`
	able := newMock(t, func(e *exchange) {
		if len(e.body.Messages) == 1 && len(e.body.Tools) > 0 {
			send(e, ping)
		} else {
			send(e, pong)
		}
	})
	newCLI(t, harness.Packages(1), able.env()...).Run("doctor", "--live").WantExit(0).WantStdout("[ok] streaming", "[ok] tools", "[ok] structured-output")

	plain := newMock(t, func(e *exchange) {
		if e.body.Stream = false; len(e.body.Tools) > 0 {
			e.refuse(400, `{"error":{"message":"m does not support tools"}}`)
		} else {
			send(e, `{"content":"Sure, all is well."}`)
		}
	})
	newCLI(t, harness.Packages(1), plain.env()...).Run("doctor", "--live").WantExit(0).
		WantStdout("[ok] live", "[warn] streaming", "[warn] tools: tools were refused", "[warn] structured-output")
}
