package docs_test

import (
	"crypto/rand"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/engine"
	"github.com/clawrun/clawrun/test/harness/guide"
)

func TestMain(m *testing.M) { engine.Main(m) }

func TestTheReadmesFirstRun(t *testing.T) {
	t.Parallel()
	reader := guide.NewReader(t)
	reader.Install(t, "mktemp")
	// test/install compiles a clone. Here the binary under test stands in for that.
	reader.CLI.Script("go", `test "$1 $2 $4" = "build -o ./cmd/clawrun" && cp `+reader.CLI.Path+` "$3"`)
	reader.Follow(t, "README.md")
}

func readerWithAModel(t *testing.T, env ...string) *guide.Reader {
	t.Parallel()
	model := harness.NewModel(t)
	model.Handle("", guide.ReviewShop)
	return guide.NewReader(t, append(model.Env(), env...)...)
}

// The guide to pull requests is followed in test/forges, on every forge.
func TestTheGuidesAtAShell(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"local", "rules", "cost", "eval"} {
		t.Run(name, func(t *testing.T) { readerWithAModel(t).Follow(t, "docs/guides/"+name+".md") })
	}
}

func TestTheGuideFromClawpatch(t *testing.T) {
	reader := readerWithAModel(t)
	reader.Install(t, "ln")
	repo := harness.NewRepo(t, harness.Files{
		"loans/loans.go": "package loans\n" + strings.Repeat("\nvar _ = 0\n", 10), "install.sh": "echo hello\n",
	})
	harness.Must(t, os.CopyFS(repo.StateDir(), os.DirFS(filepath.Join(harness.Root(t), "state/testdata/clawpatch"))))
	harness.Must(t, os.RemoveAll(filepath.Join(repo.StateDir(), "locks")))
	reader.CLI.Dir, reader.Swap = repo.Dir, []string{"/usr/local/bin", reader.CLI.Bin, "~/library", repo.Dir}
	reader.Follow(t, "docs/guides/clawpatch.md")
}

func TestTheGuideToTheServer(t *testing.T) {
	reader := readerWithAModel(t, "DOCKER_HOST="+os.Getenv("DOCKER_HOST"))
	reader.Install(t, "docker", "curl", "jq")
	name, address := "clawrun-test-"+strings.ToLower(rand.Text()), freeAddress(t)
	// The test's engine has no bridge, and its image is made on a stand-in for Debian.
	reader.Swap = []string{
		"--publish 127.0.0.1:8080:8080", "--network host", "0.0.0.0:8080", address, "localhost:8080", address,
		"review-server", name, "review-state", name + "-state", "clawrun:local", engine.Image(t),
	}
	t.Cleanup(func() {
		// Either is missing if the test failed early.
		_ = exec.Command("docker", "rm", "--force", name).Run()
		_ = exec.Command("docker", "volume", "rm", name+"-state").Run()
	})
	reader.Follow(t, "docs/guides/server.md")
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
