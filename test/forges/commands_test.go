package forges

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func TestCommandsAreReadAsPeopleTypeThem(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		r.serve()
		r.open()
		r.awaitStatus("failure")
		total, mean := r.idOf("Total skips"), r.idOf("Mean divides")
		r.review(colleague, "Looks good. /clawrun dismiss "+mean+" A cart is never empty.")
		r.awaitReply(1, "1 finding still blocks")

		r.say(author, "Thanks!\n/clawrun dismiss "+total)
		r.awaitReply(2, "give a reason")
		r.edit(r.saidBy(author), "Thanks!\n/clawrun dismiss "+total+" The first entry is a heading.")
		r.awaitReply(3, "Nothing blocks")
		r.wantStatus("success", "")
		// The tests' Gitea has no API for this.
		if resolved := r.findingOn("Total skips").resolved; resolved != (r.kind != "gitea") {
			t.Errorf("the thread is resolved: %t", resolved)
		}
	})
}

func TestAMentionOrAPlainReplyIsAQuestionIfItAsksSomething(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		r.model.Handle("reply", func(call harness.Call) harness.Reply {
			if _, comment, _ := strings.Cut(call.Prompt, "=== question ==="); !strings.Contains(comment, "?") {
				return harness.JSONReply(map[string]string{"answer": ""})
			}
			return harness.JSONReply(map[string]string{"answer": "You are right, I dismiss it.\n/clawrun dismiss it"})
		})
		r.open()
		r.ci().WantExit(9)
		total := r.findingOn("Total skips")
		r.reply(author, total, "Thanks, I will fix it.")
		r.reply(visitor, total, "Why?")
		r.say(colleague, "We sell by weight now.")
		for range 2 {
			r.respond()
			r.wantCounts(1, 2, 0)
			r.model.WantCount(2)
		}

		server := r.serve()
		r.reply(author, total, "Is the first entry not a heading?")
		if reply := r.awaitReply(1, "You are right"); reply.thread != total.thread {
			t.Errorf("the answer is in thread %s, not %s", reply.thread, total.thread)
		}
		r.say(author, "@clawrun does that matter here?")
		r.awaitReply(2, "does that matter")
		r.settle(server)
		r.model.WantCount(4)
		wantIn(t, r.model.Calls()[2].Prompt, "title: Total skips", "Thanks, I will fix it.")
		wantIn(t, r.model.Calls()[3].Prompt, "We sell by weight now.")
		r.wantStatus("failure", "1 high")
	})
}

func TestAMaintainerOverridesOneHeadWhoseReviewIsIncomplete(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		r.open()
		r.ci().WantExit(9)
		down := func(harness.Call) harness.Reply {
			return harness.Reply{Status: http.StatusUnauthorized, Content: "the key has expired"}
		}
		r.model.Handle("", down)
		push := func(name string) {
			r.repo.Commit("Add more", harness.Files{"cart/" + name + ".go": "package cart\n\nvar " + name + " = 1\n"})
			r.push()
		}
		push("one")
		r.ci().WantExit(9)
		const override = "/clawrun override The model is down."
		for i, step := range []struct{ who, says, want string }{
			{author, override, "only a maintainer"},
			{colleague, override, "excuses no finding"},
			{colleague, "/clawrun accept " + r.idOf("Total skips") + " We ship today.", "still incomplete"},
			{colleague, "/clawrun override", "give a reason"},
		} {
			r.say(step.who, step.says)
			r.respond()
			r.awaitReply(i+1, step.want)
		}
		r.wantStatus("error", "HTTP 401")
		wantIn(t, r.summary(), "review: incomplete")

		r.say(colleague, override)
		for range 2 {
			r.ci().WantExit(0)
			r.wantStatus("success", "overridden by colleague: The model is down.")
			wantIn(t, r.summary(), "review: overridden", "Overridden by colleague: The model is down.", "the key has expired")
		}

		r.say(colleague, override)
		push("two")
		r.ci().WantExit(4)
		r.awaitReply(6, "another commit")
		r.wantStatus("error", "")
		harness.NewCLI(t, r.repo.Dir, r.serverEnv()...).Run("stats", "--json", "--repo", r.address()).WantExit(0).WantStdout(`"overrides": 1`)
	})
}

func TestAnOverrideIsNotTheAuthorsNorThatOfAnEditedComment(t *testing.T) {
	t.Parallel()
	r := newRig(t, "github")
	r.host.(gitHub).api.Grant(author, "admin")
	r.model.Fail(10, http.StatusUnauthorized, "the key has expired")
	r.open()
	r.ci().WantExit(4)
	r.say(author, "/clawrun override I am sure.")
	r.say(colleague, "Hello.")
	r.edit(r.saidBy(colleague), "/clawrun override I am sure.")
	r.respond()
	r.awaitReply(2, "the author of a pull request may not")
	r.awaitReply(2, "who edited")
	r.wantStatus("error", "")
}

