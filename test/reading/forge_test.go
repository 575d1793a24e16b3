package reading_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

// forcePushedParent stacks pr on a branch that then drops its commit. It returns that commit.
func forcePushedParent(r *rig) (dropped string) {
	dropped = r.branch("parent", "main", files{"parent.py": bug})
	r.branch("pr", "parent", files{"pr.py": "pr = 1\n"})
	r.repo.Git("branch", "-q", "-D", "parent")
	r.branch("parent", "main", files{"parent.py": "mended = 1\n"})
	r.repo.Git("switch", "-q", "pr")
	return dropped
}

func (r *rig) serve(api *githubtest.API, env ...string) *servetest.Server {
	state := harness.TempDir(r)
	return servetest.Start(r, harness.NewCLI(r, state, slices.Concat(env, []string{
		"CLAWPATCH_STATE_DIR=" + state, "CLAWPATCH_WEBHOOK_SECRET=" + servetest.WebhookSecret, "CLAWPATCH_PUSH_QUIET_MS=0", "CLAWPATCH_CATCH_UP_MS=0",
		"GITHUB_API_URL=" + api.URL(), "GITHUB_TOKEN=" + githubtest.Token, "CLAWPATCH_ALLOWED_REPOS=" + r.repo.Dir,
	})...))
}

// announce tells a server of pull request 1, and returns the run's id.
func (r *rig) announce(server *servetest.Server, base, baseBranch string) string {
	body := fmt.Sprintf(`{"action":"opened","number":1,"pull_request":{"state":"open","head":{"sha":%q,"ref":"pr"},"base":{"sha":%q,"ref":%q}},`+
		`"repository":{"full_name":"acme/shop","clone_url":%q}}`, r.repo.Head(), base, baseBranch, r.repo.Dir)
	server.Do("POST", "/v1/webhooks/github", body, servetest.DeliveryHeaders("pull_request", body, servetest.WebhookSecret)...)
	harness.Eventually(r, "a run", func() bool { return len(server.Runs("")) > 0 })
	return server.Runs("")[0].ID
}

func TestTheServerUsesTheBaseBranchAfterAForcePush(t *testing.T) {
	for name, isGone := range map[string]bool{"the commit is gone": true, "only the pull request has it": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, files{"a.py": "a = 1\n"})
			base := forcePushedParent(r)
			if isGone {
				base = "0123456789012345678901234567890123456789"
			}
			api := githubtest.New(t, r.repo.Dir)
			api.OpenPull("pr", "parent")
			server := r.serve(api, r.model.Env()...)
			server.Await(r.announce(server, base, "parent"), queue.Completed)
			r.wantSent("pr = 1", "it is wrong")
		})
	}
}

func (r *rig) job(api *githubtest.API, env ...string) *harness.CLI {
	return harness.NewCLI(r, r.repo.Dir, slices.Concat(env, api.Env(1), []string{"CLAWPATCH_STATE_DIR=" + harness.TempDir(r)})...)
}

func lastStatus(api *githubtest.API) githubtest.Status { return api.Statuses()[len(api.Statuses())-1] }

func TestAJobUsesTheBaseBranchAfterAForcePush(t *testing.T) {
	r := newRig(t, files{"a.py": "a = 1\n"})
	r.branch("parent", "main", files{"parent.py": "first = 1\n"})
	r.branch("pr", "parent", files{"pr.py": "pr = 1\n"})
	r.repo.Git("switch", "-q", "parent")
	forges := r.repo.Clone()
	r.repo.Git("switch", "-q", "pr")
	r.repo.Git("branch", "-q", "-f", "parent", "main")
	// The forge still calls a commit the base that no branch leads to.
	forges.Commit("Later", nil)
	forges.Git("branch", "pr", "origin/pr")
	api := githubtest.New(t, forges.Dir)
	api.OpenPull("pr", "parent")
	r.moveTo(r.repo.Clone())
	r.job(api, r.model.Env()...).Run("ci", "--pull-request", "--publish", "github").WantExit(0)
	r.wantSent("pr = 1", "first = 1")
}

func TestAJobThatLostItsKeyTurnsNothingGreen(t *testing.T) {
	r := newRig(t, files{"a.py": "a = 1\n"})
	r.propose(files{"a.py": bug, "prod.tfvars": "replicas = 2\n"})
	api := githubtest.New(t, r.repo.Dir)
	api.OpenPull("pr", "main")
	publish := []string{"ci", "--pull-request", "--publish", "github"}
	for _, want := range []string{"error", "failure"} {
		r.job(api).Run(publish...).WantExit(4).WantStderr("OPENAI_API_KEY")
		if got := lastStatus(api); got.State != want {
			t.Errorf("the status is %+v, want %s", got, want)
		}
		r.job(api, r.model.Env()...).Run(publish...).WantExit(0)
	}
	if summary := api.Comments()[0].Body; !strings.Contains(summary, "`prod.tfvars` (a likely secret file") {
		t.Errorf("the summary does not name the secret file:\n%s", summary)
	}
}

func TestAServerWithNoReviewerPassesNothing(t *testing.T) {
	r := newRig(t, files{"a.py": "a = 1\n"})
	r.propose(files{"a.py": bug})
	api := githubtest.New(t, r.repo.Dir)
	api.OpenPull("pr", "main")
	server := r.serve(api, "CLAWPATCH_RETRY_DELAY_MS=10")
	run := server.Await(r.announce(server, r.repo.Git("rev-parse", "main"), "main"), queue.Failed)
	if !strings.Contains(run.Reason, "OPENAI_API_KEY") {
		t.Errorf("the reason is %q", run.Reason)
	}
	harness.Eventually(t, "an error status", func() bool { return len(api.Statuses()) > 0 && lastStatus(api).State == "error" })
}

func TestAQuestionCarriesNoCredential(t *testing.T) {
	r := newRig(t, files{"a.py": "a = 1\n"})
	r.propose(files{"pay.py": payCode})
	api := githubtest.New(t, r.repo.Dir)
	api.OpenPull("pr", "main")
	api.Grant("colleague", "write")
	api.AddComment(githubtest.Comment{Pull: 1, Author: "colleague", Body: "/clawrun ask What is the key?"})
	r.model.Handle("reply", func(harness.Call) harness.Reply {
		return harness.JSONReply(map[string]string{"answer": "It is masked."})
	})
	r.job(api, r.model.Env()...).Run("respond", "--publish", "github").WantExit(0)
	r.wantSent("What is the key?", "KEY = '[redacted]'")
	r.wantNotSent(liveKey)
}
