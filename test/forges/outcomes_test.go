package forges

import (
	"net/http"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

type figures struct{ Changes, Fixed, Wrong, Accepted, MergedOpen, Open, Overrides int }

const neverEmpty = "The checkout never passes an empty cart."

var beforeMerge, afterMerge = figures{Changes: 1, Wrong: 1, Open: 2}, figures{Changes: 1, Wrong: 1, MergedOpen: 2}

func statsOf(server *servetest.Server) figures {
	return servetest.JSON[figures](server.Get("/v1/stats"))
}

func lessonsPage(server *servetest.Server) string {
	repos := servetest.JSON[struct{ Repos []struct{ ID string } }](server.Get("/v1/repos")).Repos
	return "/repos/" + repos[0].ID + "/lessons"
}

func (r *rig) address() string {
	switch h := r.host.(type) {
	case gitHub:
		return strings.TrimSuffix(h.api.PullURL(1), "/pull/1")
	case gitLab:
		return h.api.WebURL()
	default:
		return h.(gitea).url + "/" + h.(gitea).name
	}
}

// dismissMean opens the pull request, and dismisses one of its three findings.
func (r *rig) dismissMean(server *servetest.Server) {
	r.open()
	r.awaitStatus("failure")
	r.say(author, "/clawrun dismiss "+r.idOf("Mean divides")+" "+neverEmpty)
	r.awaitReply(1, "dismissed")
	if got := statsOf(server); got != beforeMerge || strings.Contains(server.Get(lessonsPage(server)).Body, neverEmpty) {
		r.t.Fatalf("before the merge: %+v, or a lesson", got)
	}
}

func TestTheServerLearnsOfAMergeByItsEventOrByLooking(t *testing.T) {
	t.Run("event", func(t *testing.T) {
		onEveryForge(t, func(t *testing.T, r *rig) {
			server := r.serve("CLAWPATCH_DATABASE_URL=" + postgres.NewDatabase(t))
			r.dismissMean(server)
			r.merge()
			eventually(t, "the merge", func() bool { return statsOf(server) == afterMerge })
			server.Get(lessonsPage(server)).Want(http.StatusOK, ">"+neverEmpty)
		})
	})
	t.Run("looking", func(t *testing.T) {
		onEveryForge(t, func(t *testing.T, r *rig) {
			server := r.serve()
			r.dismissMean(server)
			r.settle(server)
			server.Kill()
			r.merge()
			server = r.start("CLAWPATCH_CATCH_UP_MS=1000")
			eventually(t, "the merge", func() bool { return statsOf(server) == afterMerge })
			r.model.WantCount(1)
		})
	})
}

func TestOnlyAPullRequestThatMergedTeachesTheNext(t *testing.T) {
	for name, isMerged := range map[string]bool{"merged": true, "closed": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "github")
			server := r.serve("CLAWPATCH_CATCH_UP_MS=1000")
			r.dismissMean(server)
			if isMerged {
				r.merge()
			} else {
				r.host.(gitHub).close(1)
			}
			r.settle(server)
			r.repo.Git("reset", "--quiet", "--hard", "main")
			r.repo.Commit("Add a median", harness.Files{"cart/median.go": "package cart\n\nvar median = 1 // BUG(high): The median is one\n"})
			r.open()
			r.awaitStatus("failure")
			if prompt := r.model.Calls()[1].Prompt; strings.Contains(prompt, "> #1, cart/cart.go: Mean divides by zero -- "+neverEmpty) != isMerged {
				t.Errorf("the next prompt:\n%s", prompt)
			}
		})
	}
}

func TestADismissalOfTheBasesFindingTeachesOnceItHasMerged(t *testing.T) {
	t.Parallel()
	r := newRig(t, "github")
	r.repo.Git("branch", "--force", "main", "feature")
	server := r.serve()
	server.Await(server.Submit(r.repo.Dir, "main", ""), "completed")
	r.repo.Commit("Count more", harness.Files{"cart/cart.go": strings.Replace(cartAfter, "return len(prices)", "return len(prices) + 1", 1)})
	r.open()
	r.awaitStatus("success")
	r.say(author, "/clawrun dismiss "+r.idOf("Mean divides")+" "+neverEmpty)
	r.awaitReply(1, "dismissed")
	if strings.Contains(server.Get(lessonsPage(server)).Body, neverEmpty) {
		t.Error("an open pull request has taught")
	}
	r.merge()
	server.Get(lessonsPage(server)).Want(http.StatusOK, neverEmpty)
}

func TestATeamOnCIJobsAloneGetsItsFiguresAndRulesFromTheSummaries(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		r.open()
		r.ci().WantExit(9)
		r.say(colleague, "/clawrun dismiss "+r.idOf("Mean divides")+" "+neverEmpty)
		r.say(colleague, "/clawrun accept "+r.idOf("The label")+" "+neverEmpty)
		r.respond()
		r.repo.Commit("Sum all", harness.Files{"cart/cart.go": strings.Replace(cartAfter, "sum(prices[1:]) // BUG(high): Total skips the first price", "sum(prices)", 1)})
		r.push()
		r.ci().WantExit(0)

		address := r.address()
		elsewhere, laptop := harness.NewCLI(t, harness.TempDir(t), r.serverEnv()...), harness.NewCLI(t, r.repo.Dir, r.serverEnv()...)
		again := strings.Replace(address, "://", "://me:made-up-password@", 1) + ".git"
		got := harness.JSON[figures](elsewhere.Run("stats", "--json", "--repo", address, "--repo", again).WantExit(0).WantAbsent("made-up-password"))
		if got != (figures{Changes: 1, Fixed: 1, Wrong: 1, Accepted: 1}) {
			t.Errorf("the figures: %+v", got)
		}
		r.repo.Git("remote", "add", "origin", address+".git")
		laptop.Run("rules", "suggest", "--from-forge").WantExit(0).WantStderr("nothing to suggest")
		r.merge()
		laptop.Run("rules", "suggest", "--from-forge").WantExit(0).WantStdout("+++ b/REVIEW.md", "): "+neverEmpty)
		laptop.Run("stats", "--from-forge").WantExit(0).WantStdout(address, "33%")
	})
}

func TestCIJobsThatShareADatabaseLearnFromWhatMerged(t *testing.T) {
	t.Parallel()
	r, shared := newRig(t, "github"), []string{"CLAWPATCH_DATABASE_URL=" + postgres.NewDatabase(t), "CLAWPATCH_PROJECT=shop"}
	r.open()
	r.ci(shared...).WantExit(9)
	r.say(colleague, "/clawrun dismiss "+r.idOf("Mean divides")+" "+neverEmpty)
	r.respond(shared...)
	laptop := harness.NewCLI(t, r.repo.Dir, shared...)
	laptop.Run("rules", "lessons").WantExit(0).WantAbsent(neverEmpty)
	r.repo.Git("switch", "--quiet", "main")
	r.repo.Git("merge", "--quiet", "--squash", "feature")
	r.repo.Commit("Squashed", nil)
	laptop.Run("rules", "lessons").WantExit(0).WantStdout("#1", neverEmpty)
}
