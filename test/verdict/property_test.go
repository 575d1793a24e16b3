package verdict_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

var seeds = flag.Int("seeds", 3, "how many histories each property test tries")

// The program under review has settings, each a file of one line that matters. Two defects
// lie in calc.py, which never changes, and depend on settings. The others are lines of their own.
const calc = "def pages(total):\n    return total / per_page\n\n\ndef mean(values):\n    return sum(values) / len(values)\n"

var settings = map[string][]string{
	"a/size.py":  {"per_page = 20", "per_page = 0", "per_page = 50"},
	"b/guard.py": {"require_values()", "pass"},
	"b/trust.py": {"source = 'staff'", "source = 'anyone'"},
	"c/query.py": {"run(query)", "run(query + name)"},
	"c/notes.py": {"# one", "# two", "# three"},
}

var settingPaths = []string{"a/size.py", "b/guard.py", "b/trust.py", "c/query.py", "c/notes.py"}

func settingFile(value string) string { return "import os\n\n" + value + "\n" }

// reviewCode is a function of the code. It reads every setting, and calls a defect older than
// the change if the change touches none of the settings that it depends on.
func reviewCode(call harness.Call) harness.Reply {
	if len(call.Results) == 0 && call.MayLookUp() {
		var reads []harness.ToolCall
		for _, path := range settingPaths {
			reads = append(reads, harness.ReadLines(path))
		}
		return harness.ToolReply(reads...)
	}
	has := func(value string) bool {
		return slices.ContainsFunc(call.Results, func(result harness.ToolResult) bool { return strings.Contains(result.Content, "| "+value+"\n") })
	}
	var found []harness.Finding
	report := func(severity, title, path string, line int, causes ...string) {
		finding := harness.NewFinding(severity, title, path, line)
		finding.Preexisting = !slices.ContainsFunc(call.Lines(), func(l harness.Line) bool { return l.Changed && slices.Contains(causes, l.Path) })
		found = append(found, finding)
	}
	if has("per_page = 0") {
		report("high", "Pages divides by zero", "calc/calc.py", 2, "a/size.py")
	}
	if has("pass") && has("source = 'anyone'") {
		report("critical", "Mean of nothing", "calc/calc.py", 6, "b/guard.py", "b/trust.py")
	} else if has("pass") {
		report("low", "Mean of nothing", "calc/calc.py", 6, "b/guard.py")
	}
	if has("run(query + name)") {
		report("high", "Injection", "c/query.py", 3, "c/query.py")
	}
	return harness.ReviewReply(found...)
}

// revision is a commit, and the base that it is reviewed against. With no base, the whole tree is.
type revision struct{ head, base string }

// event is what a fresh state must be told too: a decision on a finding, or a review of main.
type event struct {
	on            revision
	title, status string
}

type history struct {
	*rig
	random    *rand.Rand
	branches  []string
	revisions []revision
	events    []event
}

func (h *history) review(cli *harness.CLI, on revision) (exit int, run summary) {
	h.checkOut(on.head)
	scope := []string{"--since", on.base}
	if on.base == "" {
		scope = []string{"--all", "--lookups", "10"}
	}
	result := cli.Run(append([]string{"ci", "--json", "--fail-on", "high"}, scope...)...)
	if result.ExitCode != 0 {
		result.WantExit(9)
	}
	return result.ExitCode, harness.JSON[summary](result)
}

func (h *history) items(cli *harness.CLI, run summary) []item {
	return harness.JSON[struct{ Items []item }](cli.Run("report", "--json", "--run", run.Run).WantExit(0)).Items
}

// apply reviews the event's revision and makes its decision, if the review has that finding open.
func (h *history) apply(cli *harness.CLI, e event) (decided bool) {
	_, run := h.review(cli, e.on)
	if e.title == "" {
		return true
	}
	for _, listed := range h.items(cli, run) {
		if listed.Title == e.title && listed.Status == "open" && !listed.Existing {
			cli.Run("triage", "--finding", listed.ID, "--status", e.status).WantExit(0)
			return true
		}
	}
	return false
}

