package fix

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

func (r *rig) revalidate(flags ...string) *harness.Result {
	r.t.Helper()
	return r.cli.Run(append([]string{"revalidate", "--finding", r.finding}, flags...)...).WantExit(0)
}

func (r *rig) triage(status state.FindingStatus) {
	r.t.Helper()
	r.cli.Run("triage", "--finding", r.finding, "--status", string(status)).WantExit(0)
}

func TestRevalidateRecordsTheOutcomeAndPaysOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("true", harness.Files{"tax/tax.go": "package tax\n"}))
	r.opinion("open")
	out := harness.JSON[struct{ Finding, Outcome, Reasoning string }](r.revalidate("--json"))
	if out.Finding != r.finding || out.Outcome != "open" || out.Reasoning != "It reads open." {
		t.Errorf("the result is %+v", out)
	}
	r.cli.Run("revalidate", "--all").WantExit(0).WantStdout("revalidated: 1", "open: 1", "falsePositive: 0", "next: clawrun next")
	r.cli.Run("revalidate", "--all", "--severity", "low").WantExit(0).WantStdout("revalidated: 0")
	r.cli.Run("revalidate").WantExit(2)
	r.wantCalls("revalidate", 1)

	r.opinion("fixed")
	r.Write(harness.Files{"tax/tax.go": "package tax // changed\n"})
	r.cli.Run("revalidate", "--include-dirty").WantExit(0).WantStdout("revalidated: 0")
	r.Write(harness.Files{cart: mended})
	r.cli.Run("revalidate", "--include-dirty").WantExit(0).WantStdout("fixed: 1")
	r.wantStatus(state.FindingFixed)
	if history := r.stored().History; len(history) != 3 || history[2].Kind != state.DecisionRevalidate || history[2].RunID == "" {
		t.Errorf("the history is %+v", history)
	}
	harness.WantReleased(t, r.stateDir)
}

func TestAnAgentIsAskedAgainAfterAnyChange(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("true", nil))
	r.cli = r.cli.WithEnv(r.model.CommandEnv()...)
	r.opinion("open")
	r.revalidate()
	r.revalidate()
	r.wantCalls("revalidate", 1)
	r.Commit("Fix it elsewhere", harness.Files{"caller/caller.go": "package caller\n"})
	r.opinion("fixed")
	r.revalidate().WantStdout("outcome: fixed")
}

func TestRevalidateNeverOverrulesAPerson(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("true", nil))
	r.Write(harness.Files{cart: mended})
	r.opinion("open")
	for _, status := range []state.FindingStatus{state.FindingFalsePositive, state.FindingWontFix, state.FindingFixed} {
		r.triage(status)
		r.Write(harness.Files{cart: mended + "// " + string(status) + "\n"})
		r.revalidate().WantStdout("skipped: true")
		r.wantStatus(status)
	}
	r.opinion("fixed")
	r.triage(state.FindingOpen)
	r.revalidate().WantStdout("outcome: open")
	r.wantCalls("revalidate", 0)

	r.opinion("false-positive")
	r.Write(harness.Files{cart: mended + "// again\n"})
	r.revalidate().WantStdout("outcome: open")

	r.opinion("fixed")
	r.Write(harness.Files{cart: mended})
	gate := r.model.Hold()
	running := r.cli.Start("revalidate", "--finding", r.finding)
	gate.WaitFor(1)
	r.triage(state.FindingWontFix)
	gate.Release()
	running.Wait().WantExit(0)
	r.wantStatus(state.FindingWontFix)

	r.triage(state.FindingOpen)
	r.Write(harness.Files{cart: "// for good\n" + mended})
	r.revalidate().WantStdout("outcome: fixed")
}

func TestAnOlderRecordsTriageStandsWithoutAHistory(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("true", nil))
	r.opinion("open")
	path := filepath.Join(r.stateDir, "findings", r.finding+".json")
	record := harness.ReadFile(t, path)
	for _, status := range []state.FindingStatus{state.FindingWontFix, state.FindingFalsePositive} {
		harness.Must(t, os.WriteFile(path, []byte(strings.Replace(record, `"open"`, `"`+string(status)+`"`, 1)), 0o600))
		r.revalidate().WantStdout("skipped: true")
		r.wantStatus(status)
	}
}

func TestNeitherFixNorUndoOverrulesATriage(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("true", nil))
	gate := r.model.Hold()
	fix := r.cli.Start("fix", "--finding", r.finding)
	gate.WaitFor(1)
	r.triage(state.FindingWontFix)
	gate.Release()
	fix.Wait().WantExit(0)
	r.wantStatus(state.FindingWontFix)

	r.triage(state.FindingFixed)
	r.cli.Run("undo").WantExit(0)
	r.wantStatus(state.FindingFixed)
}

func TestRevalidateNeverSaysFixedWhileValidationFails(t *testing.T) {
	t.Parallel()
	ran := filepath.Join(harness.TempDir(t), "ran")
	r := newRig(t, shop("touch "+ran+" litter; test -e approved", nil))
	r.fix().WantExit(6)
	harness.Must(t, os.Remove(ran))
	r.Write(harness.Files{cart: mended})
	r.opinion("fixed")

	r.revalidate().WantStdout("outcome: uncertain", "the last validation failed")
	if _, err := os.Stat(ran); err == nil {
		t.Fatal("revalidate ran a command that the checkout chose")
	}
	r.revalidate("--config", "clawpatch.config.json").WantStdout("outcome: uncertain", "validation fails")
	r.wantStatus(state.FindingUncertain)
	r.Write(harness.Files{"approved": ""})
	r.revalidate("--config", "clawpatch.config.json").WantStdout("outcome: fixed", "=> 0")
	r.wantChanged("M "+cart, "?? approved")
}
