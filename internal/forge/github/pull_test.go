package github_test

import (
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/forge/github"
	"github.com/clawrun/clawrun/test/harness/githubtest"
)

func TestOpenPullRequestOpensOneHoweverOftenItIsTried(t *testing.T) {
	f := newFixture(t)
	f.git.Git("branch", "clawrun/fix")
	f.api.Inject(githubtest.Fault{Kind: githubtest.LostReply, Method: "POST"})
	pull := github.PullRequest{
		Head: "clawrun/fix", Base: "main", Draft: true, Title: "Fix\n" + strings.Repeat("é", 300), Body: strings.Repeat("x", 70_000),
	}
	for range 2 {
		if url, err := f.client().OpenPullRequest(t.Context(), githubtest.Owner, githubtest.Repo, pull); err != nil || url != f.api.PullURL(2) {
			t.Fatalf("got %q, %v", url, err)
		}
	}
	if pulls := f.api.Pulls(); len(pulls) != 2 || !pulls[1].Draft || !strings.HasPrefix(pulls[1].Title, "Fix é") {
		t.Errorf("got %.200v", pulls)
	}
}

func TestOpenPullRequestPassesOnWhyGitHubRefused(t *testing.T) {
	f := newFixture(t)
	pull := github.PullRequest{Head: "not-pushed", Base: "main", Title: "Fix"}
	url, err := f.client().OpenPullRequest(t.Context(), githubtest.Owner, githubtest.Repo, pull)
	if url != "" || err == nil || !strings.Contains(err.Error(), "head is invalid") {
		t.Errorf("got %q, %v", url, err)
	}
}
