package upgrade

import (
	"flag"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

var writeChange = flag.String("write-change", "", "write an open change's state to testdata/`NAME`")

var gateOnMain = []string{"ci", "--since", "main", "--fail-on", "high"}

// writeOpenChange leaves the branch pr with a blocker in pkg001 and a dismissal in pkg002.
func writeOpenChange(t *testing.T, dir string) {
	repo := harness.NewRepo(t, harness.Files{"README.md": "A shop.\n"})
	cli := newCLI(t, repo, harness.NewModel(t))
	repo.Git("switch", "-q", "-c", "pr")
	added := harness.Packages(3)
	delete(added, "pkg000/pkg000.go")
	repo.Commit("Add two packages", added)
	cli.Run(gateOnMain...).WantExit(9)
	cli.Run("triage", "--finding", findings(cli)["pkg002"].ID, "--status", "false-positive", "--note", "The caller checks the length.").WantExit(0)
	harness.WriteFiles(t, dir, harness.Files{"history.txt": repo.Git("fast-export", "main", "pr") + "\n"})
	copyState(t, repo.StateDir(), filepath.Join(dir, "state"))
}

func TestAnOpenChangeKeepsItsBlockersAndDismissals(t *testing.T) {
	now := harness.TempDir(t)
	if *writeChange != "" {
		now = filepath.Join("testdata", *writeChange)
	}
	writeOpenChange(t, now)
	fixtures, _ := filepath.Glob("testdata/change-*")
	for _, fixture := range append(fixtures, now) {
		for _, isRebased := range []bool{false, true} {
			wantOpenChange(t, fixture, isRebased)
		}
	}
}

func wantOpenChange(t *testing.T, fixture string, isRebased bool) {
	repo, model := harness.NewRepo(t, harness.Files{"README.md": "A shop.\n"}), harness.NewModel(t)
	load := exec.Command(harness.Program(t, "git"), "-C", repo.Dir, "fast-import", "--force", "--quiet")
	load.Env, _ = harness.Env(t)
	load.Stdin = strings.NewReader(harness.ReadFile(t, filepath.Join(fixture, "history.txt")))
	harness.Must(t, load.Run())
	repo.Commit("Main moves", harness.Files{"NEWS.md": "News.\n"})
	repo.Git("switch", "-q", "pr")
	if isRebased {
		repo.Git("rebase", "-q", "main")
	}
	restore(t, filepath.Join(fixture, "state"), repo.StateDir())
	cli := newCLI(t, repo, model)
	before := findings(cli, "--all")

	// The reviewer omits the blocker, and repeats what was dismissed.
	model.Handle("", func(harness.Call) harness.Reply {
		return harness.ReviewReply(harness.NewFinding("critical", "pkg002 reads past the end", "pkg002/pkg002.go", 4))
	})
	repo.Commit("Mend a typo", harness.Files{"README.md": "The shop.\n"})
	cli.Run(gateOnMain...).WantExit(9).WantStdout("reasons: 1 unresolved").WantAbsent("warning")
	after := findings(cli)
	equal(t, fixture+": the blocker", after["pkg001"], finding{before["pkg001"].ID, "pkg001 reads past the end", "open"})
	equal(t, fixture+": the dismissal", after["pkg002"], finding{before["pkg002"].ID, "pkg002 reads past the end", "false-positive"})
}
