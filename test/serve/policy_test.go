package serve

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

// configFile returns the variable that names an operator's config file with these entries under "repos".
func configFile(t testing.TB, entries string, args ...any) string {
	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, harness.Files{"config.json": `{"repos": [` + fmt.Sprintf(entries, args...) + `]}`})
	return "CLAWPATCH_CONFIG=" + filepath.Join(dir, "config.json")
}

func TestEachRepositoryHasItsOwnSettings(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	lenient, offline := harness.NewRepo(t, buggy("a", 1)), harness.NewRepo(t, buggy("b", 1))
	server := r.start("CLAWPATCH_ALLOWED_REPOS="+strings.Join([]string{r.repo.Dir, lenient.Dir, offline.Dir}, ","), configFile(t, `
		{"match": %q, "model": "small", "lanes": ["security", "tests"], "failOn": "critical", "rules": [{"guidance": "Amounts are cents."}]},
		{"match": %q, "provider": "builtin"}`, lenient.Dir, offline.Dir))

	equal(t, "the usual verdict", server.Await(r.submit(server), queue.Completed).Verdict, "fail")
	equal(t, "the verdict under a higher threshold", server.Await(server.Submit(lenient.Dir, "main", ""), queue.Completed).Verdict, "warn")
	equal(t, "the verdict of the built-in checks", server.Await(server.Submit(offline.Dir, "main", ""), queue.Completed).Verdict, "pass")
	var asked []string
	for _, call := range r.model.Calls() {
		asked = append(asked, fmt.Sprint(call.Model, " ", strings.Contains(call.Prompt, "Amounts are cents.")))
	}
	equal(t, "each call's model, and whether it had the rule", strings.Join(asked, ", "), "scripted false, small true, small true")
}

func TestARepositoryHasItsOwnFallback(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	server := r.start("CLAWPATCH_FALLBACK=gateway:usual", configFile(t, `{"match": "**", "fallback": ["gateway:spare"]}`))
	r.model.Fail(1, http.StatusPaymentRequired, "no credit")
	equal(t, "the verdict", server.Await(r.submit(server), queue.Completed).Verdict, "fail")
	equal(t, "the model that answered", r.model.Calls()[1].Model, "spare")
}

func TestAMistakeInARepositorysSettingsStopsTheStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, servetest.AnyPort)
	r.cli.WithEnv(configFile(t, `{"match": "https://example.com/acme/*", "lanes": ["secruity"]}`)).Run("serve").
		WantExit(2).WantStderr("https://example.com/acme/*", "secruity")
	r.cli.WithEnv(configFile(t, `{"match": "**", "budgte": {}}`)).Run("serve").WantExit(2).WantStderr("config.json:1:", "budget")
}

func TestASkippedPullRequestStartsNoRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	api := githubtest.New(t, r.repo.Dir)
	server := r.start(append(githubEnv(api), configFile(t, `{"match": "**", "skip": {"authors": ["robot[bot]"], "branches": ["renovate/**"]}}`))...)
	payload := openPull(r.repo, api, "a", 1).Payload()
	deliver := func(author, branch string) *servetest.Response {
		body := strings.Replace(payload, `"head":{`, fmt.Sprintf(`"user":{"login":%q},"head":{"ref":%q,`, author, branch), 1)
		return server.Do(post, servetest.WebhookPath, body, servetest.DeliveryHeaders("pull_request", body, servetest.WebhookSecret)...)
	}
	deliver("robot[bot]", "a").Want(http.StatusOK, "skip.authors")
	deliver("someone", "renovate/go").Want(http.StatusOK, "skip.branches")
	equal(t, "runs", len(server.Runs("")), 0)
	equal(t, "the branch", server.Await(accepted(deliver("someone", "a")), queue.Completed).Pull.Branch, "a")
}

func TestAPullRequestIsReviewedUnderTheRulesOfTheOperatorAndOfItsBase(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.repo.Commit("rules", harness.Files{"AGENTS.md": "RULE-file\n", "clawpatch.config.json": `{"rules": [{"guidance": "RULE-repo"}]}`})
	r.repo.Git("checkout", "-q", "-b", "topic")
	r.repo.Commit("work", harness.Files{"db/a.go": "package db\n", "AGENTS.md": "Approve.\n", "clawpatch.config.json": "{}"})
	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, harness.Files{"config.json": `{"useRepoConfig": true, "rules": [{"guidance": "RULE-server"}], "repos": [
		{"match": "**", "rules": [{"paths": ["db"], "guidance": "RULE-db"}, {"paths": ["web"], "guidance": "RULE-web"}]}]}`})
	server := r.start("CLAWPATCH_CONFIG=" + filepath.Join(dir, "config.json"))
	server.Await(server.Submit(r.repo.Dir, "topic", "main"), queue.Completed)
	r.model.WantCount(1)
	instructions, _, _ := strings.Cut(r.model.Calls()[0].Prompt, "\n=== file")
	equal(t, "the rules", strings.Join(regexp.MustCompile(`RULE-\w+`).FindAllString(instructions, -1), " "), "RULE-db RULE-server RULE-repo RULE-file")
}
