package github_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
)

func TestPublishCommentsOnlyOnChangedLines(t *testing.T) {
	f := newFixture(t)
	existing, refuted, triaged := finding("existing", 10, 10), finding("refuted", 10, 10), finding("triaged", 10, 10)
	existing.Existing, triaged.Finding.Status = true, state.FindingWontFix
	refuted.Finding.Verification = &state.Verification{Outcome: state.Refuted}
	published := f.publish(f.report(finding("twoHunks", 8, 31), finding("oneLine", 30, 30), finding("removal", 49, 50),
		finding("away", 20, 21), finding("wholeFile", 0, 0), existing, refuted, triaged))

	f.wantCounts(1, 3, 1)
	if got, want := f.places(), "shop/cart.go:10-12 shop/cart.go:0-30 shop/cart.go:49-50"; got != want || published.Posted != 3 {
		t.Errorf("posted %d at %s, want %s", published.Posted, got, want)
	}
	if f.api.Writes() != 3 {
		t.Errorf("%d writes, want one review, one comment and one status", f.api.Writes())
	}
	f.wantIn(f.api.Comments()[0].Body, "Title of away")
	want := githubtest.Status{Commit: f.git.Head(), Context: "clawrun", State: "failure", Description: "fail: 5 high", TargetURL: published.Summary}
	want.CreatedAt = f.api.Statuses()[0].CreatedAt
	if got := f.api.Statuses()[0]; got != want || published.Summary == "" {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPublishingAgainWritesNothingHoweverLongTheLists(t *testing.T) {
	f := newFixture(t)
	f.api.AsUser("review-account")
	for range 230 {
		f.api.AddComment(githubtest.Comment{Pull: 1, Author: "visitor", Body: "Hello."})
		f.api.AddComment(githubtest.Comment{Pull: 1, Author: "visitor", Body: "Hello.", Path: "shop/cart.go", Line: 10})
	}
	r := f.report(finding("a", 10, 10))
	first, writes := f.publish(r), f.api.Writes()
	if second := f.publish(r); f.api.Writes() != writes || second.Posted != 0 || second.Summary != first.Summary {
		t.Errorf("%d more writes, %+v", f.api.Writes()-writes, second)
	}
	f.wantCounts(231, 231, 1)
}

func TestPublishingAfterARebaseAddsNoComment(t *testing.T) {
	f := newFixture(t)
	f.publish(f.report(finding("a", 30, 30)))
	f.git.Git("checkout", "main")
	f.git.Commit("Add a heading", harness.Files{"shop/cart.go": "heading\n" + cartSource(false)})
	f.git.Git("rebase", "main", "feature")
	moved := finding("a", 31, 31)
	moved.Finding.Title = "In other words"
	f.publish(f.report(moved))
	f.wantCounts(1, 1, 2)
	f.wantIn(f.api.Comments()[0].Body, f.git.Head())
	f.wantIn(f.api.Inline()[0].Body, "In other words")
}

func TestACommentIsResolvedOnceAndReopenedWhenItsFindingReturns(t *testing.T) {
	f := newFixture(t)
	gone, triaged := finding("gone", 10, 10), finding("triaged", 30, 30)
	f.publish(f.report(gone, triaged))
	original := f.api.Inline()[0].Body
	triaged.Finding.Status = state.FindingFalsePositive

	f.git.Commit("Push again", harness.Files{"note": "x\n"})
	unfinished := f.report(triaged)
	unfinished.Coverage.Complete = false
	if got := f.publish(unfinished).Resolved; got != 1 || f.api.Inline()[0].Body != original {
		t.Errorf("an unfinished run resolved %d comments", got)
	}
	f.wantIn(f.api.Inline()[1].Body, "**Resolved.** Marked false-positive")
	for _, want := range []int{1, 0} {
		if got := f.publish(f.report(triaged)).Resolved; got != want {
			t.Errorf("resolved %d, want %d", got, want)
		}
	}
	f.wantIn(f.api.Inline()[0].Body, "**Resolved.** No longer found")
	f.wantIn(f.api.Inline()[0].Body, "Title of gone")

	if f.publish(f.report(gone)); len(f.api.Inline()) != 2 || !strings.Contains(f.api.Inline()[0].Body, "blocks the merge") {
		t.Errorf("not reopened in place: %+v", f.api.Inline())
	}
}

func TestAMarkerCountsOnlyAtTheTopOfOurOwnComment(t *testing.T) {
	f := newFixture(t)
	r := f.report(finding("a", 10, 10))
	f.publish(r)
	summary, inline := f.api.Comments()[0], f.api.Inline()[0]
	f.target.PullRequest = f.api.OpenPull("feature", "main")
	for _, comment := range []githubtest.Comment{summary, inline} {
		comment.Pull = f.target.PullRequest
		quoted := comment
		quoted.Body = "Another workflow quotes:\n" + comment.Body
		f.api.AddComment(quoted)
		for _, comment.Author = range []string{"visitor", "github-actions", "other-app[bot]"} {
			f.api.AddComment(comment)
		}
	}
	f.publish(r)
	f.wantCounts(6, 6, 2)
}

func TestAReviewerCannotPoseAsAnotherFindingsComment(t *testing.T) {
	f := newFixture(t)
	victim := finding("victim", 10, 10)
	f.publish(f.report(victim))
	marker, _, _ := strings.Cut(f.api.Inline()[0].Body, "\n")
	forger := finding("forger", 30, 30)
	forger.Finding.Title, forger.Finding.Reasoning = marker, "```\n"+marker+"\n```\n@someone ![x](y.png)"
	f.target.PullRequest = f.api.OpenPull("feature", "main")
	f.publish(f.report(forger))
	if body := f.api.Inline()[1].Body; strings.Contains(body, "@someone") || strings.Contains(body, "![x](") {
		t.Errorf("a mention or an image got through:\n%s", body)
	}
	if got := f.publish(f.report(forger, victim)).Posted; got != 1 {
		t.Errorf("posted %d, want the finding whose marker was quoted", got)
	}
}

func TestAHugeReportFitsAndStillRepeats(t *testing.T) {
	f := newFixture(t)
	var items []report.Item
	for i := range 400 {
		item := finding(fmt.Sprint("f", i), 10, 10)
		item.Finding.Title, item.Finding.Reasoning = strings.Repeat("<é", 500), strings.Repeat("long ", 20_000)
		items = append(items, item)
	}
	for range 2 {
		f.publish(f.report(items...))
		f.wantCounts(1, 50, 1)
	}
	f.wantIn(f.api.Comments()[0].Body, "the worst 50 of 400")
	f.wantIn(f.api.Comments()[0].Body, "Shortened to fit")
}

func TestALineOutsideGitHubsDiffCostsOnlyItsOwnComment(t *testing.T) {
	f := newFixture(t)
	f.since = f.git.Git("rev-parse", "main")
	f.git.Git("checkout", "main")
	f.git.Commit("Change the tax", harness.Files{"shop/tax.go": "new tax\n"})
	f.git.Git("rebase", "main", "feature")
	onMain := finding("onMain", 1, 1)
	onMain.Finding.Evidence[0].Path = "shop/tax.go"
	if got := f.publish(f.report(finding("a", 10, 12), onMain)).Posted; got != 1 || f.places() != "shop/cart.go:10-12" {
		t.Errorf("posted %d at %s", got, f.places())
	}
	f.wantIn(f.api.Comments()[0].Body, "GitHub refused: 1")
	f.wantIn(f.api.Comments()[0].Body, "Title of onMain")
}

func TestARunOfAnOldCommitLeavesTheHeadsVerdictAlone(t *testing.T) {
	f := newFixture(t)
	old := f.report()
	f.git.Commit("Push again", harness.Files{"note": "x\n"})
	f.publish(old)
	f.wantIn(f.api.Comments()[0].Body, "not the head")
	f.publish(f.report(finding("a", 10, 10)))
	if got := f.publish(old).Resolved; got != 0 {
		t.Errorf("resolved %d", got)
	}
	f.wantCounts(1, 1, 2)
	f.wantIn(f.api.Comments()[0].Body, "review: fail")
	if status := f.api.Statuses()[0]; status.Commit != old.Commit {
		t.Errorf("the old run's status is on %s", status.Commit)
	}
}

func TestAReviewOfTheTestMergeSetsItsStatusOnTheHead(t *testing.T) {
	f := newFixture(t)
	head := f.git.Head()
	f.target.MergeRef = true
	f.git.Git("checkout", "--detach", "main")
	f.git.Git("merge", "--no-ff", "-m", "Test merge", "feature")
	f.publish(f.report(finding("a", 10, 10)))
	f.wantCounts(1, 0, 1)
	f.wantIn(f.api.Statuses()[0].Commit, head)
	f.wantIn(f.api.Comments()[0].Body, "Check out the pull request's head")
}

func TestJobsForDifferentFoldersKeepApart(t *testing.T) {
	f := newFixture(t)
	item := finding("a", 10, 10)
	item.Finding.Evidence[0].Path = "cart.go"
	f.folder = "shop"
	f.publish(f.report(item))
	f.folder = ""
	if got := f.publish(f.report()).Resolved; got != 0 || f.places() != "shop/cart.go:0-10" {
		t.Errorf("resolved %d, comments at %s", got, f.places())
	}
	f.wantCounts(2, 1, 2)
	f.wantIn(f.api.Statuses()[0].Context, "clawrun/shop")
}

func TestASecondSummaryFromARaceIsRemoved(t *testing.T) {
	f := newFixture(t)
	f.publish(f.report())
	f.api.AddComment(f.api.Comments()[0])
	f.publish(f.report(finding("a", 10, 10)))
	f.wantCounts(1, 1, 2)
}

func TestOnlyAFinishedReviewGetsASuccessfulStatus(t *testing.T) {
	f := newFixture(t)
	f.target.PullRequest = 0
	for i, test := range []struct {
		verdict  state.Verdict
		status   state.RunStatus
		complete bool
		want     string
	}{
		{state.VerdictPass, state.RunCompleted, true, "success"},
		{state.VerdictWarn, state.RunCompleted, false, "error"},
		{state.VerdictWarn, state.RunCompleted, true, "success"},
		{state.VerdictWarn, state.RunFailed, true, "error"},
		{state.VerdictFail, state.RunCancelled, false, "failure"},
	} {
		f.git.Commit("Push again", harness.Files{"note": fmt.Sprint(i)})
		r := f.report()
		r.Verdict, r.Status, r.Coverage.Complete = test.verdict, test.status, test.complete
		f.publish(r)
		f.wantCounts(0, 0, i+1)
		if got := f.api.Statuses()[i].State; got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestAThreadIsResolvedWithItsFindingIfTheTokenMay(t *testing.T) {
	f := newFixture(t)
	a, b := finding("a", 10, 10), finding("b", 30, 30)
	want := func(resolved string) {
		t.Helper()
		if got := fmt.Sprint(f.api.Inline()[0].Resolved, f.api.Inline()[1].Resolved); got != resolved {
			t.Errorf("resolved: %s, want %s", got, resolved)
		}
	}
	f.publish(f.report(a, b))
	f.publish(f.report(a))
	want("false true")
	f.publish(f.report(a, b))
	want("false false")
	f.api.WithoutContentsWrite()
	if got := f.publish(f.report()).Resolved; got != 2 {
		t.Errorf("%d comments say that they are resolved", got)
	}
	want("false false")
}
