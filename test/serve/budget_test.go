package serve

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/lookup"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/spend"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

// dollarAReply makes each answer of the scripted model cost $1.00, and nothing before it comes.
const dollarAReply = "CLAWPATCH_PRICES=*=0/100000"

func spentToday(server *servetest.Server) spend.Amount {
	return servetest.JSON[struct {
		Repos []struct{ Today spend.Amount }
	}](server.Get("/v1/repos")).Repos[0].Today
}

func wantOverBudget(t *testing.T, run servetest.Run, period string) {
	t.Helper()
	if !run.Incomplete || run.Verdict == "pass" || !strings.Contains(run.Reason, "budget "+period) {
		t.Errorf("want a run over its budget %s, got %s, incomplete %t: %s", period, run.Verdict, run.Incomplete, run.Reason)
	}
}

func TestASpentBudgetIsAnIncompleteReviewAndOutlastsARestart(t *testing.T) {
	onBothBackEnds(t, 2, func(t *testing.T, r *rig) {
		api := githubtest.New(t, r.repo.Dir)
		env := append(githubEnv(api), dollarAReply, "CLAWPATCH_RUN_JOBS=1", configFile(t, `{"match": "**", "budget": {"day": {"usd": 2}}}`))
		server := r.start(env...)
		equal(t, "a run within the budget is incomplete", server.Await(r.submit(server), queue.Completed).Incomplete, false)
		equal(t, "the spend", spentToday(server), spend.Amount{Tokens: 220, USD: 2})
		server.Get("/metrics").Want(http.StatusOK, fmt.Sprintf(`clawrun_repo_spent_usd{period="day",repo=%q} 2`, r.repo.Dir))
		server.Kill()

		server = r.start(env...)
		equal(t, "a run on stored answers is incomplete", server.Await(r.submit(server), queue.Completed).Incomplete, false)
		wantOverBudget(t, server.Await(accepted(server.Deliver(openPull(r.repo, api, "a", 1))), queue.Completed), "for today")
		r.model.WantCount(2)
		statuses := api.Statuses()
		if last := fmt.Sprintf("%+v", statuses[len(statuses)-1]); !strings.Contains(last, "State:error") || !strings.Contains(last, "over budget") {
			t.Errorf("the commit's status is %s", last)
		}
	})
}

func TestAPullRequestGoesOnWhenItsBudgetRenewsOrIsRaised(t *testing.T) {
	onBothBackEnds(t, 1, func(t *testing.T, r *rig) {
		api := githubtest.New(t, r.repo.Dir)
		start := func(usd int) *servetest.Server {
			return r.start(append(githubEnv(api), "CLAWPATCH_RUN_JOBS=1", "CLAWPATCH_PRICES=*=0/100000",
				configFile(t, `{"match": "**", "lanes": ["general", "security", "tests"], "budget": {"day": {"usd": %d}}}`, usd))...)
		}
		server := start(1)
		sequelOf := func(id string) (sequel servetest.Run) {
			t.Helper()
			cut := server.Await(id, queue.Completed)
			wantOverBudget(t, cut, "for today is spent until")
			sequel = server.Runs("?status=queued")[0]
			equal(t, "the run that goes on", fmt.Sprint(cut.GoesOn, sequel.Continues), fmt.Sprint(true, cut.FirstID()))
			return sequel
		}
		second := sequelOf(accepted(server.Deliver(openPull(r.repo, api, "a", 1))))
		tomorrow := time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly)
		server.Get("/v1/repos").Want(http.StatusOK, `"spentUntil":"`+tomorrow+`T00:00:00Z"`)
		equal(t, "the status while it waits is pending", api.Statuses()[len(api.Statuses())-1].State == "pending", false)
		r.model.WantCount(1)

		if books := r.glob("server/spend/*"); len(books) == 1 { // On files, a day can be made to pass.
			today, yesterday := time.Now().UTC().Format(time.DateOnly), time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly)
			next := filepath.Join(r.state, "next")
			harness.Must(t, os.WriteFile(next, []byte(strings.ReplaceAll(harness.ReadFile(t, books[0]), today, yesterday)), 0o600))
			harness.Must(t, os.Rename(next, books[0]))
		} else {
			server.Kill()
			server = start(2)
		}
		third := sequelOf(second.ID)
		r.model.WantCount(2)
		server.Kill()
		server = start(9)
		last := server.Await(third.ID, queue.Completed)
		equal(t, "incomplete, and goes on", fmt.Sprint(last.Incomplete, last.GoesOn), "false false")
		r.model.WantCount(3)
	})
}

