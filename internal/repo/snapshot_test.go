package repo_test

import (
	"errors"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/test/harness"
)

func TestTheWorkingTreeIsWhatGitWouldAdd(t *testing.T) {
	r := harness.NewRepo(t, files{"gen/tracked.ts": "t\n", "gone.ts": "g\n"})
	r.Git("update-index", "--add", "--cacheinfo", "160000,"+r.Head()+",module")
	r.Write(files{".gitignore": "gen/\n", "gen/x.ts": "x\n", "new.ts": "n\n", "module/inner.ts": "", "nested/a.ts": ""})
	r.Git("init", "--quiet", "nested")
	harness.Must(t, os.Remove(r.Path("gone.ts")))
	harness.Must(t, os.Symlink("new.ts", r.Path("link.ts")))

	snap := snapshot(t, open(t, r.Dir), repo.SnapshotOptions{})
	want(t, "paths", snap.Paths(), []string{".gitignore", "gen/tracked.ts", "new.ts"})
	want(t, "specials", snap.Specials(), []repo.Special{
		{Path: "link.ts", Kind: repo.Symlink}, {Path: "module", Kind: repo.Submodule}, {Path: "nested", Kind: repo.Submodule},
	})
}

func TestACommittedSnapshotIgnoresTheWorkingTree(t *testing.T) {
	committed := files{"same": "s\n", "edited": "old\n", "gone": "g\n", "grown": "small\n"}
	r := harness.NewRepo(t, committed)
	r.Write(files{"edited": "new\n", "untracked": "", "grown": strings.Repeat("x", 200)})
	harness.Must(t, os.Remove(r.Path("gone")))
	snap := snapshot(t, open(t, r.Dir), repo.SnapshotOptions{Committed: true, MaxFileBytes: 100})

	want(t, "paths", snap.Paths(), []string{"edited", "gone", "grown", "same"})
	var readers sync.WaitGroup
	for range 4 {
		for path, wanted := range committed {
			readers.Go(func() {
				content, err := snap.Read(path)
				digest, digestErr := snap.Digest(path)
				if string(content) != wanted || digest != text.Digest(content) {
					t.Errorf("%s is %q with digest %q: %v", path, content, digest, errors.Join(err, digestErr))
				}
			})
		}
	}
	readers.Wait()
}

func TestASparseCheckoutIsReadFromGit(t *testing.T) {
	r := harness.NewRepo(t, files{"in/a": "a\n", "out/b": "b\n"})
	r.Git("sparse-checkout", "set", "--sparse-index", "--cone", "in")
	checkout := open(t, r.Dir)
	wantContent(t, snapshot(t, checkout, repo.SnapshotOptions{}), "out/b", "b\n")
	want(t, "changes", diff(t, checkout, repo.DiffOptions{IncludeDirty: true}).Changes, nil)
}

func TestTheFirstReadPinsTheContent(t *testing.T) {
	r := harness.NewRepo(t, files{"clean": "1\n", "dirty": "1\n"})
	r.Write(files{"dirty": "2\n"})
	snap := snapshot(t, open(t, r.Dir), repo.SnapshotOptions{})
	wantContent(t, snap, "clean", "1\n")
	wantContent(t, snap, "dirty", "2\n")
	r.Write(files{"clean": "3\n", "dirty": "3\n"})

	wantContent(t, snap, "clean", "1\n")
	if _, err := snap.Read("dirty"); !errors.Is(err, repo.ErrChanged) {
		t.Errorf("got %v", err)
	}
}

func TestAFileOverTheLimitIsRefusedAndTheNextIsRead(t *testing.T) {
	r := harness.NewRepo(t, files{"big": strings.Repeat("x", 100_000), "small": "s\n"})
	r.Write(files{"small": "changed\n"})
	snap := snapshot(t, open(t, r.Dir), repo.SnapshotOptions{Committed: true, MaxFileBytes: 100})
	if _, err := snap.Read("big"); !errors.Is(err, repo.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	wantContent(t, snap, "small", "s\n")
}

func TestWhatReplacesAListedFileIsNotFollowed(t *testing.T) {
	r := harness.NewRepo(t, files{"inside": "", "outside": "", "dir/file": "", "pipe": ""})
	snap := snapshot(t, open(t, r.Dir), repo.SnapshotOptions{})
	elsewhere := harness.TempDir(t)
	harness.WriteFiles(t, elsewhere, files{"file": "private\n"})
	for name, target := range map[string]string{"inside": ".git/config", "outside": elsewhere + "/file", "dir": elsewhere} {
		harness.Must(t, errors.Join(os.RemoveAll(r.Path(name)), os.Symlink(target, r.Path(name))))
	}
	harness.Must(t, errors.Join(os.Remove(r.Path("pipe")), syscall.Mkfifo(r.Path("pipe"), 0o600)))

	for _, path := range append(snap.Paths(), "../file", ".git/config") {
		if content, err := snap.Read(path); err == nil {
			t.Errorf("read %s: %q", path, content)
		}
	}
}
