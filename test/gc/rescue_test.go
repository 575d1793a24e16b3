package gc_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/gc"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/workflow"
)

func TestEachKindOfWorkIsRescued(t *testing.T) {
	const commit, leave = "echo work > a.txt; git commit -qam Work; ", "git checkout -q --detach main; rm -r .git/logs"
	for name, c := range map[string]struct{ script, object string }{
		"edit":             {"echo work > a.txt", "files:a.txt"},
		"untracked":        {"mkdir new; echo work > new/file", "files:new/file"},
		"ignored":          {"echo work > notes.log", "files:notes.log"},
		"assumed same":     {"git update-index --assume-unchanged a.txt; echo work > a.txt", "files:a.txt"},
		"false cache":      {"mkdir c; echo no > c/CACHEDIR.TAG; echo work > c/file", "files:c/file"},
		"folder for file":  {"rm a.txt; mkdir a.txt; echo work > a.txt/file", "files:a.txt/file"},
		"staged":           {"echo work > a.txt; git add a.txt; echo one > a.txt", "staged:a.txt"},
		"branch":           {"git checkout -qb topic; " + commit + leave, "heads/topic:a.txt"},
		"tag":              {commit + "git tag -am Tag v1; " + leave, "tags/v1:a.txt"},
		"older stash":      {"echo work > a.txt; git stash -q; echo more > b.txt; git stash -q", "stash-1:a.txt"},
		"untracked stash":  {"echo work > new; git stash -qu", "stash^3:new"},
		"detached head":    {commit + "rm -r .git/logs", "detached:a.txt"},
		"unfinished merge": {"echo work > a.txt; git stash create > .git/MERGE_AUTOSTASH; git checkout -q .", "autostash-2:a.txt"},
		"unborn branch":    {"git checkout -q --orphan fresh; echo work > a.txt", "files:a.txt"},
		"no .git":          {"rm -rf .git; echo work > a.txt", "files:a.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			tree := f.deadTree()
			f.sh(tree, c.script)
			f.wantShown(f.rescue(tree)+c.object, "work")
		})
	}
}

func TestACommitLeftBehindAndATagsMessageAreRescued(t *testing.T) {
	f := newFixture(t)
	tree := f.deadTree()
	left := f.sh(tree, "git tag -am Notes v1; echo work > a.txt; git commit -qam Work; git rev-parse HEAD; git checkout -q --detach main")
	refs := f.rescue(tree)
	f.wantShown(refs+"reflog-"+left[:12]+":a.txt", "work")
	if got := f.repo.Git("cat-file", "-p", refs+"tags/v1"); !strings.HasSuffix(got, "Notes") {
		t.Errorf("the tag is %q", got)
	}
}

func TestFilesComeBackExactly(t *testing.T) {
	f := newFixture(t)
	f.repo.Commit("Attributes", harness.Files{".gitattributes": "* text=auto\n"})
	tree := f.deadTree()
	f.sh(tree, `printf 'one\r\n' > a.txt; rm b.txt; printf '\0\1\377' > 'bin "x"'; echo 'exit 0' > run; chmod +x run; ln -s nowhere link`)
	const files = "git ls-files --stage"
	want := f.sh(tree, `export GIT_INDEX_FILE="$HOME/index"; echo '* -text' > .git/info/attributes; git add -A; `+files)
	other := f.repo.Clone()
	other.Git("commit", "--amend", "-qm", "Rebased")
	refs := f.rescue(tree)
	if got := f.sh(f.repo.Dir, "git read-tree "+refs+"files; "+files); got != want {
		t.Errorf("the bundle gives\n%s\nwant\n%s", got, want)
	}
	patch := f.cli.Run("gc", "--export", filepath.Base(refs)+".patch").WantExit(0).Stdout
	other.Write(harness.Files{"p": patch})
	if got := f.sh(other.Dir, "git apply --cached p; "+files); got != want {
		t.Errorf("the patch gives\n%s\nwant\n%s", got, want)
	}
}

