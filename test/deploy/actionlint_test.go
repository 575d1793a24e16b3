package deploy

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/clawrun/clawrun/test/harness"
)

// actionlint lints a workflow in a repository that also holds the action, in the folder action.
func actionlint(t *testing.T, workflow string) *harness.Result {
	t.Helper()
	command := exec.Command(harness.Program(t, "actionlint"), "-no-color")
	command.Dir = harness.NewRepo(t, harness.Files{
		".github/workflows/review.yml": workflow,
		"action/action.yml":            harness.ReadFile(t, recipePath(t, "github-action/action.yml")),
	}).Dir
	return harness.Start(t, command).Wait()
}

func TestTheExampleWorkflowPassesActionlint(t *testing.T) {
	t.Parallel()
	example := harness.ReadFile(t, recipePath(t, "github-action/example-workflow.yml"))
	actionlint(t, example).WantExit(0)

	// actionlint knows the inputs and outputs only of a local action.
	local := strings.ReplaceAll(example, "YOUR-ORG/clawrun/deploy/github-action@main", "./action")
	actionlint(t, local).WantExit(0)
	actionlint(t, strings.Replace(local, "fail-on:", "fails-on:", 1)).WantExit(1).WantStdout(`"fails-on" is not defined`)
}

// actionlint does not read a composite action's steps, so they are given to it as a reusable workflow's.
func TestTheActionsStepsPassActionlint(t *testing.T) {
	t.Parallel()
	action := readRecipe[struct {
		Inputs map[string]yaml.Node
		Runs   struct{ Steps yaml.Node }
	}](t, "github-action/action.yml")
	steps, err := yaml.Marshal(&action.Runs.Steps)
	harness.Must(t, err)
	var workflow strings.Builder
	workflow.WriteString("on:\n  workflow_call:\n    inputs:\n")
	for name := range action.Inputs {
		workflow.WriteString("      " + name + ": {type: string}\n")
	}
	workflow.WriteString("jobs:\n  action:\n    runs-on: ubuntu-latest\n    steps:\n")
	for line := range strings.Lines(string(steps)) {
		workflow.WriteString("      " + line)
	}
	actionlint(t, workflow.String()).WantExit(0)
	actionlint(t, strings.Replace(workflow.String(), "inputs.lanes", "inputs.lane", 1)).WantExit(1).WantStdout(`"lane" is not defined`)
}

func TestTheExampleWorkflowHearsOfANewBaseAndOfEveryKindOfComment(t *testing.T) {
	workflow := readRecipe[struct {
		On   map[string]struct{ Types []string }
		Jobs map[string]struct{ If string }
	}](t, "github-action/example-workflow.yml")
	for _, event := range []string{"pull_request", "issue_comment", "pull_request_review", "pull_request_review_comment"} {
		if !slices.Contains(workflow.On[event].Types, "edited") {
			t.Errorf("%s lacks the type edited", event)
		}
	}
	for _, field := range []string{"changes.base", "review.body", "comment.in_reply_to_id"} {
		if !strings.Contains(workflow.Jobs["review"].If, "github.event."+field) {
			t.Errorf("the job does not look at %s", field)
		}
	}
}
