package patch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

var (
	before = harness.Files{"a.txt": "one", "gone.txt": "old"}
	after  = harness.Files{"a.txt": "two", "new/deep/b.txt": "new"}
)

// fence runs a function in place of the lease's check.
type fence func() error

func (f fence) Check(context.Context) error { return f() }

var held = fence(func() error { return nil })

type bench struct {
	*Ledger
	t       *testing.T
	dir     string
	settled Outcome
	// settling runs before each outcome is recorded.
	settling fence
}

func newBench(t *testing.T) *bench {
	t.Helper()
	b := &bench{t: t, dir: harness.TempDir(t), settling: held}
	harness.WriteFiles(t, b.dir, before)
	store, err := state.Open(t.Context(), state.Options{Dir: harness.TempDir(t)})
	harness.Must(t, err)
	folder, err := OpenFolder(b.dir, nil)
	harness.Must(t, err)
	t.Cleanup(func() { folder.Close(); harness.Must(t, store.Close()) })
	b.Ledger = &Ledger{Store: store, Key: "made-up", Checkout: ".", Folder: folder}
	b.Settle = func(_ context.Context, _ string, outcome Outcome) error {
		err := b.settling()
		if err == nil {
			b.settled = outcome
		}
		return err
	}
	return b
}

func (b *bench) apply(f Fence) error {
	read := func(path string) *File {
		file, err := b.Folder.Read(path)
		harness.Must(b.t, err)
		return file
	}
	return b.Apply(b.t.Context(), f, &Manifest{ID: "pat_1", Changes: Changes{
		{"a.txt", read("a.txt"), &File{[]byte("two"), 0o755}},
		{"gone.txt", read("gone.txt"), nil},
		{"new/deep/b.txt", nil, &File{[]byte("new"), 0o644}},
	}})
}

func (b *bench) undo(f Fence) error {
	_, _, err := b.Undo(b.t.Context(), f, "pat_1")
	return err
}

// dieAt returns a fence that works n times, and which the records share. After that, nothing works.
func (b *bench) dieAt(n int) fence {
	b.settling = func() error {
		if n--; n < 0 {
			return state.ErrLeaseLost
		}
		return nil
	}
	return b.settling
}

func (b *bench) recover(f fence) (errs error) {
	b.settling = f
	steps, err := b.Interrupted(b.t.Context())
	harness.Must(b.t, err)
	for _, cut := range steps {
		_, _, err := b.Recover(b.t.Context(), f, cut)
		errs = errors.Join(errs, err)
	}
	return errs
}

func (b *bench) want(files harness.Files, outcome Outcome, manifests int) {
	b.t.Helper()
	all, err := b.List(b.t.Context())
	harness.Must(b.t, err)
	steps, err := b.Interrupted(b.t.Context())
	harness.Must(b.t, err)
	if got := harness.ReadTree(b.t, b.dir); !maps.Equal(got, files) || b.settled != outcome || len(all) != manifests || len(steps) > 0 {
		b.t.Fatalf("the tree is %v, %s, with %d manifests and steps %v; want %v, %s, with %d", got, b.settled, len(all), steps, files, outcome, manifests)
	}
}

func TestAnApplyCutAtAnyStepEndsWholeOrNotAtAll(t *testing.T) {
	const files = 3
	for cut := range files + 1 {
		// The recovery is cut short too, at each of its own steps.
		for second := range files + 1 {
			t.Run(fmt.Sprint(cut, "_", second), func(t *testing.T) {
				b := newBench(t)
				if err := b.apply(b.dieAt(cut)); !errors.Is(err, state.ErrLeaseLost) {
					t.Fatalf("the apply gave %v", err)
				}
				if cut < files {
					harness.WriteFiles(t, b.dir, harness.Files{"new/deep/" + tempName: "half"})
				}
				_ = b.recover(b.dieAt(second))
				harness.Must(t, b.recover(held))
				if cut == files {
					b.want(after, Applied, 1)
					return
				}
				b.want(before, RolledBack, 0)
				if _, err := os.Stat(filepath.Join(b.dir, "new")); err == nil {
					t.Error("the new folder is left")
				}
			})
		}
	}
}