func TestACopyIsComparedWithItsSource(t *testing.T) {
	f := newFixture(t)
	tree := f.deadTree()
	for _, dir := range []string{f.repo.Dir, tree} {
		f.sh(dir, "mkdir node_modules; echo dep > node_modules/same; echo dep > node_modules/patched; echo dirty > a.txt")
	}
	f.sh(tree, "echo work > node_modules/patched; mkdir shared; echo work > shared/file; ln -s $PWD/shared "+f.repo.Path("shared"))
	got := f.repo.Git("diff", "--name-only", "HEAD", f.rescue(tree)+"files")
	if got != "a.txt\nnode_modules/patched\nshared/file" {
		t.Errorf("the rescue holds %q", got)
	}
}

func TestAModeAndATrackedFileInACacheAreWork(t *testing.T) {
	f := newFixture(t)
	f.repo.Commit("Cache", harness.Files{"c/CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55", "c/file": "one"})
	tree := f.deadTree()
	f.sh(tree, "echo work > c/file; chmod +x a.txt")
	f.want(f.gc(), tree, gc.Rescued, "2 files")
	f.wantShown(f.rescue(tree)+"files:c/file", "work")
}

func TestOtherKindsOfSource(t *testing.T) {
	for name, remake := range map[string]string{
		"sha256":  "rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm First",
		"shallow": `git commit -q --allow-empty -m Second; git clone -q --depth 1 "file://$PWD" "$HOME/c"; rm -rf .git; mv "$HOME/c/.git" .`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh(f.repo.Dir, remake)
			tree := f.deadTree()
			f.sh(tree, "echo work > a.txt")
			f.wantShown(f.rescue(tree)+"files:a.txt", "work")
		})
	}
	t.Run("no repository", func(t *testing.T) {
		f := newFixture(t)
		tree := f.deadTree()
		editJSON(t, tree+".owner.json", func(record *scratch.Record) { record.Repository, record.Base = "", "" })
		f.sh(tree, "rm -rf .git; echo work > a.txt")
		f.wantShown(f.rescue(tree)+"files:a.txt", "work")
	})
}

func TestASubmodulesOwnWorkIsRescued(t *testing.T) {
	const git = "git -c protocol.file.allow=always "
	const commit = "echo work > lib/lib.txt; git -C lib commit -qam Work; "
	for name, c := range map[string]struct{ source, script, object string }{
		"clean":              {},
		"commit":             {"", commit, "detached:lib.txt"},
		"untracked":          {"", "echo work > lib/new", "files:new"},
		"not checked out":    {"", commit + "git submodule -q deinit -f lib", "detached:lib.txt"},
		"absent from source": {"rm -rf .git/modules lib/.git", commit, "detached:lib.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			library := harness.NewRepo(t, harness.Files{"lib.txt": "lib\n"})
			f.sh(f.repo.Dir, git+"submodule -q add "+library.Dir+" lib; git commit -qm Library; "+c.source)
			tree := f.deadTree()
			f.sh(tree, "rm lib/lib.txt; "+git+"submodule -q update --init; "+c.script)
			if c.object == "" {
				f.want(f.gc("--yes"), tree, gc.Removed, "nothing exists only there")
				return
			}
			refs, repository := f.rescue(tree), f.repo.Path("lib")
			if got := f.repo.Git("-C", repository, "cat-file", "-p", refs+c.object); got != "work" {
				t.Errorf("%s holds %q", c.object, got)
			}
		})
	}
}

func TestABundleThatDoesNotRestoreKeepsTheTree(t *testing.T) {
	// Each script runs before the restore, with the bundle in $bundle and the repository that made it in $build.
	for name, script := range map[string]string{
		"cut short":    `head -c $(($(wc -c < "$bundle") - 5)) "$bundle" > "$bundle.x"; mv "$bundle.x" "$bundle"`,
		"lacks a head": `$GIT --git-dir="$build" bundle create -q "$bundle" --glob='refs/rescued/*/files' --not --glob='refs/held/*'`,
		"lacks objects": `{ sed '/^$/q' "$bundle"; $GIT --git-dir="$build" rev-list --objects --filter=blob:none --all |
			$GIT --git-dir="$build" pack-objects -q --stdout; } > "$bundle.x"; mv "$bundle.x" "$bundle"`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			tree := f.deadTree()
			f.sh(tree, "echo work > a.txt; git commit -qam Work; echo more > b.txt")
			f.beforeGit(`for bundle; do :; done; build=$(dirname -- "$bundle")/build; case "$*" in *unbundle*) ` + script + `;; esac`)
			f.wantKept(tree, "does not restore")
			f.wantGone(f.path("ledger"))
		})
	}
}

