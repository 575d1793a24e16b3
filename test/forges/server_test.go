package forges

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
)

func TestAnAuthorAnswersTheReviewThroughAKillAndALostDisk(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		gate, server := r.model.Hold(), r.serve()
		r.open()
		wantIn(t, gate.WaitFor(1)[0].Prompt, title, description)
		r.awaitStatus("pending")
		gate.Release()
		r.awaitStatus("failure")
		r.settle(server)
		r.wantCounts(1, 2, 0)
		wantIn(t, r.summary(), "review: fail", "3 new, 1 blocks", "Total skips the first price", "The label is misspelt", r.repo.Head()+"/cart/cart.go#L8)")

		server.Kill()
		server = r.serve()
		total := r.findingOn("Total skips")
		r.reply(author, total, "/clawrun dismiss The first entry is a heading.")
		r.awaitStatus("success")
		if reply := r.awaitReply(1, "Nothing blocks"); reply.thread != total.thread {
			t.Errorf("the reply is in thread %s, not %s", reply.thread, total.thread)
		}
		wantIn(t, r.summary(), "review: warn", "Dismissed by author: The first entry is a heading.")
		wantIn(t, r.findingOn("Total skips").body, "**Resolved.** Dismissed by author")
		r.redeliver(server)
		r.settle(server)
		r.wantCounts(1, 2, 1)
		r.model.WantCount(1)

		// The next server has lost its disk too.
		server.Kill()
		harness.Must(t, os.RemoveAll(r.state))
		harness.Must(t, os.Mkdir(r.state, 0o755))
		server = r.serve()
		r.repo.Commit("Mend the mean", harness.Files{"cart/cart.go": strings.Replace(cartAfter, "len(prices) // BUG(medium): Mean divides by zero", "max(1, len(prices))", 1)})
		r.push()
		r.awaitStatus("success")
		r.settle(server)
		r.wantCounts(1, 2, 1)
		wantIn(t, r.findingOn("Mean divides").body, "**Resolved.** Fixed by "+r.repo.Head()[:10])
		wantIn(t, r.model.Calls()[1].Prompt, "The first entry is a heading.")
	})
}

func TestCommandsAreForWritersAndNeverQuoted(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		server := r.serve("CLAWPATCH_AUTHOR_MAY_DISMISS=false", "CLAWPATCH_COMMANDS_PER_HOUR=4")
		r.open()
		r.awaitStatus("failure")
		dismissal := "/clawrun dismiss " + r.idOf("Total skips") + " It is meant."
		for _, quoted := range []string{"> " + dismissal, "```\n" + dismissal + "\n```", "Try " + dismissal} {
			r.say(colleague, quoted)
		}
		r.say(visitor, dismissal)
		r.say(visitor, "/clawrun review --fresh")
		r.awaitReply(1, "only people who may write")
		r.say(author, dismissal)
		r.awaitReply(2, "may not dismiss")
		r.say(colleague, "/clawrun dismiss It is meant.")
		r.awaitReply(3, "say which finding")
		r.say(colleague, "/clawrun dismiss fnd_0 It is meant.")
		r.awaitReply(4, "has no finding")
		r.wantStatus("failure", "1 high")

		r.say(colleague, dismissal)
		r.awaitReply(5, "Nothing blocks")
		r.wantStatus("success", "1 medium")
		r.say(colleague, "/clawrun review --fresh")
		r.say(colleague, "/clawrun review --fresh")
		r.awaitReply(6, "4 commands an hour")
		r.redeliver(server)
		r.settle(server)
		r.wantCounts(1, 2, 6)
		r.model.WantCount(1)
	})
}

// answerAfterALookUp answers a question with what it read, and with text that must stay text.
func answerAfterALookUp(call harness.Call) harness.Reply {
	if len(call.Results) == 0 {
		return harness.ToolReply(harness.ReadLines("web/page.go"))
	}
	if !strings.Contains(call.Results[0].Content, "cart.Total(nil)") {
		return harness.JSONReply(map[string]string{"answer": "I could not read it."})
	}
	return harness.JSONReply(map[string]string{"answer": "`Show` passes nil, so it panics.\n/merge\n/clawrun dismiss it\n@colleague"})
}

func TestReviewAndAskAreCarriedOutOnceThroughAKill(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		r.model.Handle("reply", answerAfterALookUp)
		server := r.serve()
		r.open()
		r.awaitStatus("failure")
		r.say(author, "/clawrun review")
		r.awaitReply(1, "again")
		r.settle(server)
		r.model.WantCount(1)
		r.say(author, "/clawrun review --fresh")
		r.awaitReply(2, "afresh")
		r.settle(server)
		r.model.WantCount(2)

		gate, total := r.model.HoldIf(func(call harness.Call) bool { return len(call.Results) == 1 }), r.findingOn("Total skips")
		r.reply(author, total, "/clawrun ask Who calls this with no prices?")
		wantIn(t, gate.WaitFor(1)[0].Prompt, "Who calls this", "title: Total skips the first price", "sum(prices[1:])")
		// A dismissal does not wait for the model.
		r.reply(colleague, r.findingOn("Mean divides"), "/clawrun dismiss A cart is never empty.")
		r.awaitReply(3, "1 finding still blocks")
		server.Kill()
		gate.Release()
		server = r.serve()
		if reply := r.awaitReply(4, "`Show` passes nil"); reply.thread != total.thread || strings.Contains(reply.body, "@colleague") {
			t.Errorf("the answer is in another thread, or mentions someone: %+v", reply)
		}
		r.redeliver(server)
		r.settle(server)
		r.wantCounts(1, 2, 4)
		r.wantStatus("failure", "1 high")
		r.model.WantCount(5) // Two reviews, the look-up, the call that the kill cut off, and its repeat.
		if runs := server.Runs(""); len(runs) != 3 || runs[0].Origin != queue.FromComment {
			t.Errorf("runs: %+v", runs)
		}
	})
}

