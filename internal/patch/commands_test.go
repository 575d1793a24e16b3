package patch

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/state"
)

func TestCommandsFor(t *testing.T) {
	detected := state.Commands{Test: "pytest"}
	projects := []mapper.Project{
		{Root: ".", Ecosystem: "python", Commands: detected},
		{Root: "web", Ecosystem: "node", Commands: state.Commands{Lint: "eslint", Test: "jest"}},
	}
	for name, c := range map[string]struct {
		configured state.Commands
		want       []string
	}{
		"nothing is configured": {want: []string{
			"pytest: detected for the python project in ./",
			"cd ./web && eslint: detected for the node project in web/", "cd ./web && jest: detected for the node project in web/",
		}},
		"what init wrote replaces nothing": {detected, []string{
			"pytest: commands.test in c.json",
			"cd ./web && eslint: detected for the node project in web/", "cd ./web && jest: detected for the node project in web/",
		}},
		"a chosen test command replaces only test commands": {state.Commands{Test: "make check"}, []string{
			"cd ./web && eslint: detected for the node project in web/", "make check: commands.test in c.json",
		}},
		"a chosen linter leaves the tests": {state.Commands{Lint: "make lint"}, []string{
			"pytest: detected for test_a.py", "cd ./web && jest: detected for the node project in web/", "make lint: commands.lint in c.json",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			commands := CommandsFor(Configured{Commands: c.configured, File: "c.json", Detected: []state.Commands{detected}},
				[]state.TestRef{{Path: "test_a.py", Command: "pytest"}}, projects, []string{"a.py", "web/a.js"})
			got := commands.All()
			for i, source := range commands.Sources() {
				got[i] += ": " + source
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
