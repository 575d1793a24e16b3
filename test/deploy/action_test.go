package deploy

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
)

type action struct {
	Inputs map[string]struct{ Default string }
	Runs   struct{ Steps []step }
}

type step struct {
	ID, If, Uses, Run string
	Env, With         map[string]string
}

// actionJob stands in for a runner: it runs the action's own shell steps, with their expressions filled in.
type actionJob struct {
	t      *testing.T
	action action
	dir    string
	env    []string
	// values holds what each expression evaluates to.
	values map[string]string
}

// newActionJob runs the prepare step in an empty temporary folder, and puts the binary where the build step would.
// inputs may also hold values of the context github.
func newActionJob(t *testing.T, repo *harness.Repo, env []string, inputs map[string]string) *actionJob {
	cleared, bin := harness.Env(t)
	for _, tool := range []string{"bash", "find", "xargs"} {
		harness.Must(t, os.Symlink(harness.Program(t, tool), filepath.Join(bin, tool)))
	}
	temp := harness.TempDir(t)
	job := &actionJob{
		t: t, action: readRecipe[action](t, "github-action/action.yml"), dir: repo.Dir,
		env: slices.Concat(cleared, env, []string{
			"RUNNER_TEMP=" + temp, "GITHUB_OUTPUT=" + temp + "/output", "GITHUB_STEP_SUMMARY=" + temp + "/summary",
			"GITHUB_ACTION_PATH=" + recipePath(t, "github-action"), "GITHUB_WORKFLOW=Review", "GITHUB_JOB=review",
		}),
		values: map[string]string{
			"github.token": githubtest.Token, "github.event.pull_request.base.sha": repo.Git("rev-parse", "main"), "summary": temp + "/summary",
			"github.event.merge_group.base_sha": "", "github.event.workflow_run.event": "", "steps.prepare.outputs.report": "",
		},
	}
	for name, value := range inputs {
		if strings.HasPrefix(name, "github.") {
			job.values[name] = value
		}
	}
	for name, input := range job.action.Inputs {
		job.values["inputs."+name] = job.evaluate(input.Default)
	}
	for name, value := range inputs {
		job.values["inputs."+name] = value
	}
	job.start("prepare").Wait().WantExit(0)
	for line := range strings.Lines(harness.ReadFile(t, temp+"/output")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		job.values["steps.prepare.outputs."+name] = value
	}
	harness.Must(t, os.Symlink(harness.Binary(t), job.output("binary")))
	return job
}

func (j *actionJob) output(name string) string { return j.values["steps.prepare.outputs."+name] }

func (j *actionJob) evaluate(template string) string {
	return regexp.MustCompile(`\$\{\{.*?}}`).ReplaceAllStringFunc(template, func(expression string) string {
		var first string
		for name := range strings.SplitSeq(strings.Trim(expression, "${ }"), " || ") {
			value, known := j.values[name]
			if first = cmp.Or(first, value); !known {
				j.t.Fatalf("nothing sets %s", name)
			}
		}
		return first
	})
}

func (j *actionJob) step(id string) step {
	return j.action.Runs.Steps[slices.IndexFunc(j.action.Runs.Steps, func(s step) bool { return s.ID == id })]
}