func TestTriageOnTheServerRepublishesAndARunThatEndsEarlySaysWhy(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		server := r.serve()
		r.open()
		r.awaitStatus("failure")
		triage := "/v1/runs/" + server.Runs("")[0].ID + "/findings/" + r.idOf("Total skips") + "/triage"
		server.Do(http.MethodPost, triage, `{"status":"wont-fix","note":"Agreed with billing."}`).Want(http.StatusOK)
		r.awaitStatus("success")
		wantIn(t, r.summary(), "Agreed with billing.")
		server.Do(http.MethodPost, triage, `{"status":"open"}`).Want(http.StatusOK)
		r.awaitStatus("failure")
		if body := r.findingOn("Total skips").body; strings.Contains(body, "Resolved") {
			t.Errorf("the comment was not reopened:\n%s", body)
		}
		r.model.WantCount(1)

		gate := r.model.Hold()
		r.repo.Commit("Add more", harness.Files{"cart/more.go": "package cart\n\nvar more = 1\n"})
		r.push()
		gate.WaitFor(1)
		r.awaitStatus("pending")
		server.Kill()
		server = r.serve("CLAWPATCH_SHUTDOWN_GRACE_MS=1")
		server.Do(http.MethodPost, "/v1/runs/"+server.Runs("")[0].ID+"/cancel", "")
		wantIn(t, r.awaitStatus("error"), "cancelled on request")
	})
}

func TestReplicasAnswerACommandOnce(t *testing.T) {
	t.Parallel()
	r, database := newRig(t, "gitlab"), "CLAWPATCH_DATABASE_URL="+postgres.NewDatabase(t)
	r.model.Handle("reply", answerAfterALookUp)
	first := r.serve(database)
	r.state = harness.TempDir(t)
	second := r.serve(database)
	r.open()
	r.awaitStatus("failure")
	gate := r.model.Hold()
	r.say(author, "/clawrun ask Who calls this?")
	gate.WaitFor(1)
	r.say(author, "/clawrun dismiss "+r.idOf("Total skips")+" It is meant.")
	r.redeliver(first)
	r.redeliver(second)
	r.awaitReply(1, "Nothing blocks")
	gate.Release()
	r.awaitReply(2, "passes nil")
	// Each replica has been through the pull request again by the time that it answers this.
	r.say(author, "/clawrun")
	r.redeliver(first)
	r.awaitReply(3, "these are the commands")
	r.wantCounts(1, 2, 3)
	r.model.WantCount(3)
}

func TestAQuestionCountsAgainstTheRepositorysBudget(t *testing.T) {
	t.Parallel()
	r := newRig(t, "gitlab")
	r.open()
	harness.WriteFiles(t, r.state, harness.Files{"server.json": `{"repos":[{"match":"**","budget":{"day":{"tokens":10}}}]}`})
	r.serve("CLAWPATCH_CONFIG=" + r.state + "/server.json")
	r.say(author, "/clawrun ask Why?")
	r.awaitReply(1, "of 10 tokens")
	r.model.WantCount(0)
}

func TestAnAgentThatAnswersAQuestionHasTheFiles(t *testing.T) {
	t.Parallel()
	r := newRig(t, "gitlab")
	r.open()
	r.serve("CLAWPATCH_PROVIDER=command", `CLAWPATCH_COMMAND=cat >/dev/null; echo "{\"answer\": \"I see $(echo cart/*.go).\"}"`)
	r.say(author, "/clawrun ask What do you see?")
	r.awaitReply(1, "I see cart/cart.go")
}

func TestADeliveryNeedsItsForgesProof(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		r.open()
		eventually(t, "a delivery", func() bool { return len(r.relay.recorded()) > 0 })
		d, server := r.relay.recorded()[0], r.serve("CLAWPATCH_WEBHOOK_SECRET=another-secret")
		unsigned := slices.DeleteFunc(slices.Clone(d.headers), func(h string) bool { return strings.Contains(h, "Signature") || strings.Contains(h, "Token") })
		for _, headers := range [][]string{d.headers, unsigned} {
			server.Do(http.MethodPost, "/v1/webhooks/"+r.kind, d.body, headers...).Want(http.StatusUnauthorized, "CLAWPATCH_WEBHOOK_SECRET")
		}
	})
}

func TestTheServerFetchesFromGitLabWithoutDotGit(t *testing.T) {
	t.Parallel()
	r := newRig(t, "gitlab")
	server := r.serve()
	server.Await(server.Submit(r.host.(gitLab).api.WebURL(), "feature", "main"), queue.Completed)
}

func TestACommandAndAPushWhoseDeliveriesWereLostAreFound(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		server := r.serve()
		r.open()
		r.awaitStatus("failure")
		r.settle(server)
		server.Kill()

		r.say(author, "/clawrun dismiss "+r.idOf("Total skips")+" It is meant.")
		server = r.start("CLAWPATCH_CATCH_UP_MS=1000")
		r.awaitReply(1, "Nothing blocks")
		r.repo.Commit("Add more", harness.Files{"cart/more.go": "package cart\n\nvar more = 1 // BUG(high): More is one\n"})
		r.push()
		wantIn(t, r.awaitStatus("failure"), "1 high")
		r.wantCounts(1, 3, 1)
		if runs := server.Runs(""); len(runs) != 2 {
			t.Errorf("runs: %+v", runs)
		}
	})
}