func TestAPushOrAClosingEndsTheWaitForABudget(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, dollarAReply)
	api := githubtest.New(t, r.repo.Dir)
	server := r.start(append(githubEnv(api), configFile(t, `{"match": "**", "budget": {"month": {"usd": 1}}}`))...)
	server.Await(r.submit(server), queue.Completed)
	waiting := func(event servetest.PullEvent) string {
		t.Helper()
		server.Await(accepted(server.Deliver(event)), queue.Completed)
		return server.Runs("?status=queued")[0].ID
	}
	event := openPull(r.repo, api, "a", 1)
	first := waiting(event)
	event.Action, event.Head = "synchronize", r.repo.Commit("Push", buggy("b", 1))
	second := waiting(event)
	server.Await(first, queue.Superseded)
	event.Action = "closed"
	server.Deliver(event)
	server.Await(second, queue.Cancelled)
	// A run from the API has a client that can ask again.
	equal(t, "a run from the API goes on", server.Await(server.Submit(r.repo.Dir, event.Head, "main"), queue.Completed).GoesOn, false)
	r.model.WantCount(1)
}

func TestKillsDoNotRenewARunsBudget(t *testing.T) {
	onBothBackEnds(t, 1, func(t *testing.T, r *rig) {
		tokens := harness.JSON[struct{ EstimatedTokens int }](r.cli.WithDir(r.repo.Dir).WithEnv("CLAWPATCH_DATABASE_URL=", "CLAWPATCH_STATE_DIR="+harness.TempDir(t)).
			Run("ci", "--all", "--dry-run", "--json").WantExit(0)).EstimatedTokens
		settings := configFile(t, `{"match": "**", "budget": {"run": {"tokens": %d}}}`, tokens*5/2)
		gate, server := r.model.Hold(), r.start(settings)
		id := r.submit(server)
		for calls := 1; calls <= 2; calls++ {
			gate.WaitFor(calls)
			server.WaitUntil(id, "to count its call", func(run servetest.Run) bool { return run.Usage.Calls == calls })
			server.Kill()
			server = r.start(settings)
		}
		run := server.Await(id, queue.Completed)
		wantOverBudget(t, run, "for one run")
		r.model.WantCount(2)
		equal(t, "the tokens of the calls that were cut off", spentToday(server).Tokens, run.Usage.InputTokens)

		gate.Release()
		equal(t, "a new run is incomplete", server.Await(r.submit(server), queue.Completed).Incomplete, false)
	})
}

func TestAKillIsChargedOnlyForTheCallsInFlight(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "CLAWPATCH_RUN_JOBS=1")
	settings := configFile(t, `{"match": "**", "lanes": ["general", "security", "tests", "correctness"]}`)
	gate, server := r.model.Hold(), r.start(settings)
	id := server.Submit(r.repo.Dir, branch(r.repo, "a", 1), "main")
	sent := gate.WaitFor(1)[0]
	least := len(sent.Prompt) + len(sent.Schema)
	for _, tool := range lookup.Tools() {
		least += len(tool.Description) + len(tool.Parameters)
	}
	server.Kill()
	gate.Release()
	server = r.start(settings)
	server.Await(id, queue.Completed)
	// The request also has the protocol's own bytes.
	if cutOff := spentToday(server).Tokens - 4*110; cutOff < least/4 || cutOff > sent.Bytes/4 {
		t.Errorf("a request of %d to %d tokens that was cut off is charged as %d", least/4, sent.Bytes/4, cutOff)
	}
}

