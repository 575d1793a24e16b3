package fix

import (
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func TestNextFindsWhatAwaitsRevalidation(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop(isMended, nil))
	r.mustFix()
	r.cli.Run("next", "--status", "uncertain").WantExit(0).WantStdout(r.finding)
	r.cli.Run("next").WantExit(0).WantAbsent(r.finding)

	// Only commands that were seen to run are stored, not those that a model says it ran.
	r.model.Handle("revalidate", func(harness.Call) harness.Reply {
		return harness.JSONReply(object{"outcome": "fixed", "reasoning": "Mended.", "commands": []string{"go test"}})
	})
	r.cli.Run("revalidate", "--finding", r.finding).WantExit(0)
	history := r.stored().History
	wantEqual(t, "the stored commands", len(history[len(history)-1].Commands), 0)
	r.cli.Run("next", "--status", "uncertain").WantExit(0).WantAbsent(r.finding)
}

func TestPytestInTheRequirementsValidatesAFix(t *testing.T) {
	t.Parallel()
	r := newRig(t, harness.Files{cart: buggy, "requirements.txt": "pytest\n"})
	r.cli.Script("pytest", "exit 1")
	r.fix().WantExit(6).WantStderr("pytest")
}

// clawpatch gives 0, 2 and 3 here. Ours were released, so they stay.
func TestExitCodesThatDifferFromClawpatchs(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("false", nil))
	patch := harness.JSON[fixOutput](r.fix("--json").WantExit(6)).PatchAttempt
	r.cli.Run("open-pr", "--patch", patch, "--dry-run").WantExit(6)
	r.answer()
	r.fix().WantExit(1).WantStderr("no change")

	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, shop(isMended, nil))
	rigIn(t, nil, dir).fix().WantExit(0)
}
