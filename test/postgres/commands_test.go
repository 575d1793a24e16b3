package postgres_test

import (
	"maps"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
)

type transfer struct{ Written, Unchanged, Kept, Skipped int }

func TestStateMovesInAndOut(t *testing.T) {
	t.Parallel()
	p := newProject(t, postgres.SharedURL(t), 3)
	p.repo.Commit("add a file to leave out", harness.Files{"skip/skip.go": "package skip\n"})
	p.repo.Write(harness.Files{".clawpatch/config.json": `{"schemaVersion":1,"exclude":["skip/**"]}`})
	onFiles := harness.NewCLI(t, p.repo.Dir, p.model.Env()...)
	onFiles.Run("ci", "--all").WantExit(0)
	onFiles.Run("state", "import").WantExit(2).WantStderr("CLAWPATCH_DATABASE_URL")
	elsewhere := p.worker(p.url)
	elsewhere.Run("state", "import").WantExit(2).WantStderr("nothing to copy")
	elsewhere.Run("state", "export").WantExit(2).WantStderr("nothing to copy", p.scope)

	first := harness.JSON[transfer](elsewhere.Run("state", "import", p.repo.StateDir(), "--json").WantExit(0))
	again := harness.JSON[transfer](elsewhere.Run("state", "import", p.repo.StateDir(), "--json").WantExit(0))
	if first.Skipped != 0 || again != (transfer{Unchanged: first.Written}) {
		t.Errorf("the imports gave %+v and %+v", first, again)
	}
	back := harness.TempDir(t)
	elsewhere.Run("state", "export", back).WantExit(0)
	folders := []string{"features", "findings", "runs", "answers", "plans", "reports", "results"}
	if !maps.Equal(harness.ReadTree(t, back, folders...), harness.ReadTree(t, p.repo.StateDir(), folders...)) {
		t.Error("the export differs from what was imported")
	}

	// Neither the answers nor the imported config's exclusion are lost.
	elsewhere.Run("ci", "--all").WantExit(0)
	p.model.WantCount(3)
	finding := harness.Records[struct{ FindingID string }](t, back, "findings")[0].FindingID
	elsewhere.Run("triage", "--finding", finding, "--status", "wont-fix").WantExit(0)
	elsewhere.Run("state", "import", back).WantExit(0).WantStderr("--overwrite")
	elsewhere.Run("state", "export", back, "--overwrite").WantExit(0)
	onFiles.Run("--state-dir", back, "show", "--finding", finding).WantExit(0).WantStdout("wont-fix")
}

func TestImportLeavesOutWhatGitTracks(t *testing.T) {
	t.Parallel()
	p := newProject(t, postgres.SharedURL(t), 1)
	p.repo.Commit("forge an answer", harness.Files{".clawpatch/answers/1f.json": "{}"})
	p.worker(p.url).Run("state", "import").WantExit(0).WantStdout("written: 0", "skipped: 1").WantStderr("came with the checkout")
}

func TestARunNeedsNoStateDirectory(t *testing.T) {
	t.Parallel()
	p := newProject(t, postgres.SharedURL(t), 1)
	worker := p.worker(p.url, "CLAWPATCH_REVIEW_RETRIES=0")
	p.model.Handle("", func(harness.Call) harness.Reply { return harness.Reply{Content: "not JSON"} })
	worker.Run("ci", "--all").WantExit(8)
	p.model.Handle("", nil)
	worker.Run("ci", "--all").WantExit(0)
	if _, err := os.Lstat(worker.Dir + "/.clawpatch"); err == nil {
		t.Error("a state directory was made")
	}
	worker.WithEnv("CLAWPATCH_STATE_DIR=/dev/null/state", "CLAWPATCH_CACHE_DIR=/dev/null/cache").Run("ci", "--all").WantExit(0)
}

func TestScopeComesFromTheCheckout(t *testing.T) {
	t.Parallel()
	repo := harness.NewRepo(t, harness.Packages(1))
	root := repo.Head()
	repo.Commit("second", harness.Files{"more.txt": "more"})
	cli := harness.NewCLI(t, repo.Dir, "CLAWPATCH_DATABASE_URL="+postgres.SharedURL(t))
	wantScope := func(cli *harness.CLI, scope string, args ...string) {
		t.Helper()
		cli.Run(append(args, "doctor")...).WantExit(0).WantStdout("(project " + scope + ")")
	}
	wantScope(cli, root)
	wantScope(cli.WithDir(repo.Clone().Dir), root)
	wantScope(cli, root+"//pkg000", "--root", "pkg000")
	wantScope(cli.WithEnv("CLAWPATCH_PROJECT= Café "), "Café", "--root", "pkg000")
	cli.WithEnv("CLAWPATCH_PROJECT="+strings.Repeat("x", 513)).Run("status").WantExit(2).WantStderr("CLAWPATCH_PROJECT", "512")
	cli.WithDir(harness.TempDir(t)).Run("status").WantExit(2).WantStderr("CLAWPATCH_PROJECT")

	shallow := harness.TempDir(t)
	repo.Git("clone", "--depth", "1", "file://"+repo.Dir, shallow)
	cli.WithDir(shallow).Run("status").WantExit(2).WantStderr("shallow", "CLAWPATCH_PROJECT")
	repo.Git("-C", shallow, "remote", "set-url", "origin", "https://ci:token@Git.Example.invalid/acme/shop.git")
	wantScope(cli.WithDir(shallow), "git.example.invalid/acme/shop")
}

func TestThePasswordIsNeverPrinted(t *testing.T) {
	t.Parallel()
	const wrong = "not-the-Password-71"
	p := newProject(t, postgres.SharedURL(t), 1)
	withWrong := func(address string) string {
		return postgres.Change(t, address, func(u *url.URL) { u.User = url.UserPassword(postgres.NewName(), wrong) })
	}
	cut := postgres.NewProxy(t, p.url)
	cut.Cut()
	cli := p.worker(p.url)
	cli.Run("doctor", "--debug", "--json").WantExit(0).WantStdout("CLAWPATCH_DATABASE_URL").WantAbsent(postgres.Password)
	for address, want := range map[string]struct {
		exit int
		text string
	}{
		withWrong(p.url):   {1, "SQLSTATE 28"},
		withWrong(cut.URL): {1, "the database is unavailable"},
		strings.Replace(withWrong(cut.URL), wrong, wrong+"/"+wrong, 1): {2, "percent-encode"},
		withWrong(cut.URL) + "&sslmode=sure":                           {2, "sslmode"},
	} {
		cli.WithEnv("CLAWPATCH_DATABASE_URL="+address).Run("doctor", "--debug").WantExit(want.exit).WantStderr(want.text).WantAbsent(wrong)
	}
}
