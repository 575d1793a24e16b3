package repo_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/test/harness"
)

func TestDiffHasEveryKindOfChange(t *testing.T) {
	long := strings.Repeat("the same line\n", 20)
	r := harness.NewRepo(t, files{
		"edit.go": "1\n2\n3\n4\n5\n6\n", "old name.go": long + "x\n", "gone.go": "-- a/x\r\n@@ -1 +1 @@\r\ndiff --git a b", "mode.sh": "m\n", "nul.go": "a\n",
	})
	r.Git("config", "diff.interHunkContext", "10")
	base := r.Head()
	r.Git("mv", "old name.go", "new \"é\".go")
	r.Git("rm", "--quiet", "gone.go")
	harness.Must(t, os.Chmod(r.Path("mode.sh"), 0o700))
	harness.Must(t, os.Symlink("edit.go", r.Path("link")))
	r.Commit("Change", files{
		"edit.go": "2\n3\nfour\nmore\n5\n", "new \"é\".go": long + "y\n", "empty": "", "nul.go": "a\n\x00b\n", ".gitattributes": "* binary\n",
	})
	wanted := &repo.Diff{Base: base, Tip: base, Changes: []repo.Change{
		{Path: ".gitattributes", Kind: repo.Added, Hunks: []repo.Hunk{{Start: 1, Count: 1}}},
		{Path: "edit.go", Kind: repo.Modified, Hunks: []repo.Hunk{
			{Start: 1, Removed: []string{"1"}}, {Start: 3, Count: 2, Removed: []string{"4"}}, {Start: 6, Removed: []string{"6"}},
		}},
		{Path: "empty", Kind: repo.Added},
		{Path: "gone.go", Kind: repo.Deleted, Hunks: []repo.Hunk{{Start: 1, Removed: []string{"-- a/x", "@@ -1 +1 @@", "diff --git a b"}}}},
		{Path: "link", Kind: repo.Added, Special: repo.Symlink, Target: "edit.go", Hunks: []repo.Hunk{{Start: 1, Count: 1}}},
		{Path: "mode.sh", Kind: repo.Modified, OldMode: "100644", Mode: "100755"},
		{Path: "new \"é\".go", OldPath: "old name.go", Kind: repo.Renamed, Hunks: []repo.Hunk{{Start: 21, Count: 1, Removed: []string{"x"}}}},
		{Path: "nul.go", Kind: repo.Modified, Hunks: []repo.Hunk{{Start: 2, Count: 1}}},
	}}
	want(t, "committed", diff(t, open(t, r.Dir), repo.DiffOptions{Since: base}), wanted)
	want(t, "with a clean working tree", diff(t, open(t, r.Dir), repo.DiffOptions{Since: base, IncludeDirty: true}), wanted)
}

func TestOddPaths(t *testing.T) {
	r := harness.NewRepo(t, nil)
	base, added := r.Head(), files{}
	names := []string{" lead", "--all", ":(top)x", "a b/a b", "back\\slash", "new\nline", "tab\there", "trail ", "日本.go"}
	// Some file systems refuse a name that is not UTF-8.
	if os.WriteFile(r.Path("\xff\xfe.go"), nil, 0o600) == nil {
		names = append(names, "\xff\xfe.go")
	}
	for _, name := range names {
		added[name] = "content\n"
	}
	head := r.Commit("Add", added)
	checkout := open(t, r.Dir)
	want(t, "diff", changedPaths(diff(t, checkout, repo.DiffOptions{Since: base})), names)
	for _, committed := range []bool{false, true} {
		want(t, "paths", snapshot(t, checkout, repo.SnapshotOptions{Committed: committed}).Paths(), names)
	}
	for _, name := range names {
		content, err := checkout.ReadAt(t.Context(), head, name)
		harness.Must(t, err)
		want(t, name, string(content), "content\n")
	}
}

