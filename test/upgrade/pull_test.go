package upgrade

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
)

var writePull = flag.String("write-pull", "", "have CLAWRUN_TEST_BINARY write the comments of a pull request to pulls/`NAME`.json")

const cart = "package cart\n\nfunc Total(prices []int) int {\n\treturn sum(prices[1:]) // BUG(high): Total skips the first price\n}\n" +
	"\nfunc Mean(prices []int) int {\n\treturn Total(prices) / len(prices) // BUG(high): Mean divides by zero\n}\n"

// pullSite is a pull request with two blockers, whose jobs have no state.
type pullSite struct {
	t     *testing.T
	repo  *harness.Repo
	api   *githubtest.API
	model *harness.Model
}

func newPullSite(t *testing.T) pullSite {
	repo := harness.NewRepo(t, harness.Files{"README.md": "A shop.\n"})
	repo.Git("checkout", "--quiet", "-b", "feature")
	repo.Commit("Add a cart", harness.Files{"cart/cart.go": cart})
	s := pullSite{t, repo, githubtest.New(t, repo.Dir), harness.NewModel(t)}
	s.api.OpenPull("feature", "main")
	s.api.Grant("colleague", "write")
	return s
}

func (s pullSite) job(args ...string) *harness.Result {
	env := slices.Concat(s.model.Env(), s.api.Env(1), []string{"CLAWPATCH_STATE_DIR=" + harness.TempDir(s.t)})
	return harness.NewCLI(s.t, s.repo.Dir, env...).Run(append(args, "--fail-on", "high", "--publish", "github")...)
}

func (s pullSite) dismiss(thread githubtest.Comment) {
	s.api.AddComment(githubtest.Comment{Pull: 1, Author: "colleague", Body: "/clawrun dismiss It is meant.", Path: thread.Path, Line: thread.Line, InReplyTo: thread.ID})
	s.job("respond").WantExit(0)
}

// writePullFixture leaves one blocker and one dismissal.
func writePullFixture(t *testing.T, path string) {
	s := newPullSite(t)
	s.job("ci", "--pull-request").WantExit(9)
	s.dismiss(s.api.Inline()[1])
	data, err := json.MarshalIndent(slices.Concat(s.api.Inline(), s.api.Comments()), "", " ")
	harness.Must(t, err)
	harness.Must(t, os.WriteFile(path, data, 0o644))
}

func TestAPullRequestThatAReleaseLeftOpenKeepsItsBlockerAndItsDismissal(t *testing.T) {
	fixtures, _ := filepath.Glob("pulls/*.json")
	if len(fixtures) == 0 {
		t.Fatal("there are no fixtures")
	}
	now := filepath.Join(harness.TempDir(t), "now.json")
	if *writePull != "" {
		now = filepath.Join("pulls", *writePull+".json")
	}
	writePullFixture(t, now)
	for _, fixture := range append(fixtures, now) {
		s := newPullSite(t)
		var comments []githubtest.Comment
		harness.Must(t, json.Unmarshal([]byte(harness.ReadFile(t, fixture)), &comments))
		// A reply names its command by id, so each must get the one that it had.
		slices.SortFunc(comments, func(a, b githubtest.Comment) int { return int(a.ID - b.ID) })
		for _, comment := range comments {
			s.api.AddComment(comment)
		}
		// The model now sees only what was dismissed.
		s.model.Handle("", func(call harness.Call) harness.Reply { return harness.ReviewReply(call.Findings()[1:]...) })
		s.repo.Commit("Add a heading", harness.Files{"cart/cart.go": "// Package cart adds up.\n" + cart})
		s.job("ci", "--pull-request").WantExit(9)
		summary := s.api.Comments()[0].Body
		if !strings.Contains(summary, "1 still blocks") || !strings.Contains(summary, "Dismissed by colleague: It is meant.") || len(s.api.Inline()) != 4 {
			t.Fatalf("%s: %d inline comments, and the summary:\n%s", fixture, len(s.api.Inline()), summary)
		}
		s.dismiss(s.api.Inline()[0])
		s.job("ci", "--pull-request").WantExit(0)
	}
}
