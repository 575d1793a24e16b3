package github_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/forge/github"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
)

// fixture is a pull request that changes lines 10 to 12 and line 30 of shop/cart.go, and removes the line before line 50.
type fixture struct {
	t       *testing.T
	git     *harness.Repo
	api     *githubtest.API
	target  forge.Target
	elapsed atomic.Int64
	// folder is the reviewed folder, and since is the base of its diff.
	folder, since string
}

func cartSource(changed bool) string {
	var out strings.Builder
	for line := 1; line <= 60; line++ {
		switch {
		case changed && line == 50:
		case changed && slices.Contains([]int{10, 11, 12, 30}, line):
			fmt.Fprintln(&out, "changed", line)
		default:
			fmt.Fprintln(&out, "line", line)
		}
	}
	return out.String()
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, since: "main", git: harness.NewRepo(t, harness.Files{"shop/cart.go": cartSource(false), "shop/tax.go": "tax\n"})}
	f.git.Git("checkout", "-b", "feature")
	f.git.Commit("Change the cart", harness.Files{"shop/cart.go": cartSource(true)})
	f.api = githubtest.New(t, f.git.Dir)
	f.api.UseClock(f.now)
	f.target = forge.Target{Owner: githubtest.Owner, Repo: githubtest.Repo, PullRequest: f.api.OpenPull("feature", "main")}
	return f
}

func (f *fixture) now() time.Time { return time.Unix(1_800_000_000, f.elapsed.Load()) }

// client returns a new client, as a later job would have.
func (f *fixture) client() *github.Client {
	client, err := github.New(github.Options{APIURL: f.api.URL(), Token: githubtest.Token})
	harness.Must(f.t, err)
	f.elapsed.Add(int64(time.Second))
	client.UseClock(f.now, func(duration time.Duration) { f.elapsed.Add(int64(duration)) })
	return client
}

func finding(id string, start, end state.Line) report.Item {
	return report.Item{Finding: state.Finding{
		ID: id, Title: "Title of " + id, Reasoning: "It is wrong.", Severity: state.SeverityHigh, Status: state.FindingOpen,
		Category: state.CategoryBug, Confidence: state.ConfidenceHigh,
		Evidence: []state.Evidence{{Path: "shop/cart.go", StartLine: start, EndLine: end}},
	}}
}

// report returns a complete run's report on the checked-out commit.
func (f *fixture) report(items ...report.Item) *report.Report {
	r := &report.Report{
		RunID: "run", Status: state.RunCompleted, Commit: f.git.Head(), Verdict: state.VerdictPass,
		Coverage: &state.Coverage{Complete: true}, Items: items,
	}
	if slices.ContainsFunc(items, report.Item.Active) {
		r.Verdict = state.VerdictFail
	}
	return r
}

func (f *fixture) try(r *report.Report) (forge.Published, error) {
	env, _ := harness.Env(f.t)
	checkout, err := repo.Open(f.t.Context(), path.Join(f.git.Dir, f.folder), env)
	harness.Must(f.t, err)
	diff, err := checkout.Diff(f.t.Context(), repo.DiffOptions{Since: f.since, Head: r.Commit})
	harness.Must(f.t, err)
	return f.client().Publisher(f.target).With(forge.Options{Prefix: checkout.Prefix}).Publish(f.t.Context(), r, forge.Reviewed{Diff: diff})
}

func (f *fixture) publish(r *report.Report) forge.Published {
	f.t.Helper()
	published, err := f.try(r)
	harness.Must(f.t, err)
	return published
}

func (f *fixture) wantCounts(comments, inline, statuses int) {
	f.t.Helper()
	got, want := [3]int{len(f.api.Comments()), len(f.api.Inline()), len(f.api.Statuses())}, [3]int{comments, inline, statuses}
	if got != want {
		f.t.Fatalf("comments, inline comments and statuses: got %v, want %v", got, want)
	}
}

func (f *fixture) wantIn(got, want string) {
	f.t.Helper()
	if !strings.Contains(got, want) {
		f.t.Errorf("%q is missing from:\n%.2000s", want, got)
	}
}

func (f *fixture) places() string {
	var places []string
	for _, comment := range f.api.Inline() {
		places = append(places, fmt.Sprintf("%s:%d-%d", comment.Path, comment.StartLine, comment.Line))
	}
	return strings.Join(places, " ")
}
