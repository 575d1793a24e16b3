package upgrade

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// What every fixture was written with.
const (
	signingKey = "made-up-signing-key-of-the-fixtures"
	project    = "shop"
	remote     = "http://git.example.invalid/shop"
	mendedFile = "pkg002/pkg002.go"
)

func newCLI(t *testing.T, repo *harness.Repo, model *harness.Model) *harness.CLI {
	return harness.NewCLI(t, repo.Dir, append(model.Env(), "CLAWPATCH_SIGNING_KEY="+signingKey)...)
}

// serverCLI gives the repository one name, whatever port it is served on.
func serverCLI(t *testing.T, repo *harness.Repo, model *harness.Model, stateDir string) *harness.CLI {
	repo.Git("update-server-info")
	host := httptest.NewServer(http.FileServer(http.Dir(repo.Path(".git"))))
	t.Cleanup(host.Close)
	home := harness.TempDir(t)
	harness.WriteFiles(t, home, harness.Files{".gitconfig": fmt.Sprintf("[url %q]\n\tinsteadOf = %s\n", host.URL, remote)})
	// The longest retention keeps gc from expiring a fixture as it ages.
	return harness.NewCLI(t, harness.TempDir(t), model.Env()...).WithEnv("HOME="+home, "CLAWPATCH_STATE_DIR="+stateDir,
		"CLAWPATCH_ALLOWED_REPOS="+remote, "CLAWPATCH_KEEP_MS=315360000000")
}

type finding struct{ ID, Title, Status string }

// findings returns what a report lists, by package.
func findings(cli *harness.CLI, flags ...string) map[string]finding {
	byPackage := map[string]finding{}
	result := quiet(cli.Run(append([]string{"report", "--json"}, flags...)...))
	for _, item := range harness.JSON[struct{ Items []finding }](result).Items {
		byPackage[strings.Fields(item.Title)[0]] = item
	}
	return byPackage
}

// quiet requires success, and no warning of a record that could not be read.
func quiet(result *harness.Result) *harness.Result { return result.WantExit(0).WantAbsent("warning") }
