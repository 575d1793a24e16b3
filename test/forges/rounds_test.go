package forges

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
)

const skipsTheFirst = "Total skips the first price"

func silent(harness.Call) harness.Reply { return harness.ReviewReply() }

// forgetful reviews a pull request with nothing but what the pull request remembers: in jobs with
// no state, or on a server that loses its disk before each step.
type forgetful struct {
	*rig
	onServer bool
}

func withNoState(t *testing.T, kind string, test func(*testing.T, forgetful)) {
	t.Parallel()
	for name, onServer := range map[string]bool{"in jobs": false, "on the server": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, forgetful{newRig(t, kind), onServer})
		})
	}
}

// after does something on the forge, has the job or the server act on it, and checks the status.
func (f forgetful) after(event func(), job func(...string) *harness.Result, status string) {
	f.t.Helper()
	if f.onServer {
		harness.Must(f.t, os.RemoveAll(f.state))
		harness.Must(f.t, os.Mkdir(f.state, 0o755))
		server := f.serve()
		event()
		f.settle(server)
		server.Kill()
	} else {
		event()
		job()
	}
	f.wantStatus(status, "")
}

func (f forgetful) afterPush(files harness.Files, status string) {
	f.t.Helper()
	f.repo.Commit("Go on", files)
	f.after(f.push, f.ci, status)
}

func (f forgetful) afterSaying(body, status string) {
	f.t.Helper()
	f.after(func() { f.say(colleague, body) }, f.respond, status)
}

func TestABlockerStandsThroughACommandAndATypoUntilAGuardFixesItAndAgainOnceThatIsReverted(t *testing.T) {
	withNoState(t, "gitlab", func(t *testing.T, f forgetful) {
		f.after(f.open, f.ci, "failure")
		f.model.Handle("", silent)
		f.afterSaying("/clawrun review", "failure")
		f.model.WantCount(1)
		f.afterPush(harness.Files{"README.md": "A shop.\n"}, "failure")

		f.model.Handle("", func(call harness.Call) harness.Reply {
			return harness.RoundReply([]harness.Statement{harness.Say(call.ID(skipsTheFirst), "fixed", "web/page.go", 4)})
		})
		page := f.repo.Read("web/page.go")
		f.afterPush(harness.Files{"web/page.go": strings.Replace(page, "nil", "withHeading()", 1)}, "success")
		wantIn(t, f.findingOn("Total skips").body, "Fixed by "+f.repo.Head()[:10])

		f.model.Handle("", silent)
		f.afterPush(harness.Files{"web/page.go": page}, "failure")
		if thread := f.findingOn("Total skips"); thread.resolved || !strings.Contains(thread.body, "blocks the merge") {
			t.Errorf("the thread was not reopened: %+v", thread)
		}
		f.wantCounts(1, 2, 1)
	})
}

func TestADismissalCoversItsFindingInAnyWordsUntilItIsReopened(t *testing.T) {
	withNoState(t, "gitlab", func(t *testing.T, f forgetful) {
		f.after(f.open, f.ci, "failure")
		id := f.idOf("Total skips")
		f.afterSaying("The first entry is a heading. /clawrun dismiss "+id, "success")
		f.model.Handle("", reworded(skipsTheFirst, "critical"))
		f.afterPush(harness.Files{"cart/cart.go": "package cart\n\nvar unit = 1\n" + strings.TrimPrefix(cartAfter, "package cart\n")}, "success")
		wantIn(t, f.model.Calls()[1].Prompt, "The first entry is a heading.")
		wantIn(t, f.summary(), "Dismissed by colleague: The first entry is a heading.")
		f.wantCounts(1, 2, 1)

		f.afterSaying("/clawrun reopen", "failure")
		f.model.Handle("", silent)
		f.afterPush(harness.Files{"README.md": "A shop.\n"}, "failure")
		f.afterSaying("/clawrun accept "+id+" We ship today.", "success")
		wantIn(t, f.findingOn("Total skips").body, "Accepted by colleague: We ship today.")
	})
}

