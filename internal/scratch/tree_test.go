package scratch_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

func newOwner(t *testing.T) scratch.Owner {
	t.Helper()
	dir := harness.TempDir(t)
	store, err := state.Open(t.Context(), state.Options{Dir: dir})
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, store.Close()) })
	environ, _ := harness.Env(t)
	return scratch.Owner{Store: store, Homes: scratch.Homes(dir, "", environ), RunID: "run1", Purpose: "test", Environ: environ}
}

func TestATreeIsOwnedWhileItLives(t *testing.T) {
	source := harness.NewRepo(t, harness.Files{"a.txt": "one\n"})
	source.Git("tag", "v1")
	owner := newOwner(t)
	checkout, err := repo.Open(t.Context(), source.Dir, owner.Environ)
	harness.Must(t, err)
	tree, err := scratch.Copy(t.Context(), owner, checkout, source.Head(), nil)
	harness.Must(t, err)
	if got := source.Git("-C", tree.Dir, "describe", "--tags", "--dirty"); got != "v1" {
		t.Errorf("the tree is at %q, want v1", got)
	}
	harness.Must(t, os.Mkdir(filepath.Join(owner.Homes[0], "zz-stranger"), 0o700))
	entries, err := scratch.List(owner.Homes)
	harness.Must(t, err)
	if len(entries) != 2 || entries[0].Dir != tree.Dir || entries[0].Record == nil || entries[1].Record != nil {
		t.Fatalf("the home holds %+v", entries)
	}
	record := entries[0].Record
	if status, err := owner.Store.Held(t.Context(), record.Lease); err != nil || status.Stale || record.Base != source.Head() || string(record.Source) != source.Dir {
		t.Errorf("record %+v has lease %+v, %v", record, status, err)
	}

	harness.Must(t, tree.Close(t.Context()))
	if entries, _ := scratch.List(owner.Homes); len(entries) != 1 {
		t.Errorf("after Close the home holds %+v", entries)
	}
	if _, err := owner.Store.Held(t.Context(), record.Lease); !errors.Is(err, state.ErrNotFound) {
		t.Errorf("after Close the lease gives %v", err)
	}
}

func TestNoHomeLiesInTheWorkTree(t *testing.T) {
	top, outside := harness.TempDir(t), harness.TempDir(t)
	harness.Must(t, os.Symlink(top, filepath.Join(outside, "link")))
	homes := scratch.Homes(filepath.Join(top, ".clawpatch"), top, []string{"HOME=" + filepath.Join(outside, "link"), "TMPDIR=" + outside})
	if len(homes) != 1 || filepath.Dir(homes[0]) != outside {
		t.Errorf("the homes are %q, want only one in %s", homes, outside)
	}
}

func TestAPlantedHomeIsNotUsed(t *testing.T) {
	for name, plant := range map[string]func(t *testing.T, home string) error{
		"a link": func(t *testing.T, home string) error { return os.Symlink(harness.TempDir(t), home) },
		"another user's folder": func(t *testing.T, home string) error {
			if os.Getuid() != 0 {
				t.Skip("only root can give a folder away")
			}
			return errors.Join(os.Mkdir(home, 0o700), os.Chown(home, 4242, 4242))
		},
	} {
		t.Run(name, func(t *testing.T) {
			owner, shared := newOwner(t), harness.TempDir(t)
			owner.Homes = []string{filepath.Join(shared, "home")}
			harness.Must(t, errors.Join(os.Chmod(shared, 0o777|os.ModeSticky), plant(t, owner.Homes[0])))
			wantNoCopy(t, owner, harness.TempDir(t), "no place for a scratch tree")
		})
	}
}

func TestTooLargeATreeIsNotCopied(t *testing.T) {
	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, harness.Files{"sparse": ""})
	harness.Must(t, os.Truncate(filepath.Join(dir, "sparse"), 21<<30))
	wantNoCopy(t, newOwner(t), dir, "over 20 GiB")
}

func wantNoCopy(t *testing.T, owner scratch.Owner, dir, why string) {
	t.Helper()
	checkout, err := repo.Open(t.Context(), dir, owner.Environ)
	harness.Must(t, err)
	if _, err := scratch.Copy(t.Context(), owner, checkout, "", nil); err == nil || !strings.Contains(err.Error(), why) {
		t.Errorf("the copy gives %v, want %q", err, why)
	}
}
