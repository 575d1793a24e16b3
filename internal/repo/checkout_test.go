package repo_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/test/harness"
)

func TestAPlainFolderIsWalked(t *testing.T) {
	r := harness.NewRepo(t, files{".gitignore": "ignored/\n", "a/b.go": "b\n"})
	r.Write(files{"ignored/c.go": "c\n", "state/x.json": "{}"})
	plain := harness.TempDir(t)
	harness.WriteFiles(t, plain, files{"d.go": "d\n"})

	for name, c := range map[string]struct {
		checkout *repo.Checkout
		paths    []string
		remedy   string
	}{
		"no git":          {open(t, r.Dir, "PATH="+t.TempDir()), []string{".gitignore", "a/b.go", "ignored/c.go"}, "install git"},
		"no repository":   {open(t, plain), []string{"d.go"}, "needs a git repository"},
		"an ignored root": {open(t, r.Path("ignored")), []string{"c.go"}, "needs a git repository"},
	} {
		want(t, name, snapshot(t, c.checkout, repo.SnapshotOptions{IgnoreDirs: []string{r.Path("state")}}).Paths(), c.paths)
		_, err := c.checkout.Diff(t.Context(), repo.DiffOptions{Since: "main"})
		wantError(t, err, c.remedy)
	}
	_, err := repo.Open(t.Context(), r.Path("missing"), nil)
	wantError(t, err, "give an existing folder")
}

func TestHead(t *testing.T) {
	r := harness.NewRepo(t, files{"HEAD": "a file named as the ref\n"})
	first := r.Head()
	// These are set when the program runs from a hook of another repository.
	checkout := open(t, r.Dir, "GIT_DIR="+t.TempDir(), "GIT_INDEX_FILE=/nowhere")
	wantHead := func(wanted repo.Head) {
		t.Helper()
		head, err := checkout.Head(t.Context())
		harness.Must(t, err)
		want(t, "head", head, wanted)
	}
	wantHead(repo.Head{Commit: first, Branch: "main"})
	r.Git("checkout", "--quiet", "--detach")
	wantHead(repo.Head{Commit: first})
	r.Git("checkout", "--quiet", "--orphan", "new/start")
	wantHead(repo.Head{Branch: "new/start"})

	want(t, "changes before the first commit", diff(t, checkout, repo.DiffOptions{IncludeDirty: true}).Changes,
		[]repo.Change{{Path: "HEAD", Kind: repo.Added, Hunks: []repo.Hunk{{Start: 1, Count: 1}}}})
	_, err := checkout.Diff(t.Context(), repo.DiffOptions{Since: "main"})
	wantError(t, err, "has none yet")
}

func TestOriginHoldsNoCredentials(t *testing.T) {
	clone := harness.NewRepo(t, files{"a": ""}).Clone()
	for address, wanted := range map[string]string{
		"https://user:to%ken@example.com/a/b.git": "https://example.com/a/b.git",
		"https://example.com/a?token=x":           "https://example.com/a",
		"ssh://git:word@example.com/a":            "ssh://git@example.com/a",
		"git@example.com:a/b.git":                 "git@example.com:a/b.git",
	} {
		clone.Git("remote", "set-url", "origin", address)
		origin, err := open(t, clone.Dir).Origin(t.Context())
		harness.Must(t, err)
		want(t, "origin", origin, repo.Origin{URL: wanted, DefaultBranch: "main"})
	}
}

