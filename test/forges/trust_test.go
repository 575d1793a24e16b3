package forges

import (
	"fmt"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
)

func TestAMergeThatTheAuthorMadeDoesNotVouchForItsParent(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		unread := r.repo.Head()
		r.repo.Git("reset", "--quiet", "--hard", "main")
		r.repo.Commit("Harmless", harness.Files{"notes.md": "Notes.\n"})
		r.repo.Git("merge", "--quiet", "--strategy", "ours", "-m", "Leave its code out", unread)
		r.open()
		gate := r.model.Hold()
		job := r.job().Start("ci", "--pull-request", "--fail-on", "high", "--publish", r.kind)
		gate.WaitFor(1)
		r.repo.Git("switch", "--quiet", "--detach")
		r.repo.Git("branch", "--force", "feature", unread)
		if g, isGitea := r.host.(gitea); isGitea {
			g.pushBranches("+feature")
			eventually(t, "the pull request to have the push", func() bool {
				return strings.Contains(g.api(owner, "GET", "/git/refs/pull/1/head", "").Body, unread)
			})
		}
		gate.Release()
		job.Wait().WantExit(0)
		if state, text := r.status(unread); state != "" {
			t.Errorf("a commit that nobody read has the status %s (%s)", state, text)
		}
	})
}

func TestADismissalDoesNotBringInARecordThatTheChangeWrote(t *testing.T) {
	t.Parallel()
	r := newRig(t, "gitlab")
	r.open()
	r.ci().WantExit(9)
	id := r.idOf("Total skips")
	r.repo.Commit("Dismiss it myself", harness.Files{".clawpatch/findings/" + id + ".json": fmt.Sprintf(`{"schemaVersion":1,"findingId":%q,
		"featureId":"feat_x","title":"Total skips the first price","category":"bug","severity":"high","confidence":"high","status":"open",
		"evidence":[{"path":"cart/cart.go","startLine":8,"endLine":8}],"history":[
		{"kind":"triage","status":"false-positive","createdAt":"2099-01-01T00:00:00.000Z"},
		{"kind":"revalidate","status":"open","createdAt":"2000-01-01T00:00:00.000Z"}]}`, id)})
	r.push()
	const inTheCheckout = "CLAWPATCH_STATE_DIR="
	r.ci(inTheCheckout).WantExit(9)
	r.repo.Git("reset", "--quiet", "--hard")
	r.say(colleague, "/clawrun dismiss "+r.idOf("Mean divides")+" It is never empty.")
	r.respond(inTheCheckout)
	r.wantStatus("failure", "1 high")
}

func TestADismissalDoesNotBringBackTheVerdictAgainstAnotherBase(t *testing.T) {
	t.Parallel()
	r := newRig(t, "github")
	g, server := r.host.(gitHub), r.serve()
	r.repo.Git("branch", "staging")
	r.repo.Commit("Add a name", harness.Files{"cart/name.go": "package cart\n\nconst Name = 1 // BUG(medium): Name is no name\n"})
	g.api.OpenPull("feature", "staging")
	retarget := func(fields, base string) {
		g.api.EditPull(1, func(pull *githubtest.Pull) { pull.Base = base })
		g.deliver("pull_request", fmt.Sprintf(`%s,"number":1,"pull_request":{"state":"open","head":{"sha":%q},"base":{"sha":%q}}`,
			fields, r.repo.Head(), r.repo.Git("rev-parse", base)))
	}
	retarget(`"action":"opened"`, "staging")
	r.awaitStatus("success")
	r.settle(server)

	gate := r.model.Hold()
	retarget(`"action":"edited","changes":{"base":{}}`, "main")
	gate.WaitFor(1)
	r.awaitStatus("pending")
	r.say(colleague, "/clawrun dismiss "+r.idOf("Name is")+" It is one.")
	r.awaitReply(1, "")
	r.wantStatus("pending", "")
	gate.Release()
	r.awaitStatus("failure")
}
