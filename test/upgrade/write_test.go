package upgrade

import (
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

var write = flag.String("write", "", "write this version's state to testdata/`NAME`")

// writeFixture leaves four packages: one open, one a false positive, one with a fix applied,
// and one whose review was killed. The third came in a change, whose reviewer looked something up.
// Its server has one finished run, and one that was killed.
func writeFixture(t *testing.T, dir string) {
	repo, model := harness.NewRepo(t, harness.Packages(2)), harness.NewModel(t)
	cli := newCLI(t, repo, model)
	repo.Commit("Add the package to mend", harness.Packages(3))
	model.Handle("", harness.LookUp(harness.Search("prices")))
	cli.Run("review", "--since", "HEAD~1").WantExit(0)
	model.Handle("", nil)
	cli.Run("ci", "--all", "--verify").WantExit(0)
	found := findings(cli)
	cli.Run("triage", "--finding", found["pkg001"].ID, "--status", "false-positive", "--note", "The caller checks the length.").WantExit(0)

	serverDir := harness.TempDir(t)
	server := servetest.Start(t, serverCLI(t, repo, model, serverDir))
	finished := server.Await(server.Submit(remote, "main", ""), queue.Completed)
	onServer := slices.IndexFunc(finished.Findings, func(f report.Summary) bool { return f.Title == found["pkg001"].Title })
	server.Do("POST", "/v1/runs/"+finished.ID+"/findings/"+finished.Findings[onServer].ID+"/triage", `{"status":"wont-fix"}`).Want(200)
	repo.Commit("Add a package", harness.Packages(4))
	repo.Git("update-server-info")

	model.Handle("fix", func(harness.Call) harness.Reply {
		edit := map[string]string{"path": mendedFile, "action": "replace", "oldText": "return prices[2]", "newText": "return prices[0]"}
		return harness.JSONReply(map[string]any{"summary": "Start at zero.", "edits": []any{edit}})
	})
	settings := filepath.Join(harness.TempDir(t), "config.json")
	harness.Must(t, os.WriteFile(settings, []byte(`{"commands":{"test":"true"}}`), 0o600))
	cli.Run("fix", "--finding", found["pkg002"].ID, "--config", settings).WantExit(0)

	database, idle := postgres.NewDatabase(t), harness.TempDir(t)
	copyState(t, repo.StateDir(), idle)
	cli.WithEnv("CLAWPATCH_DATABASE_URL="+database, "CLAWPATCH_PROJECT="+project).Run("state", "import", idle).WantExit(0)

	gate := model.Hold()
	killed := cli.Start("review", "--all", "pkg003")
	server.Submit(remote, "main", "")
	gate.WaitFor(2)
	killed.Kill()
	server.Kill()

	dump, err := exec.Command(harness.Program(t, "pg_dump"), "--no-owner", "--no-comments", "--inserts", database).Output()
	harness.Must(t, err)
	harness.WriteFiles(t, dir, harness.Files{
		"history.txt": repo.Git("fast-export", "main") + "\n",
		"mended.txt":  repo.Read(mendedFile),
		// Comments and psql's own commands go.
		"database.sql": regexp.MustCompile(`(?m)^(--.*|\\.*|)\n`).ReplaceAllString(string(dump), ""),
	})
	copyState(t, repo.StateDir(), filepath.Join(dir, "state"))
	copyState(t, serverDir, filepath.Join(dir, "server"))
}

// copyState leaves out what git cannot carry, what is rebuilt on demand, and this machine's names.
func copyState(t *testing.T, from, to string) {
	hostname, err := os.Hostname()
	harness.Must(t, err)
	names := map[*regexp.Regexp]string{
		regexp.MustCompile(`/[^" ]*/Test\w+/\d+`):                   "/repo",
		regexp.MustCompile(`"` + regexp.QuoteMeta(hostname) + `\b`): `"old-host`,
		regexp.MustCompile(`"bootId": ?"[^"]*"`):                    `"bootId": "another-boot"`,
	}
	harness.Must(t, filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{"guards", "mirrors", "derived"}, entry.Name()):
			return fs.SkipDir
		case entry.IsDir() || strings.HasPrefix(entry.Name(), "."):
			return nil
		}
		content, err := os.ReadFile(path)
		for pattern, replacement := range names {
			content = pattern.ReplaceAll(content, []byte(replacement))
		}
		harness.WriteFiles(t, to, harness.Files{strings.TrimPrefix(path, from): string(content)})
		return err
	}))
}

func TestWriteFixture(t *testing.T) {
	dir := harness.TempDir(t)
	if *write != "" {
		dir = filepath.Join("testdata", *write)
		harness.Must(t, os.Mkdir(dir, 0o755))
	}
	writeFixture(t, dir)
	wantWhole(t, dir)
	wantGroundsAndSpend(t, dir)
}
