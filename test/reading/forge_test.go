package reading_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/clawrun/clawrun/internal/forge/github/githubtest"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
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