func TestRunsThatShareABudgetFinishEveryQuestionThatTheyBegin(t *testing.T) {
	onBothBackEnds(t, 1, func(t *testing.T, r *rig) {
		const budget = 150_000
		r.repo.Commit("Add notes", harness.Files{"notes.txt": strings.Repeat(strings.Repeat("note ", 20)+"\n", 300)})
		r.model.Handle("", func(call harness.Call) harness.Reply {
			reply := harness.LookUp(slices.Repeat([]harness.ToolCall{harness.ReadLines("notes.txt")}, 3)...)(call)
			reply.InputTokens = call.Bytes / 4
			return reply
		})
		server := r.start(configFile(t, `{"match": "**", "lanes": ["general", "security", "tests"], "budget": {"day": {"tokens": %d}}}`, budget))
		var heads, ids []string
		for i := range 6 {
			heads = append(heads, branch(r.repo, fmt.Sprintf("b%d", i), 1))
		}
		gate := r.model.Hold()
		for _, head := range heads {
			ids = append(ids, server.Submit(r.repo.Dir, head, "main"))
		}
		gate.WaitFor(4)
		gate.Release()
		for _, id := range ids {
			server.Await(id, queue.Completed)
		}
		unanswered := 0
		for _, call := range r.model.Calls() {
			if len(call.Results) == 0 {
				unanswered++
			}
			if !call.MayLookUp() {
				unanswered--
			}
		}
		equal(t, "the questions that were begun and not answered", unanswered, 0)
		if spent := spentToday(server).Tokens; spent < budget*4/5 || spent > budget*21/20 {
			t.Errorf("%d of %d tokens were spent", spent, budget)
		}
	})
}

func TestARoundStopsAtThreeMillionTokensOverAllItsAttempts(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "CLAWPATCH_RUN_JOBS=1")
	r.model.Handle("", func(call harness.Call) harness.Reply {
		reply := harness.DefaultReply(call)
		reply.InputTokens = 1_500_000
		if call.Number == 2 {
			reply = harness.Reply{Status: http.StatusTooManyRequests, Content: "insufficient_quota"}
		}
		return reply
	})
	const lanes = `"match": "**", "lanes": ["general", "security", "tests", "correctness"]`
	server := r.start(configFile(t, `{%s}`, lanes))
	run := server.Await(server.Submit(r.repo.Dir, branch(r.repo, "a", 1), "main"), queue.Completed)
	wantOverBudget(t, run, "for one run is spent: 3000020 of 3000000 tokens")
	equal(t, "the reason has the remedy", strings.Contains(run.Reason, "review again to go on, or raise budget.run"), true)
	server.Kill()

	server = r.start(configFile(t, `{%s, "budget": {"run": {"tokens": 9000000}}}`, lanes))
	equal(t, "incomplete under a higher limit", server.Await(server.Submit(r.repo.Dir, branch(r.repo, "b", 1), "main"), queue.Completed).Incomplete, false)
}

func TestAnOutageCostsNothingOfTheBudget(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "CLAWPATCH_PRICES=*=1000/0")
	r.model.Fail(4, http.StatusServiceUnavailable, "busy")
	server := r.start(configFile(t, `{"match": "**", "budget": {"run": {"usd": 2}}}`))
	run := server.Await(r.submit(server), queue.Completed)
	equal(t, "incomplete", run.Incomplete, false)
	equal(t, "the run's cost", run.Usage.CostUSD, 0.1)
	equal(t, "the spend", spentToday(server), spend.Amount{Tokens: 110, USD: 0.1})
}

func TestTwoReplicasShareOneBudget(t *testing.T) {
	onBothBackEnds(t, 1, func(t *testing.T, r *rig) {
		const budget, replicas, runs = 3, 2, 8
		env := []string{dollarAReply, "CLAWPATCH_WORKERS=1", "CLAWPATCH_RUN_JOBS=1", configFile(t, `{"match": "**", "budget": {"month": {"usd": %d}}}`, budget)}
		servers := [replicas]*servetest.Server{r.start(env...), r.start(env...)}
		gate := r.model.Hold()
		var ids []string
		for i := range runs {
			ids = append(ids, servers[i%replicas].Submit(r.repo.Dir, branch(r.repo, fmt.Sprintf("b%d", i), 1), "main"))
		}
		gate.WaitFor(replicas)
		gate.Release()
		reviewed := 0
		for _, id := range ids {
			if run := servers[0].Await(id, queue.Completed); run.Incomplete {
				wantOverBudget(t, run, "for this month")
			} else {
				reviewed++
			}
		}
		if r.model.WantCount(reviewed); reviewed < budget || reviewed >= budget+replicas {
			t.Errorf("%d calls under a budget for %d", reviewed, budget)
		}
		equal(t, "the spend", spentToday(servers[1]).USD, float64(reviewed))
	})
}
