package fix

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

func TestAValidatedFixIsApplied(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop(isMended, nil))
	before := harness.ReadTree(t, r.stateDir)
	plan := harness.JSON[fixOutput](r.fix("--dry-run", "--json").WantExit(0))
	if !plan.DryRun || plan.Plan != "Fix Total skips the first price" || plan.Validation != isMended || len(harness.ReadTree(t, r.stateDir)) != len(before) {
		t.Fatalf("the dry run gave %+v, or wrote to the state", plan)
	}
	r.wantCalls("fix", 0)

	out := harness.JSON[fixOutput](r.fix("--json").WantExit(0))
	wantEqual(t, "the result", out, fixOutput{
		Finding: r.finding, PatchAttempt: out.PatchAttempt, Status: "applied", FilesChanged: 1, ChangedFiles: cart, Commands: 1,
		Validation: isMended + " => 0", Next: "clawrun revalidate --finding " + r.finding, DiffPath: out.DiffPath,
	})
	r.wantFile(cart, mended)
	r.wantChanged("M " + cart)
	r.wantStatus(state.FindingUncertain)
	record := harness.Records[state.Patch](t, r.stateDir, "patches")[0]
	if record.Status != state.PatchApplied || record.Plan != "Start at zero." || string(record.Git.BaseSHA) != r.Head() ||
		record.CommandsRun[0].Dir != r.Dir || r.stored().LinkedPatchAttemptIDs[0] != record.ID {
		t.Errorf("the record is %+v", record)
	}
	harness.WantReleased(t, r.stateDir)
	if left, _ := filepath.Glob(filepath.Join(r.env("HOME"), ".cache/clawrun/*/*")); len(left) > 0 {
		t.Errorf("scratch files are left: %q", left)
	}
}

func TestFailedValidationLeavesTheTreeAndKeepsTheDiff(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("echo the total is off; "+isMended, nil))
	r.answer(edit{cart, "replace", bugLine, "\treturn prices[2]\n"})
	out := harness.JSON[fixOutput](r.fix("--json").WantExit(6).WantStderr("| the total is off", "error: validation failed"))
	r.wantChanged()
	r.wantStatus(state.FindingOpen)
	if out.Status != "failed" || !strings.Contains(harness.ReadFile(t, out.DiffPath), "+\treturn prices[2]") {
		t.Fatalf("the result is %+v", out)
	}

	r.answer(goodEdit)
	r.fix().WantExit(0)
	if prompt := r.calls("fix")[1].Prompt; !strings.Contains(prompt, "> the total is off") {
		t.Errorf("the second attempt was not told of the first:\n%s", prompt)
	}
}

func TestAFixThatCallsAMissingProgramIsNotReused(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop(". ./check.sh", harness.Files{"check.sh": "true\n"}))
	r.answer(goodEdit, edit{"check.sh", "replace", "true", "no-such-tool"})
	r.fix().WantExit(6).WantStderr("=> 127")
	r.answer(goodEdit)
	r.fix().WantExit(0)
}

func TestValidationTimesOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("sleep 600", nil))
	r.cli = r.cli.WithEnv("CLAWPATCH_VALIDATION_TIMEOUT_MS=100")
	r.fix().WantExit(6).WantStderr("sleep 600 => timeout")
	r.wantChanged()
}

func TestNoChangeIsAFailureAndIsAskedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("true", nil))
	r.answer()
	r.fix().WantExit(1).WantStderr("no change")
	r.wantStatus(state.FindingOpen)
	r.answer(edit{cart, "replace", "not in the file", "x"})
	r.fix().WantExit(8)
	r.wantChanged()
}

func TestPatchOnlyPrintsADiffThatFixThenAppliesForFree(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop(isMended, nil))
	r.answer(goodEdit, create("cart/new file.txt", "no final newline"))
	diff := filepath.Join(harness.TempDir(t), "fix.diff")
	harness.Must(t, os.WriteFile(diff, []byte(r.fix("--patch-only").WantExit(0).Stdout), 0o600))
	r.wantChanged()
	r.wantStatus(state.FindingOpen)
	r.Git("apply", "--check", diff)

	r.fix().WantExit(0).WantStdout("reused: 1")
	r.wantCalls("fix", 1)
	r.Git("apply", "--reverse", diff)
	r.wantChanged()
}

func TestAFormatterShapesTheFixAndNothingElse(t *testing.T) {
	t.Parallel()
	commands := object{"format": "echo // tidy >> cart/cart.go; echo tidy >> other.txt", "test": "echo // late >> cart/cart.go"}
	r := newRig(t, harness.Files{cart: buggy, "other.txt": "", "clawpatch.config.json": configFile(object{"commands": commands})})
	r.fix().WantExit(0)
	r.wantFile(cart, mended+"// tidy\n")
	r.wantChanged("M " + cart)
}