func TestTheMergeQueueAsksNothingAndKeepsTheVerdict(t *testing.T) {
	withNoState(t, "github", func(t *testing.T, f forgetful) {
		f.after(f.open, f.ci, "failure")
		f.model.Handle("", silent)
		base := f.repo.Git("rev-parse", "main")
		queue := func(status string) {
			f.repo.Git("checkout", "--quiet", "-B", "queue", "main")
			f.repo.Git("merge", "--quiet", "--no-ff", "-m", "Queued for "+status, "feature")
			group := fmt.Sprintf(`"merge_group":{"head_sha":%q,"head_ref":"refs/heads/gh-readonly-queue/main/pr-1-%s","base_sha":%[2]q,"base_ref":"refs/heads/main"}`, f.repo.Head(), base)
			f.after(func() { f.host.(gitHub).deliver("merge_group", `"action":"checks_requested",`+group) }, func(...string) *harness.Result {
				return f.job(eventEnv(t, "{"+group+"}")...).Run("ci", "--since", base, "--fail-on", "high", "--publish", "github")
			}, status)
			f.repo.Git("checkout", "--quiet", "feature")
		}
		queue("failure")
		f.afterSaying("/clawrun dismiss "+f.idOf("Total skips")+" It is meant.", "success")
		summary := f.summary()
		queue("success")
		if f.model.WantCount(1); f.summary() != summary {
			t.Errorf("the queue's review changed the summary:\n%s", f.summary())
		}
	})
}

func TestEachOfThreeHundredBlockersIsNamedAndNoneIsLost(t *testing.T) {
	withNoState(t, "github", func(t *testing.T, f forgetful) {
		files := harness.Files{}
		for i := range 299 {
			name := fmt.Sprintf("rules/rule_%d.go", i/10)
			files[name] = strings.Replace(files[name], "package rules\n", "", 1)
			files[name] = "package rules\n" + files[name] + fmt.Sprintf("\nfunc Rule%d() int {\n\treturn %[1]d // BUG(high): Rule %[1]d of the discounts lets an order through unpaid\n}\n", i)
		}
		f.repo.Commit("Add rules", files)
		f.after(f.open, f.ci, "failure")
		ids := findingID.FindAllString(f.summary(), -1)
		if len(ids) < 300 {
			t.Fatalf("the summary names %d findings:\n%.3000s", len(ids), f.summary())
		}
		f.model.Handle("", silent)
		threads := f.inline()
		f.afterPush(harness.Files{"README.md": "A shop.\n"}, "failure")
		f.wantStatus("failure", "300 high")
		if !slices.Equal(threads, f.inline()) {
			t.Errorf("a thread has lost what the summary could not keep:\n%s", f.inline()[0].body)
		}
		f.afterSaying("/clawrun dismiss "+ids[299]+" It is meant.", "failure")
		f.wantStatus("failure", "299 high")
		wantIn(t, f.summary(), ids...)
	})
}

func TestAReviewThatCouldNotReadTheSummaryDoesNotClearItsBlocker(t *testing.T) {
	withNoState(t, "github", func(t *testing.T, f forgetful) {
		f.after(f.open, f.ci, "failure")
		f.model.Handle("", silent)
		f.repo.Commit("Go on", harness.Files{"README.md": "A shop.\n"})
		api, gate := f.host.(gitHub).api, f.model.Hold()
		api.Inject(githubtest.Fault{Kind: githubtest.Forbidden, Method: http.MethodGet, Suffix: "/issues/1/comments"})
		if !f.onServer {
			gate.Release()
			f.job().Run("ci", "--since", "main", "--fail-on", "high", "--publish", "github").WantExit(1).WantStderr("review again")
			f.wantStatus("error", "review again")
			return
		}
		// The run's acceptance and its start both read it.
		api.Inject(githubtest.Fault{Kind: githubtest.Forbidden, Method: http.MethodGet, Suffix: "/issues/1/comments"})
		f.after(func() {
			f.push()
			gate.WaitFor(1)
			gate.Release()
			f.awaitStatus("failure")
		}, nil, "failure")
	})
}

