package fix

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

type listed struct {
	PatchAttempt   string
	SignatureValid bool
}

func (r *rig) wantPatches(want ...listed) {
	r.t.Helper()
	got := harness.JSON[struct{ Patches []listed }](r.cli.Run("patches", "--json").WantExit(0)).Patches
	if !slices.Equal(got, want) {
		r.t.Fatalf("the patches are %v, want %v", got, want)
	}
}

func (r *rig) manifest(id string) string { return filepath.Join(r.stateDir, "manifests", id+".json") }

// ledger names the lease and the journal of a state inside the checkout.
var ledger = &patch.Ledger{Checkout: "."}

func TestUndoRestoresContentModesAndFolders(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("true", harness.Files{"old.sh": "old\n"}))
	harness.Must(t, os.Chmod(r.Path("old.sh"), 0o751))
	r.Commit("Make it executable", nil)
	r.cli.Run("undo").WantExit(2).WantStderr("nothing to undo")
	r.answer(goodEdit, create("new/deep/x_test.go", "x"), edit{Path: "old.sh", Action: "delete"})
	id := r.mustFix()
	r.wantPatches(listed{id, true})
	r.opinion("fixed")
	r.cli.Run("revalidate", "--all").WantExit(0).WantStdout("fixed: 1")

	r.cli.Run("undo").WantExit(0).WantStdout(id)
	r.wantChanged()
	r.wantStatus(state.FindingOpen)
	r.wantPatches()
	if info, err := os.Stat(r.Path("old.sh")); err != nil || info.Mode().Perm() != 0o751 {
		t.Errorf("old.sh is %v, %v", info, err)
	}
	if _, err := os.Stat(r.Path("new")); err == nil {
		t.Error("the new folder is left")
	}
	r.cli.Run("undo", "--patch", id).WantExit(2).WantStderr("already undone")
	r.cli.Run("undo", "--patch", "pat_other").WantExit(2).WantStderr("patch not found")
	for _, malformed := range []string{"../findings/x", "fnd_1", "pat_", "pat_a b", "pat_" + strings.Repeat("a", 300)} {
		r.cli.Run("undo", "--patch", malformed).WantExit(2).WantStderr("malformed patch id")
	}
}

func TestAnUndoThatChangesNoFileSaysSo(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("true", nil))
	r.mustFix()
	r.Git("stash", "--quiet")
	r.cli.Run("undo").WantExit(0).WantStderr("no file held the patch")
}

func TestLaterWorkBlocksAnUndo(t *testing.T) {
	t.Parallel()
	r := newRig(t, lenientShop("true", nil))
	r.answer(goodEdit, create("a.txt", "a"))
	first := r.mustFix()

	r.Write(harness.Files{cart: mended + "// mine\n"})
	r.cli.Run("undo").WantExit(3).WantStderr("edited since", cart)
	r.wantChanged("M "+cart, "?? a.txt")
	r.Write(harness.Files{cart: mended})

	r.answer(edit{"a.txt", "replace", "a", "b"})
	second := r.mustFix()
	r.answer(edit{"a.txt", "replace", "b", "a"})
	third := r.mustFix()
	r.cli.Run("undo", "--patch", first).WantExit(3).WantStderr("newer patch", "a.txt")
	r.wantFile(cart, mended)
	for _, id := range []string{third, second, first} {
		r.cli.Run("undo").WantExit(0).WantStdout(id)
	}
	r.wantChanged()
}

