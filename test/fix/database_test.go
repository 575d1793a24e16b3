package fix

import (
	"os"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
)

func TestTheWholeCycleWorksOnPostgreSQL(t *testing.T) {
	t.Parallel()
	r := &rig{Repo: harness.NewRepo(t, shop(isMended, nil)), t: t, model: harness.NewModel(t)}
	r.root = r.Dir
	r.cli = harness.NewCLI(t, r.Dir, r.model.Env()...).WithEnv("CLAWPATCH_DATABASE_URL="+postgres.NewDatabase(t), "CLAWPATCH_PROJECT=shop")
	r.withGitHub()
	r.cli.Run("ci", "--all").WantExit(0)
	r.finding = harness.JSON[struct{ Finding struct{ ID string } }](r.cli.Run("next", "--json").WantExit(0)).Finding.ID
	r.answer(goodEdit)
	r.opinion("fixed")

	id := r.mustFix()
	r.cli = r.cli.WithEnv("HOME=" + harness.TempDir(t))
	r.wantPatches(listed{id, true})
	r.revalidate().WantStdout("outcome: fixed")
	r.openPR(id).WantExit(0)
	r.cli.Run("undo").WantExit(0)
	r.cli.Run("undo", "--patch", id).WantExit(2).WantStderr("already undone")
	r.wantChanged()
	if _, err := os.Stat(r.StateDir()); err == nil {
		t.Error("a state directory was made")
	}
}
