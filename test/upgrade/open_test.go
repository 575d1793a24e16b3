package upgrade

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func TestReleasedStateOpensWhole(t *testing.T) {
	fixtures, _ := filepath.Glob("testdata/v*")
	if len(fixtures) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) { wantWhole(t, fixture) })
	}
}

func wantWhole(t *testing.T, fixture string) {
	t.Run("files", func(t *testing.T) {
		repo, model := checkOut(t, fixture), harness.NewModel(t)
		restore(t, filepath.Join(fixture, "state"), repo.StateDir())
		cli := newCLI(t, repo, model)
		wantRecords(t, cli)
		if lock := harness.OnlyLock(quiet(cli.Run("locks", "--json"))); lock.Verdict != "stale" {
			t.Errorf("the killed run's lock: %+v", lock)
		}
		quiet(cli.Run("undo"))
		equal(t, "the file after the undo", repo.Read(mendedFile), harness.Packages(3)[mendedFile])
		wantOnlyTheNewPackageAsked(t, cli, model)
		harness.WantReleased(t, repo.StateDir())
	})
	t.Run("database", func(t *testing.T) {
		if _, err := os.Stat(filepath.Join(fixture, "database.sql")); errors.Is(err, fs.ErrNotExist) {
			t.Skip("this version has the schema of the fixture before it")
		}
		repo, model, database := checkOut(t, fixture), harness.NewModel(t), postgres.NewDatabase(t)
		postgres.Exec(t, database, harness.ReadFile(t, filepath.Join(fixture, "database.sql")))
		cli := newCLI(t, repo, model).WithEnv("CLAWPATCH_DATABASE_URL="+database, "CLAWPATCH_PROJECT="+project)
		wantRecords(t, cli)
		repo.Git("checkout", "--", ".")
		wantOnlyTheNewPackageAsked(t, cli, model)
	})
	t.Run("server", func(t *testing.T) {
		repo, model, dir := checkOut(t, fixture), harness.NewModel(t), harness.TempDir(t)
		restore(t, filepath.Join(fixture, "server"), dir)
		server := servetest.Start(t, serverCLI(t, repo, model, dir))
		runs := server.Runs("")
		if len(runs) != 2 {
			t.Fatalf("%d runs, want 2", len(runs))
		}
		server.Get("/v1/runs/"+runs[1].ID+"/report").Want(200, "pkg000 reads past the end")
		equal(t, "the finished run has events", len(server.Events(runs[1].ID)) > 0, true)
		resumed := server.Await(runs[0].ID, queue.Completed)
		equal(t, "findings of the resumed run", len(resumed.Findings), 3)
		equal(t, "its triaged findings", len(resumed.Resolved), 1)
		model.WantCount(1)
	})
}

func wantRecords(t *testing.T, cli *harness.CLI) {
	t.Helper()
	found := findings(cli, "--all")
	equal(t, "findings", len(found), 3)
	equal(t, "pkg000", found["pkg000"].Status, "open")
	quiet(cli.Run("show", "--json", "--finding", found["pkg001"].ID)).WantStdout("false-positive", "The caller checks the length.")
	quiet(cli.Run("show", "--json", "--finding", found["pkg000"].ID)).WantStdout(`"confirmed"`)
	quiet(cli.Run("patches", "--json")).WantStdout(`"signatureValid": true`, found["pkg002"].ID)

	runs := harness.JSON[struct{ Runs []state.Run }](quiet(cli.Run("runs", "--json"))).Runs
	for _, run := range runs {
		if run.Command == "ci" {
			// Only the stored result still lists the finding that was triaged since.
			equal(t, "findings of the first run", len(findings(cli, "--run", run.ID)), 3)
			return
		}
	}
	t.Errorf("the first run is not among %+v", runs)
}

func wantOnlyTheNewPackageAsked(t *testing.T, cli *harness.CLI, model *harness.Model) {
	t.Helper()
	quiet(cli.Run("ci", "--all")).WantStdout("reportFindings: 3")
	model.WantCount(1)
	equal(t, "the new package was read", model.Calls()[0].Reads("pkg003/pkg003.go"), true)
}

// checkOut returns the fixture's repository, with its fix applied.
func checkOut(t *testing.T, fixture string) *harness.Repo {
	repo := harness.NewRepo(t, harness.Packages(1))
	load := exec.Command(harness.Program(t, "git"), "-C", repo.Dir, "fast-import", "--force", "--quiet")
	load.Env, _ = harness.Env(t)
	load.Stdin = strings.NewReader(harness.ReadFile(t, filepath.Join(fixture, "history.txt")))
	harness.Must(t, load.Run())
	repo.Git("reset", "--hard", "--quiet")
	repo.Write(harness.Files{mendedFile: harness.ReadFile(t, filepath.Join(fixture, "mended.txt"))})
	return repo
}

// restore copies state as it is found an hour after its writer died.
func restore(t *testing.T, from, to string) {
	harness.Must(t, os.CopyFS(to, os.DirFS(from)))
	harness.Must(t, filepath.WalkDir(to, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour))
	}))
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestReleasedFindingsKeepTheirIDsAndTriageInADiffRun(t *testing.T) {
	const fixture = "testdata/v1"
	repo, model := checkOut(t, fixture), harness.NewModel(t)
	restore(t, filepath.Join(fixture, "state"), repo.StateDir())
	cli := newCLI(t, repo, model)
	quiet(cli.Run("undo"))
	before := findings(cli)

	moved := harness.Files{}
	for _, path := range []string{"pkg000/pkg000.go", "pkg001/pkg001.go"} {
		moved[path] = strings.Replace(repo.Read(path), "\treturn", "\t// Any price will do.\n\treturn", 1)
	}
	repo.Write(moved)
	repo.Git("commit", "--quiet", "--all", "--message", "Move two findings down")
	// Both are reported again. One was known at the base and the other dismissed, so neither gates.
	cli.Run("ci", "--since", "HEAD~1", "--fail-on", "high").WantExit(0).WantStdout("1 existing finding")
	equal(t, "findings that were reported again", len(model.Calls()[0].Findings()), 2)
	after := findings(cli, "--all")
	equal(t, "findings", len(after), 3)
	equal(t, "the open finding", after["pkg000"], before["pkg000"])
	equal(t, "the dismissed finding", after["pkg001"], before["pkg001"])
}
