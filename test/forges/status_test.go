package forges

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
	"github.com/clawrun/clawrun/test/harness/gitlabtest"
)

// manyPulls is a host that can have several pull requests.
type manyPulls interface {
	openAgainst(base string)
	close(number int)
	jobEnvFor(number int) []string
}

// stack makes the branch parent of all that has findings, and leaves a harmless commit on top.
func (r *rig) stack() {
	r.repo.Git("branch", "parent")
	r.repo.Commit("Add a name", harness.Files{"cart/name.go": "package cart\n\nconst Name = \"cart\"\n"})
}

func TestAPullRequestAgainstTheParentDoesNotTurnTheOneAgainstMainGreen(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"github", "gitea"} {
		t.Run(kind+" in jobs", func(t *testing.T) {
			t.Parallel()
			r := newRig(t, kind)
			r.stack()
			r.open()
			r.ci().WantExit(9)
			pulls := r.host.(manyPulls)
			pulls.openAgainst("parent")
			r.ci(pulls.jobEnvFor(2)...).WantExit(0)
			r.wantStatus("failure", "(pull request 1)")
			r.say(colleague, "/clawrun dismiss "+r.idOf("Total skips")+" It is meant.")
			r.respond()
			r.wantStatus("success", "")
		})
		t.Run(kind+" on the server", func(t *testing.T) {
			t.Parallel()
			r := newRig(t, kind)
			r.stack()
			server, pulls := r.serve(), r.host.(manyPulls)
			r.open()
			r.awaitStatus("failure")
			pulls.openAgainst("parent")
			eventually(t, "the second run", func() bool { return len(server.Runs("")) == 2 })
			r.settle(server)
			r.wantStatus("failure", "(pull request 1)")
			pulls.close(1)
			wantIn(t, r.awaitStatus("success"), "(pull request 2)")
		})
	}
}

func TestAPassOutlastsARerunThatIsKilledOrFails(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		r.model.Handle("", func(harness.Call) harness.Reply { return harness.ReviewReply() })
		r.open()
		r.ci().WantExit(0)
		summary, gate := r.summary(), r.model.Hold()
		job := r.job().Start("ci", "--pull-request", "--fresh", "--publish", r.kind)
		gate.WaitFor(1)
		job.Kill()
		r.wantStatus("success", "pass")

		server := r.serve()
		r.say(author, "/clawrun review --fresh")
		gate.WaitFor(2)
		server.Kill()
		r.wantStatus("success", "pass")
		if r.summary() != summary {
			t.Errorf("the summary has changed:\n%s", r.summary())
		}

		gate.Release()
		r.model.Fail(100, http.StatusUnauthorized, "the key has expired")
		r.job().Run("ci", "--pull-request", "--fresh", "--publish", r.kind).WantExit(4)
		r.settle(r.serve())
		r.wantStatus("success", "pass")
	})
}

func TestANewBaseStartsARound(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		r.stack()
		r.open()
		r.retarget("parent")
		r.ci().WantExit(0)

		gate, server := r.model.Hold(), r.serve()
		r.retarget("main")
		r.awaitStatus("pending")
		wantIn(t, r.summary(), "in progress")
		gate.Release()
		r.awaitStatus("failure")
		r.settle(server)
	})
}

func TestASkippedPullRequestIsToldSo(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		harness.WriteFiles(t, r.state, harness.Files{"server.json": `{"repos":[{"match":"**","skip":{"branches":["feat*"]}}]}`})
		r.serve("CLAWPATCH_CONFIG=" + r.state + "/server.json")
		r.open()
		wantIn(t, r.awaitStatus("success"), "skipped: its branch is in skip.branches")
		r.wantCounts(0, 0, 0)
		r.model.WantCount(0)
		r.say(author, "/clawrun review")
		r.awaitStatus("failure")
	})
}

func TestADraftIsToldThatItWaits(t *testing.T) {
	t.Parallel()
	r := newRig(t, "github")
	g := r.host.(gitHub)
	r.serve()
	g.api.EditPull(g.api.OpenPull("feature", "main"), func(pull *githubtest.Pull) { pull.Draft = true })
	g.changed(1, `"action":"opened"`)
	wantIn(t, r.awaitStatus("pending"), "skipped: a draft is reviewed once it is ready")
	r.model.WantCount(0)
}

func TestTheServersStatusGoesToGitLabsHeadPipeline(t *testing.T) {
	t.Parallel()
	r := newRig(t, "gitlab")
	g, head := r.host.(gitLab), r.repo.Head()
	r.repo.Git("checkout", "--quiet", "--detach", "main")
	r.repo.Git("merge", "--quiet", "--no-ff", "-m", "Merged results", "feature")
	merge := gitlabtest.Pipeline{ID: 41, SHA: r.repo.Head(), Ref: "refs/merge-requests/3/merge", Source: "merge_request_event"}
	r.repo.Git("checkout", "--quiet", "feature")
	awaitFailureIn := func(pipeline gitlabtest.Pipeline) {
		t.Helper()
		eventually(t, fmt.Sprint("a failure in pipeline ", pipeline.ID), func() bool {
			all := g.api.Statuses()
			return len(all) > 0 && all[len(all)-1].PipelineID == pipeline.ID && all[len(all)-1].Status == "failed"
		})
	}

	// The pipeline of the push comes late, and no other may stand in for it.
	g.api.SetHeadPipeline(gitlabtest.Pipeline{ID: 40, SHA: r.repo.Git("rev-parse", "main"), Ref: "feature", Source: "push"})
	r.serve()
	r.open()
	eventually(t, "the summary", func() bool { return len(r.ours("summary")) > 0 })
	g.api.SetHeadPipeline(merge)
	awaitFailureIn(merge)

	// Someone presses "Run pipeline".
	again := gitlabtest.Pipeline{ID: 42, SHA: head, Ref: "refs/merge-requests/3/head", Source: "merge_request_event"}
	g.api.SetHeadPipeline(again)
	g.deliver("Pipeline Hook", `"object_kind":"pipeline","object_attributes":{"id":42,"status":"pending"},"merge_request":{"iid":3}`)
	awaitFailureIn(again)
	for _, status := range g.api.Statuses() {
		if status.PipelineID != merge.ID && status.PipelineID != again.ID {
			t.Errorf("a status outside the head pipeline: %+v", status)
		}
	}

	g.api.SetHeadPipeline(gitlabtest.Pipeline{ID: 43, SHA: head, Ref: "feature", Source: "push", Protected: true})
	r.ci().WantExit(9).WantStderr("if the source branch is protected, the right to merge into it")
}

func TestAPipelineThatStartsDuringTheFirstReviewWaitsForIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, "gitlab")
	g, gate := r.host.(gitLab), r.model.Hold()
	defer gate.Release()
	r.serve()
	r.open()
	gate.WaitFor(1)
	g.api.SetHeadPipeline(gitlabtest.Pipeline{ID: 40, SHA: r.repo.Head(), Ref: "refs/merge-requests/3/head", Source: "merge_request_event"})
	g.deliver("Pipeline Hook", `"object_kind":"pipeline","object_attributes":{"id":40,"status":"pending"},"merge_request":{"iid":3}`)
	eventually(t, "the pipeline to have a pending status", func() bool {
		return slices.ContainsFunc(g.api.Statuses(), func(s gitlabtest.Status) bool { return s.PipelineID == 40 && s.Status == "pending" })
	})
}