func TestALargeChangeIsDescribedWhole(t *testing.T) {
	t.Parallel()
	r, files := newRig(t, "gitlab"), harness.Files{}
	for _, name := range []string{"billing", "search"} {
		files[name+"/a.go"] = "package " + name + "\n"
		for i := range 3000 {
			files[name+"/a.go"] += fmt.Sprintf("\nvar %sValue%d = %[2]d\n", name, i)
		}
	}
	r.repo.Commit("Add two parts", files)
	r.model.Handle("", func(call harness.Call) harness.Reply {
		return harness.JSONReply(map[string]any{"findings": []harness.Finding{}, "summary": "Adds " + strings.Join(call.Paths(), " and ") + ". That is all."})
	})
	r.open()
	r.ci().WantExit(0)
	if _, described, _ := strings.Cut(r.summary(), "**The change:**"); r.model.Count() < 2 || !strings.Contains(described, "billing/a.go") || !strings.Contains(described, "search/a.go") {
		t.Errorf("%d calls:\n%s", r.model.Count(), r.summary())
	}
}

func TestADismissalOfAFindingOfTheBaseStaysWithItsPullRequestUntilThatMerges(t *testing.T) {
	t.Parallel()
	r := newRig(t, "gitlab")
	r.repo.Git("branch", "--force", "main", "feature")
	shared := "CLAWPATCH_STATE_DIR=" + r.state
	r.job(shared).Run("review", "--all").WantExit(0)
	r.repo.Commit("Add a name", harness.Files{"cart/cart.go": cartAfter + "\nconst Name = 1\n"})
	r.open()
	r.ci(shared).WantExit(0)
	id := r.idOf("Total skips")
	r.say(author, "/clawrun dismiss "+id+" It is meant.")
	r.respond(shared)
	r.ci(shared)
	wantIn(t, r.summary(), "Dismissed by author")

	r.repo.Git("checkout", "--quiet", "main")
	r.job(shared).Run("report", "--status", "open").WantStdout(id)
	r.repo.Git("merge", "--quiet", "feature")
	r.job(shared).Run("report", "--status", "false-positive").WantStdout(id)
}

func TestADismissalDuringARoundDoesNotCoverWhatThatFindsGraverOnEditedCode(t *testing.T) {
	withNoState(t, "gitlab", func(t *testing.T, f forgetful) {
		f.after(f.open, f.ci, "failure")
		dismissal := "/clawrun dismiss " + f.idOf("Total skips") + " The first entry is a heading."
		f.repo.Commit("Skip more", harness.Files{"cart/cart.go": strings.Replace(cartAfter, "[1:]) // BUG(high)", "[2:]) // BUG(critical)", 1)})
		gate, done := f.model.Hold(), make(chan struct{})
		f.after(func() {
			f.push()
			if !f.onServer {
				go func() { f.ci(); close(done) }()
			}
			gate.WaitFor(1)
			f.say(colleague, dismissal)
			if !f.onServer {
				f.respond()
			}
			f.awaitReply(1, "dismissed")
			gate.Release()
		}, func(...string) *harness.Result { <-done; return nil }, "failure")
		f.afterSaying("/clawrun review", "failure")
		f.afterSaying(dismissal, "success")
		f.afterSaying("/clawrun review", "success")
		f.model.WantCount(2)
	})
}

func TestAFixThatAPersonRejectsDoesNotEndTheFindingAgain(t *testing.T) {
	withNoState(t, "gitlab", func(t *testing.T, f forgetful) {
		summing := func(code string) harness.Files {
			return harness.Files{"cart/cart.go": strings.Replace(cartAfter, "sum(prices[1:]) // BUG(high): "+skipsTheFirst, code, 1)}
		}
		saysFixed := func(call harness.Call) harness.Reply {
			return harness.RoundReply([]harness.Statement{harness.Say(call.ID(skipsTheFirst), "fixed", "cart/cart.go", 8)})
		}
		f.after(f.open, f.ci, "failure")
		f.model.Handle("", saysFixed)
		f.afterPush(summing("sum(prices[2:])"), "success")
		f.afterSaying("/clawrun reopen "+f.idOf("Total skips"), "failure")
		f.afterSaying("/clawrun review", "failure")
		f.model.WantCount(2)
		f.afterPush(harness.Files{"cart/more.go": "package cart\n\nvar more = 1\n"}, "failure")
		f.model.Handle("", silent)
		f.afterPush(harness.Files{"cart/more.go": "package cart\n\nvar more = 2\n"}, "failure")
		f.model.Handle("", saysFixed)
		f.afterPush(summing("sum(prices)"), "success")
	})
}