func TestAFormatterThatFailsEndsTheValidation(t *testing.T) {
	t.Parallel()
	commands := object{"format": "false", "test": "true"}
	r := newRig(t, harness.Files{cart: buggy, "clawpatch.config.json": configFile(object{"commands": commands})})
	r.fix().WantExit(6).WantStdout("commands: 1", "false => 1")
	r.wantChanged()
}

func TestAStoredFixIsNotUsedOnOtherFiles(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("true", nil))
	r.answer(goodEdit, create("notes.txt", "theirs"))
	r.fix("--patch-only").WantExit(0)
	r.Commit("Notes", harness.Files{"notes.txt": "mine"})
	r.answer(goodEdit)
	r.fix().WantExit(0).WantStdout("reused: 0")
	wantEqual(t, "the second question", r.calls("fix")[1].Prompt, r.calls("fix")[0].Prompt)
	r.wantFile("notes.txt", "mine")
}

func TestAnEditOfOneByteOrOfTheModeIsAnEdit(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("true", harness.Files{"count.txt": "1", "run.sh": "true"}))
	r.useAgent("printf 2 > count.txt; chmod +x run.sh")
	r.fix().WantExit(0)
	r.wantChanged("M count.txt", "M run.sh")
}

func TestADirtyTreeIsRefusedUnlessTheConfigAllowsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("true", nil))
	r.Write(harness.Files{cart: "// mine\n" + buggy, "notes.txt": "mine"})
	r.fix().WantExit(3).WantStderr("dirty worktree", "notes.txt")
	r.wantCalls("fix", 0)

	r.Write(lenientShop("grep -q mine notes.txt && grep -q mine cart/cart.go", harness.Files{cart: "// mine\n" + buggy}))
	r.fix().WantExit(0)
	r.wantFile(cart, "// mine\n"+mended)
	r.cli.Run("undo").WantExit(0)
	r.wantFile(cart, "// mine\n"+buggy)
}

func TestANestedRootIgnoresADirtySiblingAndCannotEditIt(t *testing.T) {
	t.Parallel()
	files := harness.Files{"sibling/notes.txt": "one"}
	for name, content := range shop("grep -q two ../sibling/notes.txt && "+isMended, nil) {
		files["shop/"+name] = content
	}
	repo := harness.NewRepo(t, files)
	r := rigIn(t, repo, repo.Path("shop"))
	r.Write(harness.Files{"sibling/notes.txt": "two"})
	r.useAgent(mendCart + "; echo three > ../sibling/notes.txt")
	r.fix().WantExit(1).WantStderr("edit refused", "outside the root")
	r.useAgent(mendCart + "; printf two > ../sibling/notes.txt")
	r.fix("--patch-only").WantExit(0).WantStdout("+++ b/shop/cart/cart.go")
	r.fix().WantExit(0)
	r.wantChanged("M shop/"+cart, "M sibling/notes.txt")
}

func TestANestedProjectIsValidatedInItsOwnRoot(t *testing.T) {
	t.Parallel()
	r := newRig(t, harness.Files{
		"go.mod": "module example.com/top\n", "top.go": "package top\n",
		"shop/go.mod": "module example.com/shop\n", "shop/" + cart: buggy,
		"other/go.mod": "module example.com/other\n", "other/other.go": "package other\n",
	})
	log := filepath.Join(harness.TempDir(t), "log")
	r.cli.Script("go", `[ "$1" != test ] || cat go.mod >> `+log)
	r.answer(edit{"shop/" + cart, "replace", goodEdit.OldText, goodEdit.NewText})
	r.cli.Run("show", "--finding", r.finding, "--json").WantStdout("cd ./shop && go test ./...")
	r.fix().WantExit(0)
	wantEqual(t, "what was tested", harness.ReadFile(t, log), "module example.com/shop\nmodule example.com/top\n")
}

func TestFixAndUndoNeedNoRepository(t *testing.T) {
	t.Parallel()
	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, shop(isMended, harness.Files{"node_modules/dep/index.js": "one"}))
	r := rigIn(t, nil, dir)
	harness.Must(t, os.Remove(filepath.Join(r.cli.Bin, "git")))
	r.useAgent(mendCart + "; echo two > node_modules/dep/index.js")
	id := r.mustFix()
	r.wantFile(cart, mended)
	r.wantFile("node_modules/dep/index.js", "one")
	r.cli.Run("open-pr", "--patch", id).WantExit(2).WantStderr("needs a git repository")
	r.cli.Run("undo").WantExit(0)
	r.wantFile(cart, buggy)
}

