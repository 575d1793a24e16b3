package github_test

import (
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
)

func (f *fixture) wantStatus(state, text string) {
	f.t.Helper()
	statuses := f.api.Statuses()
	last := statuses[len(statuses)-1]
	if f.wantIn(last.Description, text); last.State != state {
		f.t.Fatalf("the status is %+v, want %s", last, state)
	}
}

func (f *fixture) setPending() {
	f.t.Helper()
	_, _, err := f.client().Publisher(f.target).Begin(f.t.Context(), f.git.Head(), false)
	harness.Must(f.t, err)
}

func (f *fixture) against(base string, complete bool) *report.Report {
	r := f.report()
	r.Base, r.Coverage.Complete = base, complete
	return r
}

func TestAVerdictOutlastsWhatIsUnfinishedUntilTheMergeBaseChanges(t *testing.T) {
	for name, pull := range map[string]int{"on a pull request": 1, "on a push": 0} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.target.PullRequest = pull
			f.publish(f.against("aaaaaaaa", true))
			writes := f.api.Writes()
			f.setPending()
			harness.Must(t, f.client().Publisher(f.target).SetError(t.Context(), f.git.Head(), "killed"))
			if f.publish(f.against("aaaaaaaa", false)); f.api.Writes() != writes {
				t.Errorf("statuses %+v, comments %+v", f.api.Statuses(), f.api.Comments())
			}
			f.publish(f.against("bbbbbbbb", false))
			f.wantStatus("error", "incomplete")
		})
	}
}

func TestAReviewAgainstTheFormerBaseSetsNoVerdict(t *testing.T) {
	f := newFixture(t)
	f.git.Git("branch", "release", "main")
	f.target.BaseBranch = "release"
	f.publish(f.report())
	f.wantStatus("pending", "the base has changed")

	f.target.BaseBranch = "main"
	f.publish(f.report(finding("a", 10, 10)))
	f.target.BaseBranch = "release"
	f.publish(f.report())
	f.wantStatus("failure", "1 high")
}

func TestACommitHasTheWorstStatusOfItsOpenPullRequests(t *testing.T) {
	f := newFixture(t)
	f.git.Git("branch", "parent", "main")
	const first, second, neverReviewed = 1, 2, 3
	f.api.OpenPull("feature", "parent")
	f.api.OpenPull("feature", "parent")
	on := func(pull int) *fixture {
		f.target.PullRequest = pull
		return f
	}
	on(first).setPending()
	on(second).setPending()
	on(second).publish(f.report())
	f.wantStatus("pending", "(pull request 1)")
	on(first).publish(f.report(finding("a", 10, 10)))
	for _, pull := range []int{second, 0} {
		on(pull).publish(f.report())
		f.wantStatus("failure", "fail: 1 high (pull request 1)")
	}

	// The first one's job has not started yet.
	f.git.Commit("Push again", harness.Files{"note": "x\n"})
	on(second).publish(f.report())
	f.wantStatus("pending", "a review is due (pull request 1)")
	on(first).publish(f.report())
	f.wantStatus("success", "pass")

	on(second).publish(f.report(finding("a", 10, 10)))
	f.api.EditPull(second, func(pull *githubtest.Pull) { pull.Closed = true })
	harness.Must(t, f.client().Publisher(f.target).Refresh(t.Context(), f.git.Head()))
	f.wantStatus("success", "pass")

	on(first).publish(f.report(finding("a", 10, 10)))
	harness.Must(t, f.client().Publisher(on(neverReviewed).target).SetSkipped(t.Context(), f.git.Head(), "its base is skipped", false))
	f.wantStatus("failure", "(pull request 1)")
}

func TestALongListOfPullRequestsIsReadBackToTheCommitsFirstStatus(t *testing.T) {
	f := newFixture(t)
	touch := func(number int, at time.Time) {
		f.api.EditPull(number, func(pull *githubtest.Pull) { pull.UpdatedAt = at })
	}
	f.publish(f.report(finding("a", 10, 10)))
	touch(1, f.now())
	f.elapsed.Add(int64(90 * 24 * time.Hour))
	for range 100 {
		touch(f.api.OpenPull("main", "main"), f.now())
	}
	f.target.PullRequest = f.api.OpenPull("feature", "main")
	f.publish(f.report())
	f.wantStatus("failure", "(pull request 1)")
}

func TestAnOverridePassesItsHeadInTheMergeQueueToo(t *testing.T) {
	f := newFixture(t)
	record := &findings.Record{Name: "#1", Overrides: []findings.Override{{Head: f.git.Head(), BaseBranch: "main", By: "ana", Reason: "It is down."}}}
	f.target.MergeQueue = true
	queue := func(message string) {
		f.git.Git("checkout", "-B", "queue", "main")
		f.git.Git("merge", "--no-ff", "-m", message, "feature")
		_, err := f.client().Publisher(f.target).Publish(t.Context(), f.against("aaaaaaaa", false), forge.Reviewed{Record: record})
		harness.Must(t, err)
		f.git.Git("checkout", "feature")
	}
	queue("First")
	f.wantStatus("success", "overridden by ana")
	f.git.Commit("Push again", harness.Files{"note": "x\n"})
	queue("Second")
	f.wantStatus("error", "incomplete")
}
