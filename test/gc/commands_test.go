package gc_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/gc"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
)

func TestAnAnswerInUseIsNotPaidForAgain(t *testing.T) {
	f := newFixture(t)
	f.repo.Commit("Code", harness.Packages(1))
	model, cache := harness.NewModel(t), harness.TempDir(t)
	f.cli = f.cli.WithEnv(append(model.Env(), "CLAWPATCH_CACHE_DIR="+cache)...)
	review := func() { f.cli.Run("ci", "--all", "--state-dir", harness.TempDir(t)).WantExit(0) }
	review()
	paid := model.Count()
	answers, err := filepath.Glob(cache + "/answers/*.json")
	harness.Must(t, err)
	for _, answer := range answers {
		backdate(t, answer, 1000)
	}
	f.want(f.gc("--shared-cache"), "answers", gc.Removed, "unused")
	review()
	f.gc("--yes", "--shared-cache")
	review()
	model.WantCount(paid)
}

func TestTheEditsOfAKilledFixAreRescued(t *testing.T) {
	f := newFixture(t)
	f.repo.Commit("Code", harness.Packages(1))
	f.repo.Write(harness.Files{"node_modules/dep.js": "dep\n"})
	f.cli = f.cli.WithEnv("CLAWPATCH_STATE_DIR=")
	f.cli.WithEnv(harness.NewModel(t).Env()...).Run("ci", "--all").WantExit(0)
	finding := harness.Records[state.Finding](t, f.repo.StateDir(), "findings")[0]
	signal := harness.TempDir(t)
	agent := f.cli.Script("agent", "echo work > a.txt; pwd > "+signal+"/part; mv "+signal+"/part "+signal+"/tree; sleep 600\n")
	fix := f.cli.WithEnv("CLAWPATCH_PROVIDER=command", "CLAWPATCH_COMMAND="+agent).Start("fix", "--finding", finding.ID)
	harness.Eventually(t, "the agent edits", func() bool {
		found, _ := filepath.Glob(signal + "/tree")
		return len(found) > 0 || !fix.Running()
	})
	tree := strings.TrimSpace(harness.ReadFile(t, signal+"/tree"))
	f.want(f.gc("--yes"), tree, gc.Kept, "its lease is held")
	fix.Kill()
	if changed := f.repo.Git("diff", "--name-only", "HEAD", f.rescue(tree)+"files"); changed != "a.txt" {
		t.Errorf("the rescue holds %q", changed)
	}
}

func TestOnPostgreSQL(t *testing.T) {
	f := newFixture(t)
	url := postgres.NewDatabase(t)
	f.cli = f.cli.WithEnv("CLAWPATCH_STATE_DIR=", "CLAWPATCH_DATABASE_URL="+url, "CLAWPATCH_PROJECT=ours")
	treeOf := func(project string) (*state.Store, string) {
		store, err := state.Open(t.Context(), state.Options{DatabaseURL: url, Project: project})
		harness.Must(t, err)
		owner := f.owner()
		owner.Store, owner.Homes = store, scratch.Homes(store.Location(), "", f.cli.Env)
		return store, f.treeOf(owner)
	}
	neighbour, live := treeOf("theirs")
	defer neighbour.Close()
	store, tree := treeOf("ours")
	harness.Must(t, store.Shelf(state.Answers).Put(t.Context(), digest('a'), []byte("{}")))
	harness.Must(t, store.Close())

	f.cli.Script("clawrun", "exec "+f.cli.Path+` "$@"`+"\n")
	f.sh(tree, "echo work > a.txt")
	report := f.gc("--yes", "--older-than", "1ms")
	f.want(report, tree, gc.Rescued, "1 file")
	f.want(report, "answers", gc.Removed, "1 of 1")
	f.wantThere(live)
	f.sh(f.repo.Dir, "PATH="+f.cli.Bin+"; "+report.Rescues[0].Restore)
	f.wantShown("refs/rescued/"+report.Rescues[0].ID+"/files:a.txt", "work")
}
