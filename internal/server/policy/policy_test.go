package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/spend"
	"github.com/clawrun/clawrun/workflow"
)

func load(t *testing.T, repos string) (*Policies, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "config.json")
	if err := os.WriteFile(file, []byte("\ufeff{\r\n\"repos\": ["+repos+"]}"), 0o600); err != nil {
		t.Fatal(err)
	}
	settings, _, err := config.Load([]string{"CLAWPATCH_CONFIG=" + file, "CLAWPATCH_VERIFY=true"}, config.Flags{})
	if err != nil {
		t.Fatal(err)
	}
	policies, _, err := Load(settings)
	return policies, err
}

const example = `
	{"match": "**", "budget": {"day": {"tokens": 5000000000, "usd": "$2.50"}}, "skip": {"authors": ["@Dependabot[bot]"]}},
	{"match": "https://github.com/Acme/*", "model": "small", "lanes": ["security"], "rules": [{"guidance": "Log no names."}],
		"skip": {"branches": ["renovate/**"], "baseBranches": ["release-*"]}},
	{"match": "https://github.com/acme/pay.git", "provider": "claude", "failOn": "Low", "verify": false, "skip": {"authors": []},
		"budget": {"day": {"usd": 0}, "run": {"usd": 0.5}}, "rules": [{"paths": ["db/**"], "guidance": "Amounts are cents."}]},`

func TestLaterEntriesOverrideEarlierOnes(t *testing.T) {
	policies, err := load(t, example)
	if err != nil {
		t.Fatal(err)
	}
	everyone := spend.Budget{Day: spend.Amount{Tokens: 5e9, USD: 2.5}}
	names := workflow.Rule{Guidance: "Log no names."}
	for repo, want := range map[string]Policy{
		"/srv/shop":                    {Verify: true, FailOn: "high", Budget: everyone},
		"https://example.com/acme/pay": {Verify: true, FailOn: "high", Budget: everyone},
		"https://github.com/acme/shop": {Model: "small", Lanes: []string{"security"}, Verify: true, FailOn: "high", Budget: everyone, Rules: []workflow.Rule{names}},
		"https://github.com/acme/pay": {
			Rules:    []workflow.Rule{names, {Paths: []string{"db/**"}, Guidance: "Amounts are cents."}},
			Provider: "claude", Lanes: []string{"security"}, FailOn: "low",
			Budget: spend.Budget{Run: spend.Amount{USD: 0.5}, Day: spend.Amount{Tokens: 5e9}},
		},
	} {
		if diff := cmp.Diff(want, policies.For(repo), cmpopts.IgnoreUnexported(Policy{}), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s, -want +got:\n%s", repo, diff)
		}
	}
	for _, c := range []struct {
		repo string
		pull queue.Pull
		want string
	}{
		{"shop", queue.Pull{}, ""},
		{"shop", queue.Pull{Author: "dependabot[bot]"}, "its author is in skip.authors"},
		{"pay", queue.Pull{Author: "dependabot[bot]"}, ""},
		{"pay", queue.Pull{Branch: "renovate/go/1"}, "its branch is in skip.branches"},
		{"pay", queue.Pull{Branch: "release-1", BaseBranch: "main"}, ""},
		{"pay", queue.Pull{BaseBranch: "release-1"}, "its base is in skip.baseBranches"},
	} {
		if got := policies.For("https://github.com/acme/" + c.repo).Skips(c.pull); got != c.want {
			t.Errorf("%s, %+v: got %q, want %q", c.repo, c.pull, got, c.want)
		}
	}
}

func TestAMistakeNamesItsKey(t *testing.T) {
	for repos, want := range map[string]string{
		`{"model": "small"}`:                                   "repos[0].match takes",
		`{"match": "acme/shop"}`:                               "repos[0].match takes",
		`{"match": "**", "failOn": "grave"}`:                   "repos[0].failOn",
		`{"match": "**", "budget": {"dya": {"usd": 1}}}`:       `unknown key "repos[0].budget.dya"`,
		`{"match": "**", "budget": {"day": 5}}`:                "repos[0].budget.day is a number, but takes an object",
		`{"match": "**", "budget": {"day": {"usd": -1}}}`:      "takes an amount in US dollars",
		`{"match": "**", "budget": {"day": {"usd": "NaN"}}}`:   "takes an amount in US dollars",
		`{"match": "**", "budget": {"day": {"tokens": "1M"}}}`: "takes a whole number",
		`{"match": "**", "rules": [{"paths": ["a"]}]}`:         "repos[0].rules[0] needs guidance",
		`{"match": "**", "skip": {"branches": ["[a"]}}`:        "takes a pattern",
	} {
		if _, err := load(t, repos); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", repos, err, want)
		}
	}
}

func TestARepositorysFallbacks(t *testing.T) {
	policies, err := load(t, `{"match": "**", "fallback": ["anthropic:claude-x"]},
		{"match": "/srv/none", "fallback": []}, {"match": "/srv/local", "provider": "gateway"}`)
	if err != nil {
		t.Fatal(err)
	}
	for repo, want := range map[string][]string{"/srv/shop": {"anthropic:claude-x"}, "/srv/none": {}, "/srv/local": nil} {
		if diff := cmp.Diff(want, policies.For(repo).Fallback); diff != "" {
			t.Errorf("%s: %s", repo, diff)
		}
	}
	if _, err := load(t, `{"match": "**", "fallback": ["codex:m"]}`); err == nil || !strings.Contains(err.Error(), "repos[0].fallback[0]") {
		t.Errorf("got %v", err)
	}
}