func TestAnUndoThatLosesItsLeaseStopsAndIsResumed(t *testing.T) {
	for cut := range 5 {
		t.Run(fmt.Sprint(cut), func(t *testing.T) {
			b := newBench(t)
			harness.Must(t, b.apply(held))
			if err := b.undo(b.dieAt(cut)); !errors.Is(err, state.ErrLeaseLost) {
				t.Fatalf("the undo gave %v", err)
			}
			kept, err := b.Get(t.Context(), Manifests, "pat_1")
			harness.Must(t, err)
			if standing, _ := b.Folder.Compare(kept.Changes); len(standing.Pending) != min(cut, 3) {
				t.Errorf("%d files were restored under a lease that lasted for %d", len(standing.Pending), cut)
			}
			harness.Must(t, b.recover(held))
			b.want(before, Undone, 0)
		})
	}
}

func TestNoStepOverwritesAnEdit(t *testing.T) {
	mine := harness.Files{"gone.txt": "mine"}
	with := func(files harness.Files) harness.Files {
		files = maps.Clone(files)
		maps.Copy(files, mine)
		return files
	}
	t.Run("made during an apply", func(t *testing.T) {
		b := newBench(t)
		err := b.apply(fence(func() error { harness.WriteFiles(t, b.dir, mine); return nil }))
		if _, conflict := errors.AsType[*ConflictError](err); !conflict {
			t.Fatalf("the apply gave %v", err)
		}
		b.want(with(before), RolledBack, 0)
	})
	t.Run("made after a killed apply", func(t *testing.T) {
		b := newBench(t)
		_ = b.apply(b.dieAt(2))
		harness.WriteFiles(t, b.dir, mine)
		harness.Must(t, b.recover(held))
		b.want(with(before), RolledBack, 0)
	})
	t.Run("made to the one file that a killed apply had not written", func(t *testing.T) {
		b := newBench(t)
		_ = b.apply(b.dieAt(2))
		harness.WriteFiles(t, b.dir, harness.Files{"new/deep/b.txt": "mine"})
		harness.Must(t, b.recover(held))
		b.want(harness.Files{"a.txt": "one", "gone.txt": "old", "new/deep/b.txt": "mine"}, RolledBack, 0)
	})
	t.Run("made after a killed apply had written every file", func(t *testing.T) {
		b := newBench(t)
		_ = b.apply(b.dieAt(3))
		harness.WriteFiles(t, b.dir, mine)
		harness.Must(t, b.recover(held))
		b.want(with(after), Applied, 1)
	})
	t.Run("made after a killed undo", func(t *testing.T) {
		b := newBench(t)
		harness.Must(t, b.apply(held))
		_ = b.undo(b.dieAt(0))
		harness.WriteFiles(t, b.dir, mine)
		if err := b.recover(held); err == nil {
			t.Error("the recovery named no conflict")
		}
		b.want(with(after), Applied, 1)
	})
}

func TestRecoveryUsesNoUnverifiedManifest(t *testing.T) {
	b := newBench(t)
	harness.Must(t, b.apply(held))
	_ = b.undo(b.dieAt(0))
	b.Key = "another"
	if err := b.recover(held); err == nil || !maps.Equal(harness.ReadTree(t, b.dir), after) {
		t.Fatalf("the recovery gave %v, or changed the tree", err)
	}
}

func TestWithoutAKeyNothingVerifies(t *testing.T) {
	b := newBench(t)
	b.Key = ""
	sealed := fmt.Sprintf(`{"schemaVersion":1,"signature":%q,"manifest":{}}`, sign("", Manifests, "pat_1", []byte("{}")))
	harness.Must(t, b.Store.Shelf(Manifests).Put(t.Context(), "pat_1.json", []byte(sealed)))
	if stored, err := b.Get(t.Context(), Manifests, "pat_1"); err != nil || stored.Valid {
		t.Fatalf("the manifest is %+v, %v", stored, err)
	}
}

func TestAManifestThatIsGoneAtCleanUpIsNoError(t *testing.T) {
	b := newBench(t)
	harness.Must(t, b.apply(held))
	b.settling = func() error { return b.Store.Shelf(Manifests).Delete(t.Context(), "pat_1.json") }
	harness.Must(t, b.undo(held))
	b.want(before, Undone, 0)
}

func TestRootLeavesTheFilesWithTheirOwner(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can write as someone else")
	}
	const user = 4242
	b := newBench(t)
	for _, name := range []string{".", "a.txt"} {
		harness.Must(t, os.Chown(filepath.Join(b.dir, name), user, user))
	}
	harness.Must(t, b.apply(held))
	for _, name := range []string{"a.txt", "new", "new/deep/b.txt"} {
		var stat syscall.Stat_t
		if err := syscall.Lstat(filepath.Join(b.dir, name), &stat); err != nil || stat.Uid != user {
			t.Errorf("%s belongs to %d, %v", name, stat.Uid, err)
		}
	}
}
