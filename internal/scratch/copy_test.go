package scratch_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/test/harness"
)

func copyOf(t *testing.T, dir, base string) *scratch.WorkingCopy {
	t.Helper()
	owner := newOwner(t)
	checkout, err := repo.Open(t.Context(), dir, owner.Environ)
	harness.Must(t, err)
	tree, err := scratch.Copy(t.Context(), owner, checkout, base, nil)
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, tree.Close(t.Context())) })
	return tree
}

func TestEveryKindOfRepositoryIsCopied(t *testing.T) {
	source := harness.NewRepo(t, harness.Files{"a.txt": "one"})
	source.Commit("Second", harness.Files{"b.txt": "two"})
	parent := harness.TempDir(t)
	source.Git("worktree", "add", "--quiet", "--detach", filepath.Join(parent, "linked"))
	source.Git("clone", "--quiet", "--depth=1", "file://"+source.Dir, filepath.Join(parent, "shallow"))
	source.Git("init", "--quiet", filepath.Join(parent, "unborn"))
	source.Git("init", "--quiet", "--object-format=sha256", filepath.Join(parent, "sha256"))
	source.Git("-C", filepath.Join(parent, "sha256"), "commit", "--quiet", "--allow-empty", "--message", "Start")
	for _, kind := range []string{"linked", "shallow", "unborn", "sha256"} {
		t.Run(kind, func(t *testing.T) {
			dir := filepath.Join(parent, kind)
			harness.WriteFiles(t, dir, harness.Files{"a.txt": "mine", "inner/.git": "gitdir: " + source.Path(".git"), "inner/c.txt": ""})
			tree := copyOf(t, dir, source.Git("-C", dir, "rev-list", "--all", "--max-count=1"))
			if got, want := source.Git("-C", tree.Dir, "log", "--all", "--oneline"), source.Git("-C", dir, "log", "--all", "--oneline"); got != want {
				t.Errorf("the copy's history is %q, want %q", got, want)
			}
			if _, err := os.Stat(filepath.Join(tree.Dir, "inner/.git")); err == nil {
				t.Error("the copy leads into another repository")
			}
			harness.WriteFiles(t, tree.Dir, harness.Files{"a.txt": "edit", "new.txt": ""})
			edited, _, err := tree.Edited(t.Context())
			original, _, originalErr := tree.Original(t.Context(), "a.txt")
			if err != nil || originalErr != nil || !slices.Equal(edited, []string{"a.txt", "new.txt"}) || string(original) != "mine" {
				t.Errorf("edited %q, %v; the original is %q, %v", edited, err, original, originalErr)
			}
		})
	}
}

func TestRelocateTakesWholePathsOnly(t *testing.T) {
	top := harness.TempDir(t)
	tree := copyOf(t, top, "")
	others := top + "-2:/usr" + top + ":$HOME" + top
	if got, want := tree.Relocate("#!"+top+"/bin:"+others+":"+top), "#!"+tree.Dir+"/bin:"+others+":"+tree.Dir; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