func TestWorkDoneDuringAFixIsNotOverwritten(t *testing.T) {
	t.Parallel()
	for name, work := range map[string]func(*rig){
		"files changed": func(r *rig) { r.Write(harness.Files{cart: buggy + "// mine\n"}) },
		"HEAD moved":    func(r *rig) { r.Git("switch", "--quiet", "--create", "elsewhere") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, shop(isMended, nil))
			gate := r.model.Hold()
			fix := r.cli.Start("fix", "--finding", r.finding, "--json")
			gate.WaitFor(1)
			work(r)
			mine := r.Read(cart)
			gate.Release()
			out := harness.JSON[fixOutput](fix.Wait().WantExit(3).WantStderr(name, cart))
			r.wantFile(cart, mine)
			if !strings.Contains(harness.ReadFile(t, out.DiffPath), "prices[0]") {
				t.Error("the diff was not kept")
			}
		})
	}
}

// Neither the file nor git still has what the fix started from.
func TestUncommittedWorkThatChangesDuringAFixIsNotOverwritten(t *testing.T) {
	t.Parallel()
	r := newRig(t, lenientShop("true", nil))
	r.Write(harness.Files{cart: "// mine\n" + buggy})
	gate := r.model.Hold()
	fix := r.cli.Start("fix", "--finding", r.finding)
	gate.WaitFor(1)
	r.Write(harness.Files{cart: buggy + "// later\n"})
	gate.Release()
	fix.Wait().WantExit(3).WantStderr("files changed", cart)
	r.wantFile(cart, buggy+"// later\n")
	wantEqual(t, "the number of attempts", len(harness.Records[state.Patch](t, r.stateDir, "patches")), 0)
}

func TestFixHoldsTheFeatureAndStopsWithoutIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop(isMended, nil))
	gate := r.model.Hold()
	first := r.cli.Start("fix", "--finding", r.finding)
	gate.WaitFor(1)
	gate.Bypass()
	r.cli.WithEnv("CLAWPATCH_LOCK_WAIT_MS=0").Run("fix", "--finding", r.finding).WantExit(7).WantStderr("feature locked")
	harness.Must(t, os.Remove(filepath.Join(r.stateDir, "locks", r.stored().FeatureID+".json")))
	gate.Release()
	first.Wait().WantExit(7)
	r.wantChanged()
	if records := harness.Records[state.Patch](t, r.stateDir, "patches"); len(records) > 0 {
		t.Errorf("a holder that was fenced recorded %+v", records)
	}
}

func TestAFixThatWaitedLooksAtTheTreeAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop(isMended, nil))
	gate := r.model.Hold()
	first := r.cli.Start("fix", "--finding", r.finding)
	gate.WaitFor(1)
	second := r.cli.Start("fix", "--finding", r.finding)
	second.WaitStderr("lock-wait")
	gate.Release()
	first.Wait().WantExit(0)
	second.Wait().WantExit(3)
	r.wantCalls("fix", 1)
}

func TestAPaidFixSurvivesAKill(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"gateway", "agent"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, shop("check", nil))
			if provider == "agent" {
				r.useAgent(mendCart)
			}
			r.cli.Script("check", "sleep 600")
			fix := r.cli.Start("fix", "--finding", r.finding)
			fix.WaitStderr("fix validate")
			fix.Kill()
			r.wantChanged()
			trees := filepath.Join(r.env("HOME"), ".cache/clawrun/*/*/cart")
			left, _ := filepath.Glob(trees)
			r.cli.Run("gc", "--yes").WantExit(0)
			if after, _ := filepath.Glob(trees); len(left) != 1 || len(after) != 0 {
				t.Errorf("the kill left %q, and gc %q", left, after)
			}
			r.cli.Script("check", "no-such-tool")
			r.fix().WantExit(6).WantStdout("reused: 1")
			r.cli.Script("check", isMended)
			r.fix().WantExit(0).WantStdout("calls: 0")
			r.wantFile(cart, mended)
		})
	}
}

func TestASignalLetsTheCallFinishAndAppliesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop(isMended, nil))
	gate := r.model.Hold()
	fix := r.cli.WithEnv("CLAWPATCH_SHUTDOWN_GRACE_MS=600000").Start("fix", "--finding", r.finding)
	gate.WaitFor(1)
	fix.Signal(syscall.SIGTERM)
	fix.WaitStderr("stopping")
	gate.Release()
	fix.Wait().WantExit(143)
	r.wantChanged()
	harness.WantReleased(t, r.stateDir)
	r.fix().WantExit(0)
	r.wantCalls("fix", 1)
}

func TestFixRefusesWhatItCannotDo(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("true", nil))
	r.cli.Run("fix", "--finding", "fnd_none").WantExit(2).WantStderr("finding not found")
	r.fix("--provider", "builtin").WantExit(4).WantStderr("needs a model or an agent")
	r.Git("rm", "--quiet", cart)
	r.fix("--patch-only").WantExit(2).WantStderr("not in this checkout")
	r.triage(state.FindingWontFix)
	r.fix().WantExit(2).WantStderr("is wont-fix")
	r.wantCalls("fix", 0)
}
