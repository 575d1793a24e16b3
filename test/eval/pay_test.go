package eval_test

import (
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
)

func onBothBackEnds(t *testing.T, test func(*testing.T, shop, *harness.Model, *harness.CLI)) {
	t.Parallel()
	t.Run("files", func(t *testing.T) {
		s, model, cli := setUp(t)
		test(t, s, model, cli)
	})
	t.Run("postgres", func(t *testing.T) {
		s, model, cli := setUp(t)
		url, project := postgres.SharedURL(t), postgres.NewName()
		test(t, s, model, cli.WithEnv("CLAWPATCH_DATABASE_URL="+url, "CLAWPATCH_PROJECT="+project, "CLAWPATCH_LOCK_STALE_MS=1500"))
		cli.WithEnv("CLAWPATCH_DATABASE_URL="+url, "CLAWPATCH_PROJECT="+project).Run("report").WantExit(2).WantStderr("not initialized")
	})
}

func TestAKillCostsOnlyTheCallInFlightAndChangesNoFigure(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, s shop, model *harness.Model, cli *harness.CLI) {
		cli = cli.WithEnv("CLAWPATCH_PRICES=*=3/15")
		model.Handle("", harness.LookUp(harness.ReadLines("mail.py")))
		args := []string{"--commit", s.missed, "--commit", s.caught, "--jobs", "1"}
		gate := model.HoldIf(func(call harness.Call) bool { return call.Number == 4 })
		killed := cli.Start(append([]string{"eval"}, args...)...)
		gate.WaitFor(1)
		killed.Kill()
		gate.Release()

		resumed := run(cli, 0, args...)
		model.WantCount(5)
		again := run(cli, 0, args...)
		model.WantCount(5)
		want(t, "calls paid for", []int{resumed.Paid.Calls, again.Paid.Calls}, []int{1, 0})
		want(t, "figures", again.Configurations, resumed.Configurations)
		got, sent := again.Configurations[0].Cost, 0
		for _, call := range model.Calls()[:4] {
			sent += len(call.Prompt)
			for _, result := range call.Results {
				sent += len(result.Content)
			}
		}
		want(t, "cost", got, cost{Calls: 4, InputTokens: 400, CostUSD: 0.0018, SentBytes: got.SentBytes})
		if got.SentBytes < sent*9/10 || got.SentBytes > sent*11/10 {
			t.Errorf("%d bytes are counted, and the model got %d", got.SentBytes, sent)
		}
		harness.Eventually(t, "gc reclaims the tree of the killed run", func() bool {
			return strings.Contains(cli.Run("gc", "--yes").WantExit(0).Stdout, "nothing exists only there")
		})
	})
}

func TestTwoRunsAtOncePayOnce(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, _ shop, model *harness.Model, cli *harness.CLI) {
		cli = cli.WithEnv("CLAWPATCH_LOCK_STALE_MS=60000")
		gate := model.Hold()
		first := cli.Start("eval", "--json", "--jobs", "1")
		gate.WaitFor(1)
		second := cli.Start("eval", "--json", "--jobs", "6")
		gate.WaitFor(6)
		gate.Release()
		a, b := harness.JSON[output](first.Wait().WantExit(0)), harness.JSON[output](second.Wait().WantExit(0))
		model.WantCount(6)
		want(t, "figures", a.Configurations, b.Configurations)
	})
}

func TestOneBudgetHoldsForAllAndWhatItCutsIsNoMiss(t *testing.T) {
	s, model, cli := setUp(t)
	args := []string{"--commit", s.blocked, "--commit", s.caught, "--compare=--verify", "--jobs", "1"}
	out := run(cli, 10, append(args, "--max-calls", "1")...)
	model.WantCount(1)
	base, verified := out.Configurations[0], out.Configurations[1]
	want(t, "shares", []share{base.BugsCaught, base.OthersBlocked, verified.OthersBlocked}, []share{{}, {1, 1}, {}})
	want(t, "unfinished", []int{base.Unfinished, verified.Unfinished}, []int{1, 2})
	cli.Run(append([]string{"eval", "--max-calls", "1"}, args...)...).WantExit(10).WantStdout("unfinished").WantStderr("--max-calls 1 is spent")
	want(t, "caught", run(cli, 0, args...).Configurations[0].BugsCaught, share{1, 1})
	model.WantCount(4)
}

func TestADryRunAsksAndWritesNothing(t *testing.T) {
	s, model, cli := setUp(t)
	out := run(cli, 0, "--dry-run", "--repeat", "2")
	want(t, "planned calls", out.Configurations[0].Plan.Calls, 12)
	want(t, "fixes", out.of(t, s.caught).FixedBy, []string{s.fixOfCaught})
	if _, err := os.Stat(s.StateDir()); err == nil || model.Count() > 0 {
		t.Errorf("it made the state directory, or %d calls", model.Count())
	}
	run(cli, 0)
	plan := run(cli, 0, "--dry-run", "--repeat", "2").Configurations[0].Plan
	want(t, "planned and stored", []int{plan.Calls, plan.Answered}, []int{6, 6})
}

func TestARefusedKeyStopsEverything(t *testing.T) {
	_, model, cli := setUp(t)
	model.Fail(100, http.StatusUnauthorized, "no such key")
	want(t, "unfinished", run(cli, 4, "--jobs", "1").Configurations[0].Unfinished, 6)
	model.WantCount(1)
}

func TestASignalKeepsTheCallsInFlightAndADeadlineEndsThem(t *testing.T) {
	s, model, cli := setUp(t)
	gate := model.Hold()
	process := cli.Start("eval", "--json", "--jobs", "2")
	gate.WaitFor(2)
	process.Signal(syscall.SIGINT)
	process.WaitStderr("stopping")
	gate.Release()
	want(t, "finished", harness.JSON[output](process.Wait().WantExit(130)).Configurations[0].Reviews, 2)
	model.WantCount(2)

	model.Hold()
	cli.Run("eval", "--commit", s.caught, "--deadline", "2s").WantExit(10).WantStderr("deadline")
	harness.WantReleased(t, s.StateDir())
}
