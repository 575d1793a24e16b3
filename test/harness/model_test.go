package harness_test

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawrun/clawrun/test/harness"
)

const prompt = `Review this. BUG(high): not in a file
=== file: a b/cart.go === (changed)
1| package cart
2+| x := 1 // BUG(low): REFUTE me
-| y := 2 // BUG(high): removed
=== file: tax.go ===
40| // BUG(critical): rounds down
`

func ask(t *testing.T, model *harness.Model) *harness.Process {
	t.Helper()
	command := exec.Command("sh", "-c", "exec "+model.CommandLine())
	command.Stdin = strings.NewReader(prompt)
	return harness.Start(t, command)
}

func TestModelReportsOnlyMarkersInNumberedLines(t *testing.T) {
	result := ask(t, harness.NewModel(t)).Wait().WantExit(0)
	want := []harness.Finding{
		harness.NewFinding("low", "REFUTE me", "a b/cart.go", 2),
		harness.NewFinding("critical", "rounds down", "tax.go", 40),
	}
	if diff := cmp.Diff(want, harness.JSON[struct{ Findings []harness.Finding }](result).Findings); diff != "" {
		t.Error(diff)
	}
}

func TestVerificationFollowsTheTitleAndNotTheCode(t *testing.T) {
	for title, want := range map[string]string{"rounds down": "confirmed", "REFUTE me": "refuted"} {
		reply := harness.DefaultReply(harness.Call{SchemaName: "verification", Prompt: "title: " + title + "\n" + prompt})
		if !strings.Contains(reply.Content, `"outcome":"`+want) {
			t.Errorf("%s: got %s, want %s", title, reply.Content, want)
		}
	}
}

func TestModelHoldsAndFailsCalls(t *testing.T) {
	model := harness.NewModel(t)
	gate := model.Hold()
	held, killed := ask(t, model), ask(t, model)
	gate.WaitFor(2)
	killed.Kill()
	gate.WaitAbandoned(1)

	gate.Bypass()
	model.Fail(1, http.StatusTooManyRequests, "slow down")
	ask(t, model).Wait().WantExit(1).WantStderr("429", "slow down")
	if !held.Running() {
		t.Fatal("Bypass released a held call")
	}
	gate.Release()
	held.Wait().WantExit(0).WantStdout("rounds down")
	model.WantCount(3)
}
