// Package quiet_test drives the binary with inputs that could end in a pass, or in
// silence, although some code was not read or some result was lost.
package quiet_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// gbk is 中文 in GBK.
const gbk = "\xd6\xd0\xce\xc4"

// rig is a repository, a scripted model and a command line.
type rig struct {
	*testing.T
	repo  *harness.Repo
	model *harness.Model
	cli   *harness.CLI
}

func newRig(t *testing.T, files harness.Files) *rig {
	t.Parallel()
	r := &rig{T: t, repo: harness.NewRepo(t, files), model: harness.NewModel(t)}
	r.cli = harness.NewCLI(t, r.repo.Dir, append(r.model.Env(), "CLAWPATCH_REVIEW_RETRIES=0")...)
	return r
}

// outside writes a file beside the repository, and returns its path.
func (r *rig) outside(name, content string) string {
	dir := harness.TempDir(r)
	harness.WriteFiles(r, dir, harness.Files{name: content})
	return filepath.Join(dir, name)
}

// configure gives the command line the operator's config file.
func (r *rig) configure(format string, args ...any) {
	r.cli = r.cli.WithEnv("CLAWPATCH_CONFIG=" + r.outside("config.json", fmt.Sprintf(format, args...)))
}

// propose commits files on a branch that leaves main.
func (r *rig) propose(files harness.Files) {
	r.repo.Git("switch", "-q", "-c", "pr", "main")
	r.repo.Commit("Change", files)
}

// gate reviews the change since main, or with "--all" the whole tree.
func (r *rig) gate(args ...string) *harness.Result {
	if len(args) == 0 || args[0] != "--all" {
		args = append([]string{"--since", "main"}, args...)
	}
	return r.cli.Run(append([]string{"ci", "--json", "--fail-on", "high"}, args...)...)
}

// wasSent reports whether any prompt held the text.
func (r *rig) wasSent(text string) bool {
	for _, call := range r.model.Calls() {
		if strings.Contains(call.Prompt, text) {
			return true
		}
	}
	return false
}

func goFile(name, body string) string { return "package " + name + "\n\n" + body + "\n" }

const highBug = "func F() {} // BUG(high): it is wrong"