func TestAManifestThatFailsItsCheckIsShownAndNeverUsed(t *testing.T) {
	t.Parallel()
	r := newRig(t, lenientShop("true", nil))
	first := r.mustFix()
	r.answer(create("a.txt", "a"))
	second := r.mustFix()
	genuine := harness.ReadFile(t, r.manifest(second))
	for _, damaged := range []string{
		strings.Replace(genuine, `"createdAt":"2`, `"createdAt":"1`, 1), "{", harness.ReadFile(t, r.manifest(first)),
	} {
		harness.Must(t, os.WriteFile(r.manifest(second), []byte(damaged), 0o600))
		r.wantPatches(listed{second, false}, listed{first, true})
		r.cli.Run("undo", "--patch", second).WantExit(2).WantStderr("signature")
		r.cli.Run("undo", "--patch", first).WantExit(3).WantStderr(second, cart)
		r.wantChanged("M "+cart, "?? a.txt")
	}
	harness.Must(t, os.WriteFile(r.manifest(second), []byte(genuine), 0o600))
	r.Git("add", "--force", r.manifest(second))
	r.wantPatches(listed{second, false}, listed{first, true})
	r.cli.Run("undo", "--patch", second).WantExit(2).WantStderr("git tracks the manifest")
	r.cli.Run("undo").WantExit(3).WantStderr(second)
}

func TestTheKeyIsOutsideTheCheckoutAndSurvivesARecreate(t *testing.T) {
	t.Parallel()
	recreate := func(r *rig) { r.cli = r.cli.WithEnv("HOME=" + harness.TempDir(r.t)) }
	t.Run("state in the checkout", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, shop("true", nil))
		r.cli.WithEnv("HOME="+r.Dir).Run("fix", "--finding", r.finding).WantExit(2).WantStderr("CLAWPATCH_SIGNING_KEY")
		r.wantCalls("fix", 0)
		id := r.mustFix()
		key := filepath.Join(r.env("HOME"), ".config/clawrun/signing.key")
		if info, err := os.Stat(key); err != nil || info.Mode().Perm() != 0o600 {
			t.Fatalf("the key is %v, %v", info, err)
		}
		recreate(r)
		r.wantPatches(listed{id, false})
		r.cli.Run("undo").WantExit(2).WantStderr("signature")
		r.cli.WithEnv("CLAWPATCH_SIGNING_KEY_FILE=" + key).Run("undo").WantExit(0)
	})
	t.Run("state on a volume", func(t *testing.T) {
		t.Parallel()
		repo := harness.NewRepo(t, shop("true", nil))
		r := rigIn(t, repo, repo.Dir, "CLAWPATCH_STATE_DIR="+harness.TempDir(t))
		id := r.mustFix()
		recreate(r)
		r.fix("--patch-only").WantExit(8) // It loads the key to sign with, and must not replace it.
		other := repo.Clone()
		other.Write(harness.Files{cart: mended})
		r.cli.WithDir(other.Dir).Run("undo", "--patch", id).WantExit(2).WantStderr("another checkout")
		// Another container has its own clone at the same path.
		harness.Must(t, errors.Join(os.Rename(r.Dir, r.Dir+".mine"), os.Rename(other.Dir, r.Dir)))
		r.cli.Run("undo", "--patch", id).WantExit(2).WantStderr("another checkout")
		harness.Must(t, errors.Join(os.Rename(r.Dir, other.Dir), os.Rename(r.Dir+".mine", r.Dir)))
		r.cli.Run("undo").WantExit(0)
		r.wantChanged()
	})
}

// holdTree takes the lease under which a fix or an undo writes.
func (r *rig) holdTree() (release func()) {
	store, err := state.Open(r.t.Context(), state.Options{Dir: r.stateDir})
	harness.Must(r.t, err)
	_, err = store.Hold(r.t.Context(), ledger.LeaseName(), "test")
	harness.Must(r.t, err)
	return func() { harness.Must(r.t, store.Close()) }
}

func TestOfTwoUndosAtOnceOneSucceeds(t *testing.T) {
	t.Parallel()
	r := newRig(t, lenientShop("true", nil))
	r.mustFix()
	r.answer(create("a.txt", "a"))
	r.mustFix()
	release := r.holdTree()
	one, two := r.cli.Start("undo"), r.cli.Start("undo")
	one.WaitStderr("waiting")
	two.WaitStderr("waiting")
	release()

	results := []*harness.Result{one.Wait(), two.Wait()}
	slices.SortFunc(results, func(a, b *harness.Result) int { return a.ExitCode - b.ExitCode })
	results[0].WantExit(0)
	results[1].WantExit(2).WantStderr("already undone")
	r.wantChanged("M " + cart)
}