func TestSinceTakesAnyRefAndStartsWhereTheBranchLeftIt(t *testing.T) {
	r := harness.NewRepo(t, files{"a.go": "a\n"})
	fork := r.Head()
	ahead := r.Commit("Go on", files{"theirs.go": "t\n"})
	r.Git("checkout", "--quiet", "--detach", fork)
	r.Commit("Branch off", files{"ours.go": "o\n"})
	r.Git("update-ref", "refs/remotes/origin/only-remote", ahead)
	refs := []string{"--output=x", "-p", "a.go", "feat/é+$(x)", "a@b"}
	for _, ref := range refs {
		r.Git("update-ref", "refs/heads/"+ref, ahead)
	}
	checkout := open(t, r.Dir)
	for _, ref := range append(refs, "main", "only-remote", "HEAD~1", ahead[:8]) {
		d := diff(t, checkout, repo.DiffOptions{Since: ref})
		want(t, ref, append(changedPaths(d), d.Base), []string{"ours.go", fork})
	}
	for _, ref := range []string{"missing", "--all", "^main", "main..HEAD", "HEAD:a.go"} {
		_, err := checkout.Diff(t.Context(), repo.DiffOptions{Since: ref})
		wantError(t, err, "names no commit")
	}
}

func TestTheCommandInTheErrorMendsAnIncompleteClone(t *testing.T) {
	origin := harness.NewRepo(t, files{"a.go": "1\n"})
	fork := origin.Head()
	origin.Git("config", "uploadpack.allowFilter", "true")
	origin.Commit("Go on", files{"theirs.go": "t\n"})
	origin.Git("checkout", "--quiet", "-b", "topic", fork)
	origin.Commit("Branch off", files{"a.go": "2\n"})

	for _, c := range []struct{ flags, since string }{
		{"--depth=1", "main"}, {"--depth=1", fork}, {"--depth=1 --no-single-branch", "origin/main"}, {"--filter=blob:none", "origin/main"},
	} {
		dir := harness.TempDir(t)
		origin.Git(slices.Concat([]string{"clone", "--quiet"}, strings.Fields(c.flags), []string{"file://" + origin.Dir, dir})...)
		_, err := open(t, dir).Diff(t.Context(), repo.DiffOptions{Since: c.since})
		mend := exec.CommandContext(t.Context(), "sh", "-c", wantError(t, err, "; run: "))
		mend.Dir, mend.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
		if out, err := mend.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", mend.Args, err, out)
		}
		want(t, c.flags, changedPaths(diff(t, open(t, dir), repo.DiffOptions{Since: c.since})), []string{"a.go"})
	}
}

func TestIncludeDirty(t *testing.T) {
	r := harness.NewRepo(t, files{".gitignore": "*.log\n", "staged.go": "1\n", "gone.go": "g\n", "uncached.go": "u\n", "same.go": "s\n"})
	r.Write(files{"staged.go": "1\n2\n"})
	r.Git("add", "staged.go")
	r.Git("rm", "--quiet", "--cached", "uncached.go")
	r.Write(files{"new/new.go": "a\nb", "out.log": "ignored\n", "same.go": "s\n"})
	harness.Must(t, os.Remove(r.Path("gone.go")))
	want(t, "changes", diff(t, open(t, r.Dir), repo.DiffOptions{IncludeDirty: true}).Changes, []repo.Change{
		{Path: "gone.go", Kind: repo.Deleted, Hunks: []repo.Hunk{{Start: 1, Removed: []string{"g"}}}},
		{Path: "new/new.go", Kind: repo.Added, Hunks: []repo.Hunk{{Start: 1, Count: 2}}},
		{Path: "staged.go", Kind: repo.Modified, Hunks: []repo.Hunk{{Start: 2, Count: 1}}},
		{Path: "uncached.go", Kind: repo.Modified, Hunks: []repo.Hunk{{Start: 1, Count: 1, Removed: []string{"u"}}}},
	})
}

func TestAConflictedFileIsListedOnceWithItsMarkers(t *testing.T) {
	r := harness.NewRepo(t, files{"a.go": "1\n"})
	r.Git("branch", "other")
	r.Commit("Ours", files{"a.go": "2\n"})
	r.Git("checkout", "--quiet", "other")
	r.Commit("Theirs", files{"a.go": "3\n"})
	checkout := open(t, r.Dir)
	_, err := checkout.Git(t.Context(), "-c", "user.name=a", "-c", "user.email=a@example.com", "merge", "main")
	wantError(t, err, "git merge failed")

	want(t, "paths", snapshot(t, checkout, repo.SnapshotOptions{}).Paths(), []string{"a.go"})
	want(t, "changes", diff(t, checkout, repo.DiffOptions{IncludeDirty: true}).Changes,
		[]repo.Change{{Path: "a.go", Kind: repo.Modified, Hunks: []repo.Hunk{{Start: 1, Count: 1}, {Start: 3, Count: 3}}}})
}
