package config

import "testing"

func TestARepositorysConfigGoesOnTopOfTheOperators(t *testing.T) {
	const operator = `{"stateDir": "/srv/state", "provider": {"name": "claude"}, "commands": {"lint": "a", "test": "a"},
		"review": {"maxOwnedFiles": 5, "maxContextFiles": 5, "maxFindingsPerFeature": 20}, "git": {"commit": true}}`
	for _, c := range []struct{ name, operator, own, want string }{
		{"defaults change nothing", operator, `{"review": {"maxOwnedFiles": 12}}`, operator},
		{"what a checkout may not set", operator, `{"review": {"maxFindingsPerFeature": 1}, "git": {"openPr": true}, "repos": [{"match": "**"}]}`, operator},
		{"the state and the reviewer stay", operator, `{"stateDir": "own", "provider": {"name": "codex", "model": "large"}}`, operator},
		{"a reviewer where none is chosen", `{}`, `{"provider": {"name": "codex", "model": "large"}}`, `{"provider": {"name": "codex", "model": "large"}}`},
		{"no model for a reviewer command", `{"provider": {"name": "command"}}`, `{"provider": {"model": "large"}}`, `{"provider": {"name": "command"}}`},
		{
			"values replace", `{"commands": {"lint": "a", "test": "a"}, "review": {"maxOwnedFiles": 5}}`, `{"commands": {"test": "b"}, "review": {"maxOwnedFiles": 6}, "include": ["src"]}`,
			`{"commands": {"lint": "a", "test": "b"}, "review": {"maxOwnedFiles": 6}, "include": ["src"]}`,
		},
	} {
		s := load(t, Flags{})
		_, err := s.ApplyFile(parse(t, c.operator), "operator.json", Operator)
		if err == nil {
			_, err = s.ApplyRepoFile(parse(t, c.own), "own.json")
		}
		if err != nil {
			t.Fatal(err)
		}
		equal(t, c.name, s.File, parse(t, c.want))
	}
}