// interrupt leaves what a kill does after the first of the patch's two files.
func (r *rig) interrupt(step, id string) {
	entry := strings.TrimPrefix(ledger.LeaseName(), "patch-") + "." + step + "." + id
	harness.WriteFiles(r.t, r.stateDir, harness.Files{"journal/" + entry: ""})
	harness.Must(r.t, os.Remove(r.Path("a.txt")))
}

func TestAWritingCommandFinishesAnInterruptedStep(t *testing.T) {
	t.Parallel()
	r := newRig(t, lenientShop("true", nil))
	r.answer(create("earlier.txt", "x"))
	earlier := r.mustFix()
	r.answer(goodEdit, create("a.txt", "a"))

	r.interrupt("apply", r.mustFix())
	for _, reading := range [][]string{{"status"}, {"report"}, {"patches"}, {"doctor"}, {"review", "--all", "--dry-run"}} {
		r.cli.Run(reading...).WantExit(0).WantStderr("may be only partly in the tree", "doctor --repair")
		r.wantChanged("M "+cart, "?? earlier.txt")
	}
	r.cli.Run("doctor", "--repair").WantExit(0).WantStderr("is now rolled back")
	r.wantChanged("?? earlier.txt")

	r.interrupt("apply", r.mustFix())
	r.Write(harness.Files{"a.txt": "mine"})
	r.cli.Run("doctor", "--repair").WantExit(0).WantStderr("is now rolled back", `["a.txt"] were edited since`)
	r.wantChanged("?? a.txt", "?? earlier.txt")
	harness.Must(t, os.Remove(r.Path("a.txt")))

	id := r.mustFix()
	r.interrupt("undo", id)
	r.cli.Run("undo").WantExit(0).WantStdout(id, "resumed: true")
	r.wantChanged("?? earlier.txt")
	r.wantPatches(listed{earlier, true})
}

func TestAWriterThatWaitedFinishesTheStepOfTheDeadOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("true", nil))
	r.answer(goodEdit, create("a.txt", "a"))
	id := r.mustFix()
	release := r.holdTree()
	r.interrupt("undo", id)
	undo := r.cli.Start("undo")
	undo.WaitStderr("waiting")
	release()
	undo.Wait().WantExit(0).WantStdout("resumed: true")
	r.wantChanged()
}

// Where the kill lands varies from run to run. The tree must be whole wherever that is.
func TestAKillWhileFilesAreWrittenLeavesAllOrNothing(t *testing.T) {
	t.Parallel()
	const count = 150
	r := newRig(t, shop("true", nil))
	var edits []edit
	for i := range count {
		edits = append(edits, create(fmt.Sprintf("new/%03d.txt", i), "x"))
	}
	r.answer(edits...)
	killWhen := func(exists bool, args ...string) int {
		process := r.cli.Start(args...)
		for process.Running() {
			if _, err := os.Stat(r.Path("new/000.txt")); (err == nil) == exists {
				own, _ := os.FindProcess(process.PID())
				_ = own.Kill() // It may just have finished.
				break
			}
		}
		process.Wait()
		t.Log(r.cli.Run("doctor", "--repair").WantExit(0).Stderr)
		left, _ := os.ReadDir(r.Path("new"))
		return len(left)
	}
	switch left := killWhen(true, "fix", "--finding", r.finding); left {
	case 0:
		r.fix().WantExit(0)
	case count:
	default:
		t.Fatalf("the killed fix left %d of %d files", left, count)
	}
	r.wantCalls("fix", 1)
	wantEqual(t, "the number of files after the killed undo", killWhen(false, "undo"), 0)
	r.wantChanged()
}