func (j *actionJob) start(id string) *harness.Process {
	command := exec.Command(harness.Program(j.t, "bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", j.step(id).Run)
	command.Dir, command.Env = j.dir, slices.Clone(j.env)
	for name, value := range j.step(id).Env {
		command.Env = append(command.Env, name+"="+j.evaluate(value))
	}
	return harness.Start(j.t, command)
}

func TestTheActionResumesACancelledJobAndPublishes(t *testing.T) {
	t.Parallel()
	repo, model := branchWithTwoBugs(t), harness.NewModel(t)
	api := githubtest.New(t, repo.Dir)
	env := slices.Concat(model.Env(), api.Env(api.OpenPull("feature", "main")), []string{"CLAWPATCH_SHUTDOWN_GRACE_MS=1"})

	cancelled, gate := newActionJob(t, repo, env, nil), holdSecondTurn(model)
	process := cancelled.start("review")
	gate.WaitFor(1)
	process.Signal(os.Interrupt)
	process.Wait().WantExit(130)
	gate.Release()

	next := newActionJob(t, repo, env, nil)
	save, restore := cancelled.step("save"), next.step("state")
	if !strings.HasPrefix(save.If, "always()") || cancelled.evaluate(restore.With["restore-keys"]) != next.evaluate(restore.With["restore-keys"]) {
		t.Fatalf("the next job would not get a cancelled job's state: %+v, %+v", save, restore)
	}
	restoreCache(t, cancelled.evaluate(save.With["path"]), next.evaluate(restore.With["path"]))
	next.start("review").Wait().WantExit(9)

	model.WantCount(3)
	statuses := api.Statuses()
	if len(api.Comments()) != 1 || len(api.Inline()) != 1 || len(statuses) == 0 || statuses[len(statuses)-1].State != "failure" {
		t.Errorf("comments %v, inline %v, statuses %v", api.Comments(), api.Inline(), statuses)
	} else if !strings.Contains(api.Inline()[0].Body, "skips a price") || !strings.Contains(api.Comments()[0].Body, "rounds down") {
		t.Errorf("the high finding belongs inline, and the low one in the summary: %v, %v", api.Inline(), api.Comments())
	}
	for _, file := range []string{next.output("report"), next.values["summary"]} {
		if !strings.Contains(harness.ReadFile(t, file), "rounds down") {
			t.Errorf("%s lacks a finding", file)
		}
	}
	if dirty := repo.Git("status", "--porcelain", "--ignored"); dirty != "" {
		t.Errorf("the action wrote into the checkout: %s", dirty)
	}
}

func TestTheActionReportsForAForkWithEveryInputSet(t *testing.T) {
	t.Parallel()
	repo, model := branchWithTwoBugs(t), harness.NewModel(t)
	api := githubtest.New(t, repo.Dir)
	api.ReadOnly()
	job := newActionJob(t, repo, slices.Concat(model.Env(), api.Env(api.OpenPull("feature", "main")), []string{"CLAWPATCH_PRICES=scripted=1/1"}), map[string]string{
		"since": "", "root": "cart", "fail-on": "critical", "lanes": "general,security", "verify": "true",
		"max-calls": "50", "max-tokens": "5000000", "max-cost": "2.50", "deadline": "5m", "format": "sarif",
	})
	job.start("review").Wait().WantExit(0).WantStderr("read-only", "fork")
	// With no status set, the exit code is the only gate.
	newActionJob(t, repo, slices.Concat(model.Env(), api.Env(1)), map[string]string{"gate-by-status": "true"}).start("review").Wait().WantExit(9)
	if sarif := harness.ReadFile(t, job.output("report")); !strings.Contains(sarif, `"uri": "cart/cart.go"`) || !strings.Contains(sarif, "confirmed") {
		t.Errorf("the report lacks the verified finding:\n%s", sarif)
	}
}

func TestTheActionRefusesABadInputBeforeAnyCall(t *testing.T) {
	t.Parallel()
	repo, model := branchWithTwoBugs(t), harness.NewModel(t)
	for input, value := range map[string]string{"verify": "yes", "fail-on": "high --all"} {
		job := newActionJob(t, repo, model.Env(), map[string]string{"publish": "false", input: value})
		job.start("review").Wait().WantExit(2).WantStderr(input)
	}
	model.WantCount(0)
}

func TestTheActionTakesAPullRequestFromAWorkflowRunThroughADismissalToTheMergeQueue(t *testing.T) {
	t.Parallel()
	repo, model := branchWithTwoBugs(t), harness.NewModel(t)
	api, base := githubtest.New(t, repo.Dir), repo.Git("rev-parse", "main")
	env := slices.Concat(model.Env(), api.Env(api.OpenPull("feature", "main")))
	run := func(event string, inputs map[string]string, wantStatus string) {
		t.Helper()
		dir := harness.TempDir(t)
		harness.WriteFiles(t, dir, harness.Files{"event.json": event})
		inputs["github.event.pull_request.base.sha"], inputs["gate-by-status"] = "", "true"
		job := newActionJob(t, repo, slices.Concat(env, []string{"GITHUB_REF=refs/heads/main", "GITHUB_EVENT_PATH=" + dir + "/event.json"}), inputs)
		job.start("review").Wait().WantExit(0)
		statuses := api.Statuses()
		if last := statuses[len(statuses)-1]; last.Commit != repo.Head() || last.State != wantStatus {
			t.Fatalf("the status is %+v, want %s", last, wantStatus)
		}
	}

	run(fmt.Sprintf(`{"workflow_run":{"event":"pull_request","head_sha":%q,"head_branch":"feature","head_repository":{"owner":{"login":%q}}}}`,
		repo.Head(), githubtest.Owner), map[string]string{"github.event.workflow_run.event": "pull_request"}, "failure")

	finding, calls := api.Inline()[0], len(model.Calls())
	api.Grant("author", "write")
	api.AddComment(githubtest.Comment{Pull: 1, Author: "author", Body: "/clawrun dismiss It is meant.", Path: finding.Path, Line: finding.Line, InReplyTo: finding.ID})
	run(`{"pull_request":{"number":1}}`, map[string]string{"command": "respond"}, "success")
	model.WantCount(calls)

	repo.Git("checkout", "--quiet", "-b", "queue", "main")
	repo.Git("merge", "--quiet", "--no-ff", "-m", "Queue", "feature")
	run(`{"merge_group":{"head_ref":"refs/heads/gh-readonly-queue/main/pr-1-`+base+`"}}`, map[string]string{"github.event.merge_group.base_sha": base}, "success")
	for _, call := range model.Calls() {
		if strings.Contains(call.Prompt, "package old") {
			t.Fatal("a job reviewed more than the change")
		}
	}
}

func TestEveryJobLooksForTheBinaryThatTheBuildCommandSaves(t *testing.T) {
	t.Parallel()
	repo := branchWithTwoBugs(t)
	build := newActionJob(t, repo, nil, map[string]string{"command": "build"})
	review := newActionJob(t, repo, nil, map[string]string{"root": "cart"})
	for _, job := range []*actionJob{build, review} {
		job.values["runner.os"], job.values["runner.arch"] = "Linux", "X64"
	}
	key := build.step("binary").With["key"]
	if build.evaluate(key) != review.evaluate(key) || build.output("report") != "" {
		t.Errorf("keys %s and %s, report %q", build.evaluate(key), review.evaluate(key), build.output("report"))
	}
}
