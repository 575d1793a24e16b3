package forges

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
)

// These are about what only one forge has.

func eventEnv(t *testing.T, event string) []string {
	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, harness.Files{"event.json": event})
	return []string{"GITHUB_REF=refs/heads/main", "GITHUB_EVENT_PATH=" + filepath.Join(dir, "event.json")}
}

func TestAWorkflowRunFindsAForksPullRequestAndACommandRunsNoLinterOnIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, "github")
	r.open()
	r.host.(gitHub).api.EditPull(1, func(pull *githubtest.Pull) { pull.Fork = visitor })
	event := eventEnv(t, fmt.Sprintf(`{"workflow_run":{"event":"pull_request","pull_requests":[],"head_sha":%q,"head_branch":"feature",`+
		`"head_repository":{"owner":{"login":"visitor"}}}}`, r.repo.Head()))
	r.repo.Git("checkout", "--quiet", "main")
	r.ci(event...).WantExit(2).WantStderr("check out the pull request's head")
	r.repo.Git("checkout", "--quiet", "feature")
	r.ci(event...).WantExit(9)
	r.wantCounts(1, 2, 0)

	harness.WriteFiles(t, r.state, harness.Files{"config.json": fmt.Sprintf(`{"lanes":[{"name":"lint","command":"touch %s/ran"}]}`, r.state)})
	r.say(colleague, "/clawrun review")
	r.job("CLAWPATCH_CONFIG="+r.state+"/config.json").Run("respond", "--lanes", "general,lint", "--publish", "github").WantExit(0)
	r.awaitReply(1, "does not run a linter on a fork")
	if _, ran := harness.ReadTree(t, r.state)["ran"]; ran {
		t.Error("the linter ran")
	}
	r.wantStatus("failure", "1 high")
}

func TestAPendingReviewIsNotTakenForABadLine(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"github", "gitea"} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, kind)
			r.open()
			switch h := r.host.(type) {
			case gitHub:
				h.api.BeginReview()
			case gitea:
				h.api(bot, "POST", "/pulls/1/reviews", `{"event":"PENDING","body":"A draft.","comments":[{"path":"cart/cart.go","new_position":7,"body":"Half a thought"}]}`)
			}
			r.ci().WantExit(9)
			r.wantCounts(1, 0, 0)
			if summary := r.summary(); !strings.Contains(summary, "has a pending review") || strings.Contains(summary, "refused") {
				t.Error(summary)
			}
		})
	}
}

func TestGiteaIsToldWhatItsAccountLacksAndIsRidOfAReviewThatWasCutOff(t *testing.T) {
	t.Parallel()
	r := newRig(t, "gitea")
	g := r.host.(gitea)
	g.api(owner, "PUT", "/collaborators/"+bot, `{"permission":"write"}`)
	r.open()
	g.api(bot, "POST", "/pulls/1/reviews", `{"event":"PENDING","body":"Cut off.","comments":[{"path":"cart/cart.go","new_position":8,"body":"<!-- clawrun finding a b -->"}]}`)
	r.ci().WantExit(9)
	r.say(author, "/clawrun dismiss "+r.idOf("Total skips")+" It is meant.")
	r.respond()
	r.awaitReply(1, "an account that administers the repository")
	r.wantCounts(1, 2, 1)
	r.wantStatus("failure", "1 high")
}

func TestATestMergeIsComparedWithItsOwnParent(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"github", "gitlab"} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, kind)
			r.open()
			head := r.repo.Head()
			// The forge's idea of the base stays at main.
			r.repo.Git("checkout", "--quiet", "-b", "merge", "main")
			r.repo.Commit("Someone else's", harness.Files{"tax/tax.go": "package tax\n\n// BUG(critical): Tax is wrong\n"})
			r.repo.Git("merge", "--quiet", "--no-ff", "-m", "Test merge", "feature")
			r.ci("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=" + head).WantExit(9)
			r.wantCounts(1, 2, 0)
			if state, text := r.status(head); state != "failure" || text != "fail: 1 high, 1 medium, 1 low" {
				t.Errorf("the head's status is %s (%s)", state, text)
			}
		})
	}
}
