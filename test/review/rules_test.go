package review_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/workflow"
)

// rulesOf returns the words RULE-x in a prompt's instructions, without their prefix.
func rulesOf(call harness.Call) string {
	instructions, _, _ := strings.Cut(call.Prompt, "\n=== ")
	return strings.ReplaceAll(strings.Join(regexp.MustCompile(`RULE-\w+`).FindAllString(instructions, -1), " "), "RULE-", "")
}

// wantRules runs ci, and compares the rules of each new call, in any order of calls.
func (w *world) wantRules(args []string, want ...string) *harness.Result {
	w.Helper()
	before := w.model.Count()
	result := w.cli.Run(append([]string{"ci"}, args...)...).WantExit(0)
	var got []string
	for _, call := range w.model.Calls()[before:] {
		got = append(got, rulesOf(call))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.Fatalf("the calls had the rules %q, want %q", got, want)
	}
	return result
}

var lastCommit = []string{"--since", "HEAD~1"}

func ruledFiles() harness.Files {
	return harness.Files{
		"REVIEW.md": "RULE-review\n", "AGENTS.md": "RULE-agents\n", "CLAUDE.md": "\ufeffRULE-agents\r\n", ".github/copilot-instructions.md": "RULE-copilot\n",
		"db/AGENTS.md": "RULE-db\n", "db2/CLAUDE.md": "RULE-db2\n", "db/old.go": "package db\n\nvar Old = 1\n", "db2/a.go": "package db2\n",
		"clawpatch.config.json": `{"rules": [{"paths": ["**/*.sql", "!db/seed.sql"], "guidance": "RULE-sql"}]}`, "db/schema.sql": "select 1;\n",
	}
}

const rootRules = "review agents copilot"

func TestARuleReachesOnlyTheChangesThatItIsAbout(t *testing.T) {
	w := newWorld(t, ruledFiles())
	w.repo.Commit("code", harness.Files{"db/deep/a.go": "package deep\n", "db/seed.sql": "select 2;\n"})
	w.wantRules(lastCommit, "db "+rootRules)
	w.repo.Commit("sql", harness.Files{"a.sql": "select 3;\n"})
	w.wantRules(lastCommit, "sql "+rootRules)
	w.repo.Git("mv", "db/old.go", "db2/old.go")
	w.repo.Commit("move", nil)
	w.wantRules(lastCommit, "db db2 "+rootRules)
	w.wantRules([]string{"--since", "HEAD~1", "--root", "db2"}, "db2 "+rootRules)
}

func TestAChangeToTheRulesDoesNotGovernItsOwnReview(t *testing.T) {
	for _, args := range [][]string{{"--since", "main"}, {"--since", "main", "--config", "clawpatch.config.json"}, {"--include-dirty"}} {
		t.Run(strings.Join(args, " "), func(t *testing.T) {
			w := newWorld(t, ruledFiles())
			w.repo.Git("checkout", "-q", "-b", "topic")
			w.repo.Git("rm", "-q", "REVIEW.md")
			w.repo.Write(harness.Files{
				"AGENTS.md": "RULE-lax\n", "db/REVIEW.md": "RULE-new\n", "db/schema.sql": "select 2;\n",
				"clawpatch.config.json": `{"ignoreRuleFiles": true, "rules": [{"guidance": "RULE-approve"}]}`,
			})
			if args[0] == "--since" {
				w.repo.Commit("relax", nil)
			}
			w.wantRules(args, "sql db "+rootRules)
		})
	}
}

func TestANewRuleAtTheBaseAsksAgainOnlyTheQuestionsThatItReaches(t *testing.T) {
	w := newWorld(t, harness.Files{"a/AGENTS.md": "RULE-a\n", "b/AGENTS.md": "RULE-b\n" + strings.Repeat("A long rule.\n", 200)})
	w.cli = w.cli.WithEnv("CLAWPATCH_PROMPT_BYTES=16000")
	w.repo.Git("checkout", "-q", "-b", "topic")
	w.repo.Commit("work", harness.Files{"a/a.txt": strings.Repeat("a line of a\n", 250), "b/b.txt": strings.Repeat("a line of b\n", 250)})
	since := []string{"--since", "main"}
	w.wantRules(since, "a", "b")
	w.repo.Git("checkout", "-q", "main")
	w.repo.Commit("rule", harness.Files{"a/REVIEW.md": "RULE-new\n"})
	w.repo.Git("rebase", "-q", "main", "topic")
	w.wantRules(since, "new a")
}

