package gc_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/clawrun/clawrun/internal/gc"
	"github.com/clawrun/clawrun/test/harness"
)

// pauseAt starts a collection, and returns once it is about to run a git command. resume lets it go on.
func (f *fixture) pauseAt(command string) (process *harness.Process, resume func()) {
	f.t.Helper()
	dir := harness.TempDir(f.t)
	f.beforeGit(`case "$*" in *"` + command + `"*) if mkdir ` + dir + `/paused 2>/dev/null; then
		while ! test -e ` + dir + `/go; do sleep 0.02; done; fi;; esac`)
	process = f.cli.Start("gc", "--yes", "--json")
	harness.Eventually(f.t, "gc reaches git "+command, func() bool {
		_, err := os.Stat(dir + "/paused")
		return err == nil || !process.Running()
	})
	f.wantThere(dir + "/paused")
	return process, func() { harness.WriteFiles(f.t, dir, harness.Files{"go": ""}) }
}

func TestAKillLosesNothing(t *testing.T) {
	for _, command := range []string{"ls-files --stage", "fast-import", "bundle create", "unbundle"} {
		t.Run(command, func(t *testing.T) {
			f := newFixture(t)
			tree := f.deadTree()
			f.sh(tree, "echo work > a.txt")
			process, _ := f.pauseAt(command)
			process.Kill()
			f.wantShown(f.rescue(tree)+"files:a.txt", "work")
		})
	}
}

func TestARepeatedRescueMakesOneEntry(t *testing.T) {
	f := newFixture(t)
	tree := f.deadTree()
	f.sh(tree, `echo work > a.txt; cp -Rp .. "$HOME/scratch"`)
	f.gc("--yes")
	// This is the state after a kill between the ledger and the removal.
	f.sh(f.store.Dir(), `rmdir scratch; mv "$HOME/scratch" .`)
	f.wantShown(f.rescue(tree)+"files:a.txt", "work")
}

func TestAKillDuringTheRemovalIsFinished(t *testing.T) {
	f := newFixture(t)
	tree := f.deadTree()
	f.sh(tree, "mkdir bulk; cd bulk; echo 'Signature: 8a477f597d28d172789f06886806bc55' > CACHEDIR.TAG; seq 600 | xargs mkdir")
	process := f.cli.Start("gc", "--yes")
	for process.Running() {
		if _, err := os.Stat(filepath.Join(tree, ".git", "HEAD")); err != nil {
			break
		}
	}
	process.Kill()
	f.wantGone(tree)
	f.gc("--yes")
	if left, _ := os.ReadDir(f.path("scratch")); len(left) > 0 {
		t.Errorf("%v is left", left)
	}

	// However far the kill above came, this is a half-deleted tree.
	tree = f.deadTree()
	f.sh(tree, "rm .git/HEAD; mv "+tree+" "+tree+".removing")
	if report := f.gc("--yes"); len(report.Items) != 1 {
		t.Errorf("the report holds %+v", report.Items)
	}
	f.wantGone(tree+".removing", tree+".owner.json")
}

func TestOfTwoCollectionsOneTakesATree(t *testing.T) {
	f := newFixture(t)
	first, second := f.deadTree(), f.deadTree()
	if first > second {
		first, second = second, first
	}
	f.sh(first, "echo work > a.txt")
	process, resume := f.pauseAt("unbundle")
	other := f.gc("--yes")
	f.want(other, first, gc.Kept, "its lease is held")
	f.want(other, second, gc.Removed, "")
	resume()
	report := harness.JSON[gc.Report](process.Wait().WantExit(0))
	f.want(report, first, gc.Rescued, "")
	if len(report.Items) != 1 || len(report.Rescues) != 1 {
		t.Errorf("the report is %+v", report)
	}
}

func TestAChangeDuringTheRescueKeepsTheTree(t *testing.T) {
	for name, c := range map[string]struct{ at, script, reason string }{
		"a new file":             {"unbundle", "echo late > late.txt", "changed while it was checked"},
		"an edit before storing": {"fast-import", "echo late > b.txt; git add b.txt", "changed while it was checked"},
		"an edit after reading":  {"modules/dormant", "echo late > a.txt", "comes back different"},
		"a cleared lease":        {"unbundle", "rm ../../leases/*", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			tree := f.deadTree()
			f.sh(tree, "echo work > a.txt; git init -q --bare .git/modules/dormant")
			process, resume := f.pauseAt(c.at)
			f.sh(tree, c.script)
			resume()
			f.want(harness.JSON[gc.Report](process.Wait().WantExit(0)), tree, gc.Kept, c.reason)
			f.wantThere(tree + "/a.txt")
		})
	}
}
