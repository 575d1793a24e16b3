package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/test/harness"
)

type gitlabJob struct {
	Timeout          time.Duration
	Variables        map[string]string
	Script           []string
	Cache, Artifacts struct {
		When  string
		Paths []string
	}
}

func readGitLabJob(t *testing.T) gitlabJob {
	return readRecipe[struct{ Clawrun gitlabJob }](t, "gitlab-ci.yml").Clawrun
}

// start runs the job's one script line in a checkout, as the image would.
func (j gitlabJob) start(t *testing.T, repo *harness.Repo, base string, env ...string) *harness.Process {
	cleared, bin := harness.Env(t)
	harness.Must(t, os.Symlink(harness.Binary(t), filepath.Join(bin, "clawrun")))
	command := exec.Command("sh", "-c", "exec "+j.Script[0])
	command.Dir, command.Env = repo.Dir, slices.Concat(cleared, env, []string{"CI_MERGE_REQUEST_DIFF_BASE_SHA=" + base})
	for name, value := range j.Variables {
		command.Env = append(command.Env, name+"="+strings.ReplaceAll(value, "$CI_PROJECT_DIR", repo.Dir))
	}
	return harness.Start(t, command)
}

func TestTheGitLabJobResumesFromTheCacheOfAKilledOne(t *testing.T) {
	t.Parallel()
	job, origin, model := readGitLabJob(t), branchWithTwoBugs(t), harness.NewModel(t)
	base, cached := origin.Git("rev-parse", "main"), filepath.Clean(job.Cache.Paths[0])

	first, gate := origin.Clone(), holdSecondTurn(model)
	process := job.start(t, first, base, model.Env()...)
	gate.WaitFor(1)
	process.Kill()
	gate.Release()

	second := origin.Clone()
	restoreCache(t, first.Path(cached), second.Path(cached))
	job.start(t, second, base, append(model.Env(), "CLAWPATCH_LOCK_STALE_MS=1000")...).Wait().WantExit(9)
	model.WantCount(3)
	if page := second.Read(job.Artifacts.Paths[0]); !strings.Contains(page, "skips a price") || !strings.Contains(page, "rounds down") {
		t.Errorf("the artifact lacks a finding:\n%s", page)
	}
}

func TestACommitCannotPlantStateInTheGitLabCache(t *testing.T) {
	t.Parallel()
	job, origin, model := readGitLabJob(t), branchWithTwoBugs(t), harness.NewModel(t)
	base, cached := origin.Git("rev-parse", "main"), filepath.Clean(job.Cache.Paths[0])

	// This is as near to the cached folder as a commit can get.
	origin.Commit("plant", harness.Files{strings.TrimPrefix(cached, ".git/") + "/config.json": `{"exclude":["**"]}`})
	first := origin.Clone()
	job.start(t, first, base, model.Env()...).Wait().WantExit(9)

	origin.Git("revert", "--no-edit", "HEAD")
	second := origin.Clone()
	restoreCache(t, first.Path(cached), second.Path(cached))
	if result := job.start(t, second, base, model.Env()...).Wait().WantExit(9); strings.Contains(result.Stderr, "warning:") {
		t.Errorf("the recipe gets a warning:\n%s", result.Stderr)
	}
}

func TestTheGitLabJobEndsInTimeToUploadItsCache(t *testing.T) {
	job := readGitLabJob(t)
	deadline, err := time.ParseDuration(job.Variables["REVIEW_DEADLINE"])
	harness.Must(t, err)
	script, err := time.ParseDuration(job.Variables["RUNNER_SCRIPT_TIMEOUT"])
	harness.Must(t, err)
	if deadline >= script || script >= job.Timeout || job.Cache.When != "always" || job.Artifacts.When != "always" {
		t.Errorf("a job that fails or runs out of time would lose its state or its report: %+v", job)
	}
}