func TestARescueThatCannotBeStoredKeepsTheTree(t *testing.T) {
	for _, shelf := range []string{"rescues", "ledger"} {
		t.Run(shelf, func(t *testing.T) {
			f := newFixture(t)
			tree := f.deadTree()
			f.sh(tree, "echo work > a.txt")
			harness.Must(t, os.Symlink(shelf, f.path(shelf)))
			f.want(harness.JSON[gc.Report](f.cli.Run("gc", "--yes", "--json").WantExit(1)), tree, gc.Kept, "its rescue failed")
			f.wantThere(tree + "/a.txt")
		})
	}
}

func TestARescueThatReadsBackDifferentKeepsTheTree(t *testing.T) {
	f := newFixture(t)
	tree := f.deadTree()
	f.sh(tree, "echo work > a.txt")
	// The store asks this before each read, which is the moment to damage what it wrote.
	store, err := state.Open(t.Context(), state.Options{Dir: f.store.Dir(), Untrusted: func(name string) bool {
		if strings.HasSuffix(name, ".bundle") {
			_ = os.Truncate(f.path(name), 1) // It is not there before the write.
		}
		return false
	}})
	harness.Must(t, err)
	defer store.Close()
	report, err := workflow.GCStore(t.Context(), store, f.cli.Env, workflow.GCOptions{Apply: true})
	harness.Must(t, err)
	f.want(*report, tree, gc.Kept, "reads back different")
	f.wantThere(tree + "/a.txt")
}

func TestARestorePrunesNothing(t *testing.T) {
	f := newFixture(t)
	tree := f.deadTree()
	f.sh(tree, "echo work > a.txt")
	report := f.gc("--yes")
	rescue := report.Rescues[0]
	mine := "refs/rescued/" + rescue.ID + "/mine"
	remote := "remote." + f.path("rescues/"+rescue.ID+".bundle")
	f.sh(f.repo.Dir, "git remote add --mirror=fetch origin "+f.repo.Clone().Dir+"; git branch local; git tag v1; git update-ref "+mine+" HEAD"+
		"; git config fetch.prune true; git config fetch.pruneTags true; git config '"+remote+".fetch' '+refs/*:refs/*'")
	f.sh(f.repo.Dir, rescue.Restore)
	f.gc("--yes", "--older-than", "1ms")
	f.repo.Git("rev-parse", "local", "v1", mine, "refs/rescued/"+rescue.ID+"/files")
}

func TestAwkwardNames(t *testing.T) {
	names := map[string]string{"quotes": `it's  $(touch x); "a" \ %s`, "line feed": "a\nb"}
	if runtime.GOOS == "linux" { // APFS refuses such names.
		names["not UTF-8"] = "caf\xe9 '%d\x1b[0m"
	}
	for title, name := range names {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			f := fixtureIn(t, "state "+name+" dir")
			source := filepath.Join(harness.TempDir(t), strings.ReplaceAll(name, "\n", ":")+".git")
			f.repo.Git("clone", "-q", "--bare", ".", source)
			tree := f.deadTree()
			editJSON(t, tree+".owner.json", func(record *scratch.Record) { record.Repository = scratch.Path(source) })
			harness.WriteFiles(t, tree, harness.Files{name: "work"})
			f.want(f.gc(), tree, gc.Rescued, "1 file")
			_, command, _ := strings.Cut(f.cli.Run("gc", "--yes").WantExit(0).WantAbsent("\x1b").Stdout, "To restore it:\n")
			command, _, _ = strings.Cut(command, "\n")
			f.sh(f.repo.Dir, command)
			if got := f.repo.Git("--git-dir", source, "cat-file", "-p", "refs/rescued/"+f.gc().Rescues[0].ID+"/files:"+name); got != "work" {
				t.Errorf("the file holds %q", got)
			}
		})
	}
}