func TestTheServerTellsOfAnOutageAndAnOverrideLastsUntilABlockerIsFound(t *testing.T) {
	t.Parallel()
	r := newRig(t, "gitlab")
	r.model.Handle("", silent)
	r.serve()
	r.open()
	r.awaitStatus("success")
	r.model.Handle("", func(harness.Call) harness.Reply {
		return harness.Reply{Status: http.StatusServiceUnavailable, Content: "down for now"}
	})
	r.repo.Commit("Add more", harness.Files{"cart/more.go": "package cart\n\nvar more = 1 // BUG(high): More is one\n"})
	r.push()
	eventually(t, "the summary to tell of the outage", func() bool { return strings.Contains(r.summary(), "the review is held up") })
	if shown, _, _ := strings.Cut(r.summary(), "<!-- clawrun-data"); strings.Contains(shown, "review: pass") || strings.Contains(shown, "feat_") {
		t.Error(shown)
	}
	r.say(colleague, "/clawrun override The model is down.")
	wantIn(t, r.awaitStatus("success"), "overridden by colleague")
	r.model.Handle("", nil)
	r.awaitStatus("failure")
}

func TestAnAdvisoryReviewCommentsAndNeverBlocks(t *testing.T) {
	t.Parallel()
	wantAdvice := func(r *rig) {
		t.Helper()
		r.wantStatus("success", "advisory: 1 high")
		r.wantCounts(1, 2, 0)
		for _, c := range r.comments() {
			if shown, _, _ := strings.Cut(c.body, "<!-- clawrun-data"); strings.Contains(strings.ToLower(shown), "block") {
				t.Error(shown)
			}
		}
	}
	r := newRig(t, "gitlab")
	r.open()
	r.job().Run("ci", "--pull-request", "--fail-on", "none", "--publish", r.kind).WantExit(0)
	wantAdvice(r)
	r.repo.Commit("Add more", harness.Files{"cart/more.go": "package cart\n\nvar more = 1\n"})
	r.model.Fail(10, http.StatusUnauthorized, "the key has expired")
	r.job().Run("ci", "--pull-request", "--fail-on", "none", "--publish", r.kind)
	r.wantStatus("success", "review incomplete")

	for _, config := range []string{"", `{"repos":[{"match":"**","failOn":"none"}]}`} {
		r, setting := newRig(t, "gitlab"), "CLAWPATCH_FAIL_ON=none"
		if config != "" {
			harness.WriteFiles(t, r.state, harness.Files{"server.json": config})
			setting = "CLAWPATCH_CONFIG=" + r.state + "/server.json"
		}
		server := r.serve(setting)
		r.open()
		r.settle(server)
		wantAdvice(r)
	}
}

func TestABlockerThatIsKnownDuringAnOutageIsToldAndBarsAnOverride(t *testing.T) {
	t.Parallel()
	r := newRig(t, "gitlab")
	search := "package search\n"
	for i := range 6000 {
		search += fmt.Sprintf("\nvar value%d = %[1]d\n", i)
	}
	r.repo.Commit("Add a part that needs questions of its own", harness.Files{"search/search.go": search})
	r.model.Handle("", func(call harness.Call) harness.Reply {
		if strings.Contains(call.Prompt, "BUG(high)") {
			return harness.DefaultReply(call)
		}
		return harness.Reply{Status: http.StatusServiceUnavailable, Content: "down for now"}
	})
	r.serve()
	r.open()
	wantIn(t, r.awaitStatus("failure"), "1 high", "review incomplete")
	r.say(colleague, "/clawrun override The model is down.")
	r.awaitReply(1, "excuses no finding")

	r.say(colleague, "/clawrun accept "+r.idOf("Total skips")+" We ship today.")
	r.awaitReply(2, "accepted")
	r.model.Handle("", nil)
	wantIn(t, r.awaitStatus("success"), "warn: 1 medium")
	r.wantCounts(1, 2, 2)
}

func TestAnAdvisoryPassIsNotRepeatedUnderAGate(t *testing.T) {
	t.Parallel()
	advise := func(r *rig) {
		r.open()
		r.job().Run("ci", "--pull-request", "--fail-on", "none", "--publish", r.kind).WantExit(0)
	}
	withServer := newRig(t, "gitlab")
	advise(withServer)
	withServer.serve()
	withServer.say(colleague, "/clawrun dismiss "+withServer.idOf("Mean divides")+" It is meant.")
	wantIn(t, withServer.awaitStatus("pending"), "/clawrun review")
	withServer.say(colleague, "/clawrun review")
	wantIn(t, withServer.awaitStatus("failure"), "1 high, 1 low")
	withServer.model.WantCount(1)

	// What could not be placed is a gap only where it might have gated.
	r := newRig(t, "gitlab")
	r.model.Handle("", func(harness.Call) harness.Reply {
		return harness.ReviewReply(harness.NewFinding("critical", "The key is logged", "nowhere.go", 1))
	})
	advise(r)
	r.ci().WantExit(10)
	r.wantStatus("error", "could not be kept")
}
