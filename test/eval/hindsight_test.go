package eval_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func TestNothingLaterReachesAPromptOrALookUp(t *testing.T) {
	s, model, cli := setUp(t)
	s.Write(harness.Files{"CLAUDE.md": "HINDSIGHT\n", "cart.py": "HINDSIGHT = 1\n"})
	model.Handle("", harness.LookUp(harness.Search("SIGHT"), harness.ReadLines("cart.py"), harness.ReadLines("AGENTS.md")))
	out := run(cli, 0, "--commit", s.caught, "--verify")
	want(t, "caught", out.Cases[0].Caught, true)
	var all strings.Builder
	for _, call := range model.Calls() {
		all.WriteString(call.Prompt)
		for _, result := range call.Results {
			all.WriteString(result.Content)
		}
	}
	if seen := all.String(); strings.Contains(seen, "HINDSIGHT") || !strings.Contains(seen, "Allow a discount") || !strings.Contains(seen, "cart_30") {
		t.Errorf("the model saw:\n%s", seen)
	}
}

func TestAReplayAsksWhatAReviewAskedThen(t *testing.T) {
	s, model, cli := setUp(t)
	run(cli, 0, "--commit", s.missed)
	s.Git("switch", "--quiet", "--detach", s.missed)
	cli.Run("review", "--since", s.caught).WantExit(0)
	model.WantCount(2)
	then, _ := harness.TakeCheckWords(model.Calls()[1].Prompt)
	replayed, _ := harness.TakeCheckWords(model.Calls()[0].Prompt)
	want(t, "prompt", replayed, then)
}

func TestAnAgentFindsAPastAndNoFutureInGit(t *testing.T) {
	s, model, cli := setUp(t)
	s.Git("tag", "HINDSIGHT")
	s.Git("remote", "add", "origin", s.Dir)
	s.Git("gc", "--quiet") // An old file is then stored as its difference from a later one.
	seen := filepath.Join(harness.TempDir(t), "seen")
	agent := cli.Script("agent", `{
  git log --all --reflog --patch; git for-each-ref; git remote -v; git status --short
  git cat-file --batch-all-objects --batch; git show `+s.fixOfCaught+`
  ls -a; cat ./*.py .git/objects/info/alternates; git fsck && echo whole
} >>`+seen+` 2>&1
echo 'a note for the next' >left-behind
exec `+model.CommandLine())
	out := run(cli.WithEnv("CLAWPATCH_PROVIDER=command", "CLAWPATCH_COMMAND="+agent), 0, "--commit", s.missed, "--repeat", "2", "--jobs", "1")
	want(t, "reviews", out.Configurations[0].Reviews, 2)
	all := harness.ReadFile(t, seen)
	for text, count := range map[string]int{"HINDSIGHT": 0, "Send mail": 0, "left-behind": 0, s.Dir: 0, "    Allow a discount": 2, "whole\n": 2, "\ntax.py\n": 2} {
		want(t, "times that the agent saw "+text, strings.Count(all, text), count)
	}
	want(t, "the checkout", s.Git("status", "--short"), "")
}

func TestTheRealFindingsAreNeitherSeenNorTouched(t *testing.T) {
	s, model, cli := setUp(t)
	real := harness.JSON[struct{ Items []struct{ ID, Title string } }](cli.Run("review", "--commit", s.caught, "--json").WantExit(0))
	cli.Run("triage", "--finding", real.Items[0].ID, "--status", "false-positive", "--note", "HINDSIGHT").WantExit(0)
	cli.Run("review", "--range", s.caught+"..main", "--change", "mine").WantExit(0)
	before, asked := harness.ReadTree(t, s.StateDir()), model.Count()

	out := run(cli.WithEnv("GITHUB_ACTIONS=true", "GITHUB_REF=refs/pull/7/merge"), 0, "--repeat", "2", "--compare", "--lanes security")
	want(t, "blocked, whatever was dismissed", out.of(t, s.caught).Blocked, true)
	for _, call := range model.Calls()[asked:] {
		want(t, "findings in a prompt", len(call.Listed()), 0)
	}
	after := harness.ReadTree(t, s.StateDir())
	maps.DeleteFunc(after, func(name, _ string) bool {
		_, wasThere := before[name]
		return !wasThere && (name == "reports/eval.html" || slices.Contains([]string{"answers", "guards"}, filepath.Dir(name)))
	})
	after["costs/questions.json"] = before["costs/questions.json"] // A dry run's forecast learns from every call.
	want(t, "the state", after, before)
}

func TestTheOperatorsSettingsApplyToOldCommits(t *testing.T) {
	s, model, cli := setUp(t)
	harness.WriteFiles(t, s.StateDir(), harness.Files{"config.json": `{"rules": [{"guidance": "Mind the cents"}]}`, ".gitignore": "*\n"})
	run(cli, 0, "--commit", s.caught)
	if !strings.Contains(model.Calls()[0].Prompt, "Mind the cents") {
		t.Error("the rule of the state directory's config is not in the prompt")
	}
}
