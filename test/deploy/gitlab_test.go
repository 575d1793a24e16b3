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
	"github.com/clawrun/clawrun/test/harness/gitlabtest"
)

const gitlabJobName = "clawrun-review"

type gitlabJob struct {
	Timeout          time.Duration
	Variables        map[string]string
	Script           []string
	AfterScript      []string `yaml:"after_script"`
	Cache, Artifacts struct {
		When    string
		Paths   []string
		Reports map[string]string
	}
}

func readGitLabJob(t *testing.T) gitlabJob {
	return readRecipe[map[string]gitlabJob](t, "gitlab-ci.yml")[gitlabJobName]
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

func TestAMergedResultsPipelineReportsOnlyItsOwnChange(t *testing.T) {
	t.Parallel()
	job, repo, model := readGitLabJob(t), branchWithTwoBugs(t), harness.NewModel(t)
	api, base := gitlabtest.New(t, repo.Dir), repo.Git("rev-parse", "main")
	api.Open(gitlabtest.MergeRequest{Source: "feature", Target: "main", Title: "Add two packages"})
	api.AddJob(gitlabJobName)
	repo.Git("checkout", "--quiet", "main")
	target := repo.Commit("Someone else's", harness.Files{"old/old.go": "package old\n\n// BUG(critical): not this author's\n"})
	repo.Git("checkout", "--quiet", "--detach")
	repo.Git("merge", "--quiet", "--no-ff", "-m", "Merged results", "feature")

	env := slices.Concat(model.Env(), api.Env(), []string{"CI_MERGE_REQUEST_TARGET_BRANCH_SHA=" + target, "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=" + repo.Git("rev-parse", "feature"), "CI_PIPELINE_ID=12"})
	job.start(t, repo, base, env...).Wait().WantExit(9).WantStdout("skips a price", "cart/cart.go:3").WantAbsent("not this author's", gitlabtest.Token)
	statuses := api.Statuses()
	if len(api.Notes()) != 2 || len(statuses) != 2 || statuses[1].Description != "fail: 1 high, 1 low" || statuses[1].PipelineID != 12 {
		t.Errorf("notes %+v, statuses %+v", api.Notes(), statuses)
	}
	job.Script = job.AfterScript
	job.start(t, repo, base, env...).Wait().WantExit(0)
	if quality := repo.Read(job.Artifacts.Reports["codequality"]); !strings.Contains(quality, "skips a price") {
		t.Errorf("the Code Quality report lacks a finding:\n%s", quality)
	}
}

// Without workflow rules GitLab runs a job that has none of its own only for branches and tags.
func TestTheGitLabRecipeBringsAProjectsOwnJobsIntoTheMergeRequestsPipeline(t *testing.T) {
	type rule struct{ If, When string }
	rules := readRecipe[struct{ Workflow struct{ Rules []rule } }](t, "gitlab-ci.yml").Workflow.Rules
	starts := func(variables map[string]string) bool {
		for _, r := range rules {
			holds := true
			for test := range strings.SplitSeq(r.If, " && ") {
				switch words := strings.Fields(strings.ReplaceAll(test, `"`, "")); len(words) {
				case 1:
					holds = holds && variables[words[0]] != ""
				case 3:
					holds = holds && (variables[words[0]] == words[2]) == (words[1] == "==")
				}
			}
			if holds {
				return r.When != "never"
			}
		}
		return false
	}
	for _, c := range []struct {
		source, branch, open, protected string
		want                            bool
	}{
		{"merge_request_event", "", "shop!3", "false", true},
		{"push", "feature", "shop!3", "false", false},
		{"push", "feature", "", "false", true},
		{"push", "main", "shop!4", "true", true},
		{"schedule", "feature", "shop!3", "false", true},
		{"push", "", "", "false", true},
	} {
		if starts(map[string]string{
			"$CI_PIPELINE_SOURCE": c.source, "$CI_COMMIT_BRANCH": c.branch, "$CI_OPEN_MERGE_REQUESTS": c.open, "$CI_COMMIT_REF_PROTECTED": c.protected,
		}) != c.want {
			t.Errorf("%+v", c)
		}
	}
}
