// Package review_test drives the binary through what a review promises: every line in
// scope is read, nothing is paid for twice, findings keep their identity, and the verdict is honest.
package review_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

// world is a repository, a scripted model and a command line.
type world struct {
	*testing.T
	repo  *harness.Repo
	model *harness.Model
	cli   *harness.CLI
}

func newWorld(t *testing.T, files harness.Files) *world {
	t.Parallel()
	w := &world{T: t, repo: harness.NewRepo(t, files), model: harness.NewModel(t)}
	w.cli = harness.NewCLI(t, w.repo.Dir, append(w.model.Env(), "CLAWPATCH_REVIEW_RETRIES=0")...)
	return w
}

type summary struct {
	Run, Status, Verdict, Commit, Report string
	Reviewed, Remaining, Findings        int
	Dropped, Calls, Reused, InputTokens  int
	Reasons                              []string
	Coverage                             state.Coverage
}

type item struct {
	ID, Title, Severity, Status string
	Evidence                    []state.Evidence
	Lanes                       []string
	Existing, PossiblyAddressed bool
	Verification                *state.Verification
}

// ci runs ci and requires its exit code.
func (w *world) ci(exit int, args ...string) summary {
	w.Helper()
	return harness.JSON[summary](w.cli.Run(append([]string{"ci", "--json"}, args...)...).WantExit(exit))
}

// report lists findings: of a run with "--run", id.
func (w *world) report(args ...string) []item {
	w.Helper()
	return harness.JSON[struct{ Items []item }](w.cli.Run(append([]string{"report", "--json"}, args...)...).WantExit(0)).Items
}

func (w *world) wantTitles(items []item, want ...string) {
	w.Helper()
	var got []string
	for _, item := range items {
		got = append(got, item.Title)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		w.Fatalf("findings are %q, want %q", got, want)
	}
}

func want[T comparable](w *world, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// branch starts a pull request with one commit.
func (w *world) branch(name string, files harness.Files) string {
	w.repo.Git("switch", "-q", "-c", name, "main")
	return w.repo.Commit(name, files)
}

// goFile is a package with one function for each line of body.
func goFile(name string, body ...string) string {
	out := "package " + name + "\n"
	for _, line := range body {
		out += "\n" + line + "\n"
	}
	return out
}

func bug(severity, title string) string {
	return fmt.Sprintf("func %s() {} // BUG(%s): %s", strings.ReplaceAll(title, " ", "_"), severity, title)
}

func filler(count int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprintf("func filler%d() int { return %d + len(\"some text that takes up room\") }", i, i)
	}
	return lines
}

func twoPackages() harness.Files {
	return harness.Files{"a/a.go": goFile("a", "func A() {}"), "b/b.go": goFile("b", "func B() {}")}
}