func TestARootInsideALargerRepository(t *testing.T) {
	r := harness.NewRepo(t, files{"out.go": "out\n", "s v/c/a.go": "one\n", "s v/c/dir/b.go": "b\n"})
	base := r.Head()
	head := r.Commit("Change", files{"out.go": "changed\n", "s v/c/a.go": "two\n"})
	r.Write(files{"dirty.go": "", "s v/c/new.go": "", "s v/c/.state/x": ""})
	checkout, ctx := open(t, r.Path("s v/c")), t.Context()

	want(t, "prefix", checkout.Prefix, "s v/c/")
	want(t, "committed", snapshot(t, checkout, repo.SnapshotOptions{Committed: true}).Paths(), []string{"a.go", "dir/b.go"})
	want(t, "diff", changedPaths(diff(t, checkout, repo.DiffOptions{Since: base})), []string{"a.go"})
	want(t, "dirty diff", changedPaths(diff(t, checkout, repo.DiffOptions{Since: base, IncludeDirty: true, IgnoreDirs: []string{".state"}})),
		[]string{"a.go", "new.go"})
	dirty, dirtyErr := checkout.DirtyPaths(ctx, []string{".state"})
	tracked, trackedErr := checkout.Tracked(ctx, r.Path("s v/c/dir"))
	between, betweenErr := checkout.ChangedBetween(ctx, base, head)
	old, readErr := checkout.ReadAt(ctx, base, "a.go")
	harness.Must(t, errors.Join(dirtyErr, trackedErr, betweenErr, readErr))
	want(t, "dirty, tracked, between, old", [][]string{dirty, tracked, between, {string(old)}},
		[][]string{{"new.go"}, {"dir/b.go"}, {"a.go"}, {"one\n"}})
	for _, path := range []string{"missing", "dir", "../../out.go", "*.go"} {
		if _, err := checkout.ReadAt(ctx, base, path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("ReadAt(%q) gave %v", path, err)
		}
	}
	for pair, wanted := range map[[2]string]bool{{base, head}: true, {head, head}: true, {head, base}: false, {strings.Repeat("1", 40), head}: false} {
		got, err := checkout.IsAncestor(ctx, pair[0], pair[1])
		harness.Must(t, err)
		want(t, "IsAncestor", got, wanted)
	}
}

// readEverything uses each method that looks at the working tree.
func readEverything(t *testing.T, dir, base string) {
	t.Helper()
	checkout := open(t, dir)
	wantContent(t, snapshot(t, checkout, repo.SnapshotOptions{}), "a.go", "3\n")
	wantContent(t, snapshot(t, checkout, repo.SnapshotOptions{Committed: true}), "a.go", "2\n")
	for _, dirty := range []bool{false, true} {
		change, _ := diff(t, checkout, repo.DiffOptions{Since: base, IncludeDirty: dirty}).Change("a.go")
		want(t, "hunks", change.Hunks, []repo.Hunk{{Start: 1, Count: 1, Removed: []string{"1"}}})
	}
	paths, err := checkout.DirtyPaths(t.Context(), nil)
	harness.Must(t, err)
	want(t, "dirty", paths, []string{"a.go"})
}

func dirtyRepo(t *testing.T) (r *harness.Repo, base string) {
	t.Helper()
	r = harness.NewRepo(t, files{"a.go": "1\n", "b.go": "b\n", ".gitattributes": "*.go filter=x=y diff=x\na.go -diff\n"})
	base = r.Head()
	r.Commit("Change", files{"a.go": "2\n"})
	r.Write(files{"a.go": "3\n"})
	// A new time on an unchanged file makes git read it, and want to rewrite the index.
	harness.Must(t, os.Chtimes(r.Path("b.go"), time.Time{}, time.Now().Add(-time.Hour)))
	return r, base
}

func TestNothingThatTheCheckoutConfiguresIsRun(t *testing.T) {
	r, base := dirtyRepo(t)
	witness, script := filepath.Join(t.TempDir(), "ran"), r.Path(".git/hooks/pre-commit")
	harness.Must(t, os.MkdirAll(filepath.Dir(script), 0o700))
	harness.Must(t, os.WriteFile(script, []byte("#!/bin/sh\necho \"$0 $*\" >> '"+witness+"'\nexit 1\n"), 0o700))
	for _, key := range []string{"core.fsmonitor", "diff.external", "diff.x.command", "diff.x.textconv", "filter.x=y.clean", "filter.x=y.process"} {
		r.Git("config", key, script)
	}
	r.Git("config", "filter.x=y.required", "true")

	readEverything(t, r.Dir, base)
	_, err := open(t, r.Dir).Git(t.Context(), "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--all", "--message=x")
	harness.Must(t, err)
	if ran, err := os.ReadFile(witness); err == nil {
		t.Errorf("the checkout ran %s", ran)
	}
}

func TestReadingLeavesTheIndexAlone(t *testing.T) {
	r, base := dirtyRepo(t)
	before := r.Read(".git/index")
	readEverything(t, r.Dir, base)
	want(t, "the index is unchanged", r.Read(".git/index") == before, true)
}

func TestACheckoutThatAnotherUserOwns(t *testing.T) {
	r, base := dirtyRepo(t)
	if os.Getuid() == 0 {
		harness.Must(t, filepath.WalkDir(r.Dir, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, 12345, 12345) }))
		readEverything(t, r.Dir, base)
	}
	// Git's own switch for tests shows the same to a user who cannot give files away.
	want(t, "IsGit", open(t, r.Dir, "GIT_TEST_ASSUME_DIFFERENT_OWNER=1").IsGit(), true)
}