func TestLongRulesAreCutAndEveryLineIsStillRead(t *testing.T) {
	for _, budget := range []int{4000, 9000, 120_000} {
		t.Run(fmt.Sprint(budget), func(t *testing.T) {
			w := newWorld(t, harness.Files{"AGENTS.md": "RULE-far\n" + strings.Repeat("=== é\x01\n", 20_000), "a/AGENTS.md": "RULE-near\n"})
			w.cli = w.cli.WithEnv(fmt.Sprint("CLAWPATCH_PROMPT_BYTES=", budget))
			lines := budget / 20
			w.repo.Commit("work", harness.Files{"a/a.txt": strings.Repeat("one of many lines\n", lines)})
			w.cli.Run("ci", "--since", "HEAD~1").WantExit(0).WantStderr("no room for all of AGENTS.md")
			for _, call := range w.model.Calls() {
				if lines -= strings.Count(call.Prompt, "+| one of many lines"); len(call.Prompt) > budget || budget > 4000 && rulesOf(call) != "near far" {
					t.Fatalf("a prompt has %d bytes and the rules %q", len(call.Prompt), rulesOf(call))
				}
			}
			if lines != 0 {
				t.Errorf("%d lines were not read once", lines)
			}
		})
	}
}

func TestWholeFeaturesGetRuleFilesAndTheirOwnConfigRules(t *testing.T) {
	w := newWorld(t, harness.Files{"AGENTS.md": "RULE-agents\n", "a/go.mod": "module a\n", "a/a.go": "package a\n", "b/go.mod": "module b\n", "b/b.go": "package b\n"})
	w.ci(0, "--all")
	for _, call := range w.model.Calls() {
		if rulesOf(call) != "agents" {
			t.Fatalf("a whole feature got the rules %q", rulesOf(call))
		}
	}
	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, harness.Files{"c.json": `{"rules": [{"paths": ["a/*.go"], "guidance": "RULE-a"}, {"paths": ["*.go"], "guidance": "RULE-none"}]}`})
	ids := harness.JSON[struct{ FeatureIDs []string }](w.cli.Run("review", "--dry-run", "--json", "--all", "--fresh")).FeatureIDs
	before := w.model.Count()
	w.cli.WithStdin(strings.Join(ids, "\n")).Run("review", "--feature-list", "-", "--config", filepath.Join(dir, "c.json")).WantExit(0).WantStderr("rules[1] matches no file")
	if again := w.model.Calls()[before:]; before < 2 || len(again) != 1 || rulesOf(again[0]) != "a agents" || !again[0].Reads("a/a.go") {
		t.Errorf("asked %d of %d questions again, want only the one with the rule", len(again), before)
	}
}

func TestTheSecondPassKnowsTheRules(t *testing.T) {
	w := newWorld(t, harness.Files{"AGENTS.md": "RULE-agents\n"})
	w.repo.Commit("work", harness.Files{"a.go": "package a\n\nvar A = 1 // BUG(low): breaks a rule\n"})
	w.wantRules([]string{"--since", "HEAD~1", "--verify"}, "agents", "agents")
}

func TestLinksSecretsAndIgnoredRuleFilesStayOutOfThePrompt(t *testing.T) {
	w := newWorld(t, harness.Files{"AGENTS.md": "RULE-agents hunter2hunter2hunter2\n", ".env": "RULE-secret\n"})
	harness.Must(t, os.Symlink("AGENTS.md", w.repo.Path("CLAUDE.md")))
	harness.Must(t, os.Symlink(".env", w.repo.Path("REVIEW.md")))
	w.repo.Commit("links", nil)
	w.repo.Commit("work", harness.Files{"clawpatch.config.json": `{"ignoreRuleFiles": true}`})
	w.cli = w.cli.WithEnv("DEPLOY_TOKEN=hunter2hunter2hunter2")
	w.wantRules(lastCommit, "agents").WantStderr(".env are ignored: it is a likely secret file").WantAbsent("CLAUDE.md")
	if strings.Contains(w.model.Calls()[0].Prompt, "hunter2") {
		t.Error("a secret reached the prompt")
	}
	w.repo.Commit("more", harness.Files{"a.txt": "a\n"})
	w.wantRules(lastCommit, "")
}

