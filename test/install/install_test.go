package install

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// run runs a tool with no network for modules. A build may outlast harness.Patience, so only
// the test's own timeout applies.
func run(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), harness.Program(t, args[0]), args[1:]...)
	command.Dir = dir
	command.Env = append(append(os.Environ(), "CGO_ENABLED=0", "GOPROXY=off", "GOWORK=off"), env...)
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", args, err, output, &stderr)
	}
	return string(output)
}

// wantMainJob has an installed program review a repository, far from the source.
func wantMainJob(t *testing.T, program, version string) {
	t.Helper()
	repo, model := harness.NewRepo(t, harness.Packages(2)), harness.NewModel(t)
	cli := harness.NewCLI(t, repo.Dir, model.Env()...)
	cli.Path = program
	if got := cli.Run("--version").WantExit(0).Stdout; got != version+"\n" {
		t.Errorf("the version is %q, want %s", got, version)
	}
	cli.Run("ci", "--all", "--format", "html", "-o", "report.html").WantExit(0).WantStderr(filepath.Base(program) + " review done")
	harness.WantReviewed(t, repo.StateDir(), 2)
	if page := repo.Read("report.html"); !strings.Contains(page, "pkg001 reads past the end") || !strings.Contains(page, "<style") {
		t.Errorf("the report lacks its finding or its embedded style:\n%s", page)
	}
}

func TestInstallFromAnArchive(t *testing.T) {
	dist, home := harness.TempDir(t), harness.TempDir(t)
	run(t, harness.Root(t), nil, harness.Build(t, "deploy/release", ""),
		"-version", "v0.9.8-rc.1", "-out", dist, "-targets", runtime.GOOS+"/"+runtime.GOARCH, "-trimpath=false")

	folder := fmt.Sprintf("clawrun_0.9.8-rc.1_%s_%s", runtime.GOOS, runtime.GOARCH)
	archive := filepath.Join(dist, folder+".tar.gz")
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(harness.ReadFile(t, archive))), folder)
	if got := harness.ReadFile(t, filepath.Join(dist, "checksums.txt")); got != want {
		t.Errorf("checksums.txt is %q, want %q", got, want)
	}

	run(t, home, nil, "tar", "-xzf", archive)
	installed := filepath.Join(home, folder)
	wantMainJob(t, filepath.Join(installed, "clawrun"), "0.9.8-rc.1")
	wantMainJob(t, filepath.Join(installed, "clawpatch"), "0.9.8-rc.1")

	for name, text := range map[string]string{
		"completions/_clawrun": "#compdef clawrun", "completions/clawrun.fish": "complete -c clawrun",
		"README.md": "# clawrun", "docs/reference/settings.md": "CLAWPATCH_LOCK_STALE_MS",
	} {
		if !strings.Contains(harness.ReadFile(t, filepath.Join(installed, name)), text) {
			t.Errorf("%s lacks %q", name, text)
		}
	}
	if got := run(t, installed, nil, "bash", "-c", ". completions/clawrun.bash && complete -p clawrun"); !strings.Contains(got, "__start_clawrun") {
		t.Errorf("bash completes clawrun with %q", got)
	}
	// This is the question that each shell's script asks.
	if got := run(t, installed, nil, filepath.Join(installed, "clawrun"), "__complete", "report", "--severity", ""); !strings.Contains(got, "critical\n") {
		t.Errorf("--severity completes to %q", got)
	}
}

func TestAReleaseNeedsAVersion(t *testing.T) {
	for _, version := range []string{"", "latest", "1.2.3 -X main.other=1"} {
		command := exec.Command(harness.Build(t, "deploy/release", ""), "-version", version, "-out", t.TempDir())
		harness.Start(t, command).Wait().WantExit(1).WantStderr("-version takes")
	}
}

func TestInstallFromAGitURL(t *testing.T) {
	origin := harness.NewRepo(t, publishedFiles(t))
	origin.Git("tag", "v0.9.7")

	clone, bin := harness.TempDir(t), harness.TempDir(t)
	origin.Git("clone", "--quiet", "file://"+origin.Dir, clone)
	run(t, clone, []string{"GOBIN=" + bin}, "go", "install", "-buildvcs=true", "./cmd/clawrun")
	harness.Must(t, os.RemoveAll(clone))
	wantMainJob(t, filepath.Join(bin, "clawrun"), "v0.9.7")
}

// publishedFiles is what a commit of the working tree would hold, so a source file that git
// ignores is missed here as it would be by users.
func publishedFiles(t *testing.T) harness.Files {
	t.Helper()
	root := harness.Root(t)
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		harness.Missing(t, "the source is not a git checkout")
	}
	files := harness.Files{}
	listing := run(t, root, nil, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	for name := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		info, err := os.Lstat(filepath.Join(root, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		harness.Must(t, err)
		if info.Mode().IsRegular() {
			files[name] = harness.ReadFile(t, filepath.Join(root, name))
		}
	}
	return files
}

func TestImportFromAnotherModule(t *testing.T) {
	root, module := harness.Root(t), harness.TempDir(t)
	// The module starts from our requirements, so that nothing has to be resolved over the network.
	harness.WriteFiles(t, module, harness.Files{
		"go.mod":  harness.ReadFile(t, filepath.Join(root, "go.mod")),
		"go.sum":  harness.ReadFile(t, filepath.Join(root, "go.sum")),
		"main.go": harness.ReadFile(t, filepath.Join("testdata", "consumer", "main.go")),
	})
	if strings.Contains(harness.ReadFile(t, filepath.Join(module, "go.mod")), "=>") {
		t.Fatal("go.mod has a replace directive, which other modules ignore and `go install …@version` refuses")
	}
	run(t, module, nil, "go", "mod", "edit", "-module", "example.com/consumer",
		"-require", "github.com/clawrun/clawrun@v0.0.0", "-replace", "github.com/clawrun/clawrun="+root)
	run(t, module, nil, "go", "build", "-buildvcs=false", "-o", "consumer", ".")

	repo, model := harness.NewRepo(t, harness.Packages(2)), harness.NewModel(t)
	cli := harness.NewCLI(t, repo.Dir, model.Env()...)
	consumer := *cli
	consumer.Path = filepath.Join(module, "consumer")
	consumer.Run().WantExit(0).WantStdout("verdict: fail\n", "high: pkg000 reads past the end\n", "stored findings: 2\n", "second claim: locked\n")
	harness.WantReviewed(t, repo.StateDir(), 2)

	// The command line finds nothing left to do in the library's state.
	cli.Run("ci", "--all").WantExit(0).WantStdout("reportFindings: 2")
	model.WantCount(2)
}
