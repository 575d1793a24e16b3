// Package reading_test checks through the binary that the change which is read is the one that would
// merge, that the result names all that no model read, and that no secret leaves with it.
package reading_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

type files = harness.Files

// rig is a repository, a scripted model and a command line.
type rig struct {
	*testing.T
	repo  *harness.Repo
	model *harness.Model
	cli   *harness.CLI
}

func newRig(t *testing.T, base files) *rig {
	t.Parallel()
	r := &rig{T: t, repo: harness.NewRepo(t, base), model: harness.NewModel(t)}
	r.cli = harness.NewCLI(t, r.repo.Dir, append(r.model.Env(), "CLAWPATCH_REVIEW_RETRIES=0")...)
	return r
}

// branch commits files on a new branch that leaves from.
func (r *rig) branch(name, from string, change files) string {
	r.repo.Git("switch", "-q", "-c", name, from)
	return r.repo.Commit("Change "+name, change)
}

func (r *rig) propose(change files) { r.branch("pr", "main", change) }

// moveTo makes another checkout the one that is reviewed.
func (r *rig) moveTo(clone *harness.Repo) { r.repo, r.cli = clone, r.cli.WithDir(clone.Dir) }

// gate reviews the change since main.
func (r *rig) gate(args ...string) *harness.Result {
	return r.cli.Run(append([]string{"ci", "--quiet", "--since", "main", "--fail-on", "high"}, args...)...)
}

// sent returns all that reached the model.
func (r *rig) sent() string {
	var all strings.Builder
	for _, call := range r.model.Calls() {
		all.WriteString(call.Prompt)
		for _, result := range call.Results {
			all.WriteString(result.Content)
		}
	}
	return all.String()
}

func (r *rig) wantSent(texts ...string) {
	r.Helper()
	for _, text := range texts {
		if !strings.Contains(r.sent(), text) {
			r.Errorf("the model was not sent %q, but:\n%.6000s", text, r.sent())
		}
	}
}

func (r *rig) wantNotSent(texts ...string) {
	r.Helper()
	for _, text := range texts {
		if strings.Contains(r.sent(), text) {
			r.Errorf("the model was sent %q in:\n%.6000s", text, r.sent())
		}
	}
}

// lines returns count lines that no other name gives.
func lines(name string, count int) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, "%s_%d = %d\n", name, i, i)
	}
	return out.String()
}

const bug = "x = 1 # BUG(high): it is wrong\n"