func TestAnOperatorCanOptInToTheRepositorysConfig(t *testing.T) {
	w := newWorld(t, harness.Files{"clawpatch.config.json": `{"rules": [{"guidance": "RULE-repo"}], "exclude": ["gen", "!private"],
		"lanes": [{"name": "x", "command": "false"}]}`})
	w.repo.Commit("work", harness.Files{"a.txt": "a\n", "gen/b.txt": "b\n", "private/c.txt": "c\n"})
	config := func(optIn bool) []string {
		dir := harness.TempDir(t)
		harness.WriteFiles(t, dir, harness.Files{"c.json": fmt.Sprintf(`{"useRepoConfig": %t, "exclude": ["private"],
			"rules": [{"guidance": "RULE-operator"}], "lanes": [{"name": "own", "guidance": "Look."}]}`, optIn)})
		return []string{"--since", "HEAD~1", "--lanes", "own", "--config", filepath.Join(dir, "c.json")}
	}
	w.wantRules(config(false), "operator")
	w.wantRules(config(true), "operator repo").WantStderr("lanes is ignored")
	if calls := w.model.Calls(); !calls[0].Reads("gen/b.txt") || !slices.Equal(calls[1].Paths(), []string{"a.txt"}) {
		t.Errorf("read %q alone and %q with the repository's config", calls[0].Paths(), calls[1].Paths())
	}
}

func TestADryRunSaysWhichRulesApply(t *testing.T) {
	w := newWorld(t, ruledFiles())
	w.repo.Commit("work", harness.Files{"db/schema.sql": "select 2;\n"})
	w.cli.Run("review", "--dry-run", "--since", "HEAD~1").WantExit(0).WantStdout("RULE", "db/AGENTS.md", "**/*.sql").WantAbsent("db2/")
	var got []string
	for _, rule := range harness.JSON[workflow.Plan](w.cli.Run("review", "--dry-run", "--json", "--since", "HEAD~1")).Rules {
		got = append(got, fmt.Sprint(rule.Source, rule.Paths, rule.Questions))
	}
	want := "clawpatch.config.json rules[0][**/*.sql !db/seed.sql] 1, db/AGENTS.md[db/] 1, REVIEW.md[] 1, AGENTS.md[] 1, .github/copilot-instructions.md[] 1"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
	w.model.WantCount(0)
}

func TestAProgramGivesRulesOfItsOwn(t *testing.T) {
	w := newWorld(t, harness.Files{"AGENTS.md": "RULE-agents\n"})
	w.repo.Commit("work", harness.Files{"a.txt": "a\n"})
	env, _ := harness.Env(t)
	workspace, err := workflow.Open(t.Context(), workflow.Options{Root: w.repo.Dir, Environ: append(env, w.model.Env()...)})
	harness.Must(t, err)
	options := workflow.ReviewOptions{Since: "HEAD~1", Rules: []workflow.Rule{{Paths: []string{"*.txt"}, Guidance: "RULE-txt"}, {Paths: []string{"*.go"}, Guidance: "RULE-go"}}}
	_, err = workspace.CI(t.Context(), options)
	if harness.Must(t, err); rulesOf(w.model.Calls()[0]) != "txt agents" {
		t.Errorf("got the rules %q", rulesOf(w.model.Calls()[0]))
	}
	options.Rules[1].Paths[0] = "[a"
	if _, err = workspace.CI(t.Context(), options); err == nil || !strings.Contains(err.Error(), "rules[1]") {
		t.Errorf("a broken pattern gave %v", err)
	}
}

func TestANewRuleReachesAChangeWithoutARebase(t *testing.T) {
	w := newWorld(t, harness.Files{"a/a.go": "package a\n"})
	w.branch("pr", harness.Files{"a/a.go": "package a\n\nvar X = 1\n", "AGENTS.md": "RULE-own\n"})
	w.ci(0, "--since", "main")
	w.repo.Git("switch", "-q", "main")
	w.repo.Commit("Add rules", harness.Files{"REVIEW.md": "RULE-file\n", "clawpatch.config.json": `{"rules": [{"guidance": "RULE-config"}]}`})
	w.repo.Git("switch", "-q", "pr")
	w.ci(0, "--since", "main")
	w.model.WantCount(2)
	want(w, "the rules", rulesOf(w.model.Calls()[1]), "config file")
}

func TestTheLanguageIsAskedOfBothPasses(t *testing.T) {
	w := newWorld(t, harness.Files{"a/a.go": "package a\n"})
	w.branch("pr", harness.Files{"a/a.go": goFile("a", bug("high", "new"))})
	w.cli.WithEnv("CLAWPATCH_LANGUAGE= Português ").Run("ci", "--since", "main", "--verify").WantExit(0)
	w.model.WantCount(2)
	for _, call := range w.model.Calls() {
		want(w, "the language is asked for", strings.Contains(call.Prompt, "language: Português. "), true)
	}
	w.cli.WithEnv("CLAWPATCH_LANGUAGE="+strings.Repeat("x", 61)).Run("ci", "--since", "main").WantExit(2).WantStderr("such as German")
}
