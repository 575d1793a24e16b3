package config

import (
	"fmt"
	"strings"
	"testing"
)

func apply(t *testing.T, s *Settings, content string, trust Trust) []string {
	t.Helper()
	warnings, err := s.ApplyFile(parse(t, content), "c.json", trust)
	if err != nil {
		t.Fatal(err)
	}
	return warnings
}

func TestFlagsBeatVariablesBeatTheFile(t *testing.T) {
	s := load(t, Flags{Provider: "pi"}, "CLAWPATCH_PROVIDER=claude", "CLAWPATCH_MODEL=from-variable")
	equal(t, "warnings", apply(t, s, fullFile, Operator), nil)
	for _, want := range []Described{
		{"CLAWPATCH_PROVIDER", "pi", "flag --provider"},
		{"CLAWPATCH_MODEL", "from-variable", "environment"},
		{"CLAWPATCH_REASONING_EFFORT", "low", "file c.json"},
		{"review.maxOwnedFiles", "3", "file c.json"},
		{"review.maxContextFiles", "24", "default"},
		{"lanes", "sql,lint", "file c.json"},
		{"provider.codexConfig", "model_provider,tools.n,tools.web", "file c.json"},
	} {
		equal(t, want.Name, described(s, want.Name), want)
	}
	equal(t, "the operator's file", s.File, parse(t, fullFile))

	s = load(t, Flags{Provider: "gateway"}, "CLAWPATCH_GATEWAY_MODEL=from-variable")
	apply(t, s, fullFile, Operator)
	equal(t, "model beside the gateway's own", s.Provider.Model, "")
}

func TestALaterFileReplacesAnEarlierOne(t *testing.T) {
	first := load(t, Flags{})
	apply(t, first, fullFile, Operator)
	second := *first
	apply(t, &second, "{}", Checkout)
	equal(t, "second", second.Describe(), load(t, Flags{}).Describe())
	equal(t, "first", described(first, "CLAWPATCH_MODEL"), Described{"CLAWPATCH_MODEL", "m", "file c.json"})
}

func TestACheckoutCannotConfigureItsReview(t *testing.T) {
	forbidden := map[string]string{
		`{"provider": {"codexConfig": {"model_provider": "mine"}}}`: "provider.codexConfig",
		`{"provider": {"model": "m; touch x"}}`:                     "provider.model",
		`{"lanes": [{"name": "general", "command": "true"}]}`:       "lanes",
		`{"review": {"maxFindingsPerFeature": 1}}`:                  "review.maxFindingsPerFeature",
		`{"git": {"commit": true}}`:                                 "git.commit",
		`{"git": {"openPr": true}}`:                                 "git.openPr",
	}
	for _, name := range []string{"builtin", "BUILTIN", "command", "acp", "acpx", "proto"} {
		forbidden[fmt.Sprintf(`{"provider": {"name": %q}}`, name)] = "provider.name"
	}
	for _, dir := range []string{"/tmp/state", "../state", "a/../../state", "~/state", ".", "a/..", ".git/hooks", "sub/.GIT"} {
		forbidden[fmt.Sprintf(`{"stateDir": %q}`, dir)] = "stateDir"
	}
	for content, key := range forbidden {
		s := load(t, Flags{})
		warnings := apply(t, s, content, Checkout)
		if len(warnings) != 1 || !strings.HasPrefix(warnings[0], "c.json: "+key+" is ignored") {
			t.Errorf("%s: warnings %q", content, warnings)
		}
		equal(t, content, s.File, DefaultFile())
		equal(t, content, s.Provider, load(t, Flags{}).Provider)
	}

	s := load(t, Flags{Provider: "acpx"})
	equal(t, "warnings", len(apply(t, s, `{"provider": {"model": "bin/agent"}}`, Checkout)), 1)
	equal(t, "the agent that acpx starts", s.Provider.Model, "")
}

func TestACheckoutMayTunePathsAndLimits(t *testing.T) {
	const content = `{"stateDir": "tools/state", "exclude": ["gen/**"], "commands": {"test": "make test"},
		"provider": {"name": "claude", "model": "vendor/model-4.5:latest"}, "review": {"maxOwnedFiles": 3, "maxFindingsPerFeature": 20}}`
	s := load(t, Flags{})
	equal(t, "warnings", apply(t, s, content, Checkout), nil)
	equal(t, "file", s.File, parse(t, content))
	equal(t, "provider", s.Provider.Name, ProviderClaude)
}