// check compares the shared state's verdict with that of a fresh one.
func (h *history) check(on revision) (exit int) {
	exit, shared := h.review(h.cli, on)
	fresh := h.cli.WithEnv("CLAWPATCH_DATABASE_URL=", "CLAWPATCH_STATE_DIR="+harness.TempDir(h))
	for _, e := range h.events {
		if !h.apply(fresh, e) {
			h.Fatalf("on a fresh state, %+v finds nothing to decide", e)
		}
	}
	if freshExit, alone := h.review(fresh, on); exit != freshExit || shared.Verdict != alone.Verdict {
		h.Fatalf("%+v is %s on the shared state and %s on a fresh one\nshared: %+v\nfresh: %+v\nevents: %+v",
			on, shared.Verdict, alone.Verdict, h.items(h.cli, shared), h.items(fresh, alone), h.events)
	}
	return exit
}

func pick[T any](h *history, from []T) T { return from[h.random.IntN(len(from))] }

func (h *history) commit(message string) {
	h.repo.Git("commit", "-q", "--allow-empty", "-a", "-m", message)
}

// step does one thing that a team might, and returns the revision to check.
func (h *history) step(number int) revision {
	branch := pick(h, h.branches)
	h.checkOut(branch)
	action := pick(h, []string{"push", "push", "push", "push", "branch", "rebase", "revert", "merge", "squash", "triage", "triage", "kill", "rerun", "review main"})
	if len(h.revisions) == 0 {
		action = "push"
	}
	h.Logf("%d: %s on %s", number, action, branch)
	switch action {
	case "branch":
		branch = fmt.Sprint("branch-", number)
		h.branches = append(h.branches, branch)
		h.repo.Git("switch", "-q", "-c", branch, "main")
		fallthrough
	case "push", "kill":
		path := pick(h, settingPaths)
		others := slices.DeleteFunc(slices.Clone(settings[path]), func(value string) bool { return settingFile(value) == h.repo.Read(path) })
		h.repo.Write(harness.Files{path: settingFile(pick(h, others))})
		h.commit(fmt.Sprint(action, number))
	case "rebase":
		h.repo.Git("rebase", "-q", "-X", "theirs", "main")
	case "revert":
		h.repo.Git("checkout", "-q", "HEAD~1", "--", ".")
		h.commit(fmt.Sprint(action, number))
	case "merge", "squash":
		h.checkOut("main")
		h.repo.Git("merge", "-q", "-X", "theirs", "--no-commit", map[string]string{"merge": "--no-ff", "squash": "--squash"}[action], branch)
		h.commit(fmt.Sprint(action, number))
		h.checkOut(branch)
	case "triage":
		e := event{on: pick(h, h.revisions), status: pick(h, []string{"false-positive", "wont-fix", "fixed"})}
		for _, e.title = range []string{"Mean of nothing", "Pages divides by zero", "Injection"} {
			if h.apply(h.cli, e) {
				h.events = append(h.events, e)
				break
			}
		}
		return pick(h, h.revisions)
	case "review main":
		e := event{on: revision{head: h.repo.Git("rev-parse", "main")}}
		h.apply(h.cli, e)
		h.events = append(h.events, e)
		return pick(h, h.revisions)
	case "rerun":
		return pick(h, h.revisions)
	}
	now := revision{head: h.repo.Head(), base: h.repo.Git("merge-base", "main", "HEAD")}
	if action == "kill" && h.repo.Git("diff", "--name-only", now.base) != "" {
		gate := h.model.HoldIf(func(call harness.Call) bool { return len(call.Results) > 0 })
		killed := h.cli.Start(append(slices.Clone(gateArgs), "--fresh")...)
		gate.WaitFor(1)
		killed.Kill()
		gate.Release()
	}
	h.revisions = append(h.revisions, now)
	return now
}

func TestAnyOrderOfRunsGivesTheVerdictsOfAFreshState(t *testing.T) {
	const steps = 20
	t.Parallel()
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			files := harness.Files{"calc/calc.py": calc}
			for path, values := range settings {
				files[path] = settingFile(values[0])
			}
			h := &history{rig: newRig(t, files, seed%3 == 2), random: rand.New(rand.NewPCG(seed, 1)), branches: []string{"one", "two"}}
			h.model.Handle("", reviewCode)
			h.commit("Give the first commit a successor, so that a revert always has a parent")
			h.repo.Git("branch", "one")
			h.repo.Git("branch", "two")
			exits := map[int]int{}
			for number := range steps {
				exits[h.check(h.step(number))]++
			}
			t.Logf("exit codes: %v", exits)
		})
	}
}
