// Package verdict_test drives the binary through pull requests: what a model is asked about
// a change, and that the verdict belongs to that change. Most tests run on both back ends.
package verdict_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
)

type rig struct {
	*testing.T
	repo  *harness.Repo
	model *harness.Model
	cli   *harness.CLI
	// stateDir is empty in a database.
	stateDir string
}

func newRig(t *testing.T, files harness.Files, inDatabase bool) *rig {
	r := &rig{T: t, repo: harness.NewRepo(t, files), model: harness.NewModel(t)}
	r.cli = harness.NewCLI(t, r.repo.Dir, append(r.model.Env(), "CLAWPATCH_REVIEW_RETRIES=0")...)
	if inDatabase {
		r.cli = r.cli.WithEnv("CLAWPATCH_DATABASE_URL="+postgres.SharedURL(t), "CLAWPATCH_PROJECT="+postgres.NewName(), "CLAWPATCH_LOCK_STALE_MS=4000")
	} else {
		r.stateDir = harness.TempDir(t)
		r.cli = r.cli.WithEnv("CLAWPATCH_STATE_DIR=" + r.stateDir)
	}
	return r
}

func onFiles(t *testing.T, files harness.Files) *rig {
	t.Parallel()
	return newRig(t, files, false)
}

func onBothBackEnds(t *testing.T, files harness.Files, test func(*rig)) {
	t.Parallel()
	for name, inDatabase := range map[string]bool{"files": false, "postgres": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, files, inDatabase))
		})
	}
}

// useAgent makes the reviewer a program that may read the whole checkout.
func (r *rig) useAgent() { r.cli = r.cli.WithEnv(r.model.CommandEnv()...) }

type summary struct {
	Run, Verdict, Report                        string
	Reviewed, Remaining, Dropped, Calls, Reused int
	Coverage                                    state.Coverage
}

type item struct {
	ID, Title, Severity, Status string
	Evidence                    []state.Evidence
	Existing                    bool
}

var gateArgs = []string{"ci", "--json", "--since", "main", "--fail-on", "high"}

// gate reviews the current branch against main, and requires the exit code.
func (r *rig) gate(exit int, args ...string) summary {
	r.Helper()
	return harness.JSON[summary](r.cli.Run(slices.Concat(gateArgs, args)...).WantExit(exit))
}

func (r *rig) report(args ...string) []item {
	r.Helper()
	return harness.JSON[struct{ Items []item }](r.cli.Run(append([]string{"report", "--json"}, args...)...).WantExit(0)).Items
}

// wantReport requires what report lists on the current branch, each as "title: status".
func (r *rig) wantReport(expected ...string) {
	r.Helper()
	var got []string
	for _, listed := range r.report() {
		got = append(got, listed.Title+": "+listed.Status)
	}
	want(r, "the report", strings.Join(got, "; "), strings.Join(expected, "; "))
}

func (r *rig) triage(id, status string, args ...string) {
	r.Helper()
	r.cli.Run(append([]string{"triage", "--finding", id, "--status", status}, args...)...).WantExit(0)
}

// branch starts a pull request with one commit.
func (r *rig) branch(name string, files harness.Files) string {
	r.repo.Git("switch", "-q", "-c", name, "main")
	return r.repo.Commit(name, files)
}

func (r *rig) checkOut(ref string) { r.repo.Git("checkout", "-q", ref) }

// says has the reviewer report these findings from now on, and confirm them.
func (r *rig) says(findings ...harness.Finding) {
	r.model.Handle("", func(call harness.Call) harness.Reply {
		if call.IsVerification() {
			return harness.DefaultReply(call)
		}
		return harness.ReviewReply(findings...)
	})
}

func (r *rig) lastCall() harness.Call { return r.model.Calls()[r.model.Count()-1] }

func (r *rig) wantInPrompt(texts ...string) {
	r.Helper()
	for _, text := range texts {
		if prompt := r.lastCall().Prompt; !strings.Contains(prompt, text) {
			r.Fatalf("the prompt lacks %q:\n%s", text, prompt)
		}
	}
}

func want[T comparable](r *rig, what string, got, want T) {
	r.Helper()
	if got != want {
		r.Fatalf("%s is %v, want %v", what, got, want)
	}
}

const (
	configPath = "config/config.go"
	pagesPath  = "pages/pages.go"
	guardPath  = "guard/guard.go"
	pages      = "package pages\n\nimport \"m/config\"\n\nfunc Count(total int) int {\n\treturn total / config.PerPage\n}\n"
	guarded    = "package guard\n\nfunc Check(n int) int {\n\tif n == 0 {\n\t\treturn 1\n\t}\n\treturn n\n}\n"
	unguarded  = "package guard\n\nfunc Check(n int) int {\n\treturn n\n}\n"
)

func perPage(value string) harness.Files {
	return harness.Files{configPath: "package config\n\nconst PerPage = " + value + "\n"}
}

func shop() harness.Files {
	files := perPage("20")
	files["go.mod"], files[pagesPath], files[guardPath] = "module m\n", pages, guarded
	return files
}

// division is a finding on the line of pages that divides.
func division(severity string) harness.Finding {
	return harness.NewFinding(severity, "Division by zero", pagesPath, 6)
}
