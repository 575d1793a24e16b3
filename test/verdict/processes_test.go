package verdict_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// gitCalls runs a step, and returns the arguments of each git process that the binary started in it.
func (r *rig) gitCalls(step func()) []string {
	log := filepath.Join(harness.TempDir(r), "git.log")
	r.cli.Script("git", fmt.Sprintf(`echo "$*" >> '%[1]s'; exec '%[2]s' "$@"`, log, harness.Program(r, "git")))
	step()
	return strings.Split(strings.TrimSpace(harness.ReadFile(r, log)), "\n")
}

func TestTheSearchesOfATurnCostOnePassOverTheTree(t *testing.T) {
	r := onFiles(t, shop())
	r.branch("pr", perPage("21"))
	passes := func(args ...string) int {
		return strings.Count(strings.Join(r.gitCalls(func() { r.gate(0, args...) }), "\n"), "--fixed-strings")
	}
	r.model.Handle("", harness.LookUpTogether(harness.Search("PerPage"), harness.Search("Check"), harness.Search("Count")))
	want(r, "passes for three searches", passes(), 1)
	want(r, "passes in a rerun", passes(), 0)
	want(r, "passes in a rerun with no record", passes("--change", "other"), 0)
	r.model.Handle("", harness.LookUp(harness.ToolCall{Name: "search", Arguments: `{"query": "Check", "path": "` + guardPath + `"}`}))
	want(r, "passes for a search within one file", passes("--fresh"), 0)
	want(r, "that search has its hit", strings.Contains(r.lastCall().Results[0].Content, "3| func Check"), true)
}

func TestAPushThatFixesFiftyFindingsStartsFewGitProcesses(t *testing.T) {
	r := onFiles(t, shop())
	broken, fixed := harness.Packages(50), harness.Files{}
	for path, code := range broken {
		fixed[path] = code[:strings.Index(code, "return")] + "return len(prices)\n}\n"
	}
	r.branch("pr", broken)
	r.gate(9)
	r.repo.Commit("Fix them", fixed)
	r.model.Handle("", func(call harness.Call) harness.Reply {
		var earlier []harness.Statement
		for _, listed := range call.Listed() {
			earlier = append(earlier, harness.Say(listed.ID, "fixed", listed.Path, 4))
		}
		return harness.RoundReply(earlier)
	})
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"the push", func() { r.gate(0) }},
		{"a rerun", func() { r.gate(0) }},
		{"the report", func() { want(r, "fixed findings", len(r.report("--status", "fixed")), 50) }},
		{"another change after its merge", func() {
			r.repo.Git("branch", "--force", "main", "pr")
			r.branch("next", perPage("21"))
			r.gate(0)
		}},
	} {
		if calls := r.gitCalls(step.run); len(calls) >= 50 {
			t.Errorf("%s started %d git processes:\n%s", step.name, len(calls), strings.Join(calls[:50], "\n"))
		}
	}
}
