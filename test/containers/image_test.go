package containers

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/engine"
)

// Not parallel: the compiler would starve the tests that depend on a renewal.
func TestDockerfileBuildsAndRunsTheMainJob(t *testing.T) {
	r := newRig(t, 2)
	r.Image = engine.BuildDockerfile(t, "VERSION=9.8.7")
	r.Run(t, "--version").WantExit(0).WantStdout("9.8.7")

	summary := harness.JSON[harness.Summary](r.review().WantExit(0))
	snapshot := r.State.Snapshot()
	harness.WantReviewed(t, snapshot, 2)
	report := harness.ReadFile(t, filepath.Join(snapshot, strings.TrimPrefix(summary.Report, engine.StateDir)))
	if !strings.Contains(report, "## high: pkg001 reads past the end") {
		t.Errorf("the report lacks a finding:\n%s", report)
	}

	r.Entrypoint = "clawpatch"
	r.Run(t, "review", "--since", "HEAD", "--json").WantExit(0)
	r.Entrypoint = "cat"
	r.Run(t, "/proc/self/status").WantExit(0).WantStdout("Uid:\t65532\t")
}

func TestWithNothingConfiguredTheBuiltInChecksRun(t *testing.T) {
	t.Parallel()
	repo := harness.NewRepo(t, harness.Files{"cart/cart.go": "package cart\n\nfunc Total( {\n"})
	result := engine.Spec{Repo: repo}.Run(t, "ci", "--all", "--json").WantExit(0).WantStdout("builtin")
	if harness.JSON[harness.Summary](result).Findings != 1 {
		t.Errorf("want a finding for the file that does not parse, but %s", result)
	}
}

func TestRedeployUnderAnotherUid(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	r.killDuringCall()

	r.User = "1234:1234"
	r.review().WantExit(1).WantStderr("permission denied", "uid 65532").WantAbsent("feature locked")
	r.Run(t, "doctor").WantExit(1).WantStderr("uid 65532")

	r.User = "1234:65532"
	r.review(noWait).WantExit(0).WantStderr("lock-reclaimed", "rule=L2")
	harness.WantReviewed(t, r.State.Snapshot(), 2)
}

func TestComposeKeepsTheStateBetweenRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	engine.ShareRepo(t, r.Repo)
	// The override swaps in the test's image and reaches the model on loopback.
	dir := t.TempDir()
	harness.WriteFiles(t, dir, harness.Files{
		"override.yaml": "services:\n  review:\n    image: " + engine.Image(t) + "\n    network_mode: host\n",
	})
	program := composeProgram(t)
	compose := func(args ...string) *harness.Result {
		command := exec.Command(program[0], slices.Concat(program[1:], []string{
			"--project-name", r.State.Name,
			"--file", filepath.Join(harness.Root(t), "deploy", "compose.yaml"), "--file", filepath.Join(dir, "override.yaml"),
		}, args)...)
		command.Env = slices.Concat(os.Environ(), r.Env, []string{"REPO=" + r.Repo.Dir, "OPENAI_API_KEY="})
		return harness.Start(t, command).Wait().WantExit(0)
	}
	t.Cleanup(func() { compose("down", "--volumes") })

	compose("run", "--rm", "-T", "review")
	r.model.WantCount(2)
	compose("run", "--rm", "-T", "review")
	r.model.WantCount(2)
	compose("run", "--rm", "-T", "review", "report").WantStdout("pkg000 reads past the end", "pkg001 reads past the end")
}

func composeProgram(t *testing.T) []string {
	t.Helper()
	if exec.Command("docker", "compose", "version").Run() == nil {
		return []string{"docker", "compose"}
	}
	return []string{harness.Program(t, "docker-compose")}
}
