package gc_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/gc"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/test/harness"
)

func TestADryRunChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.cli.Run("gc").WantExit(0).WantStdout("nothing to reclaim")
	f.cli.Run("gc", "--yes").WantExit(0)
	f.wantGone(f.store.Dir())

	clean, dirty := f.deadTree(), f.deadTree()
	f.sh(dirty, "echo work > new.txt")
	f.oldRun(0)
	f.oldRun(1)
	f.aged("answers/"+digest('a'), "answers/.tmp-0123456789abcdef")
	before := harness.ReadTree(t, f.store.Dir())
	report := f.gc()
	if f.want(report, clean, gc.Removed, "its owner is dead").Bytes == 0 || !report.DryRun || report.Bytes == 0 {
		t.Errorf("the report is %+v", report)
	}
	f.want(report, dirty, gc.Rescued, "1 file")
	f.cli.Run("gc").WantExit(0).WantStdout("SIZE", " B ", clean, "it ended", "1 of 1 unused", "its writer is gone", "add --yes to reclaim")
	if !maps.Equal(before, harness.ReadTree(t, f.store.Dir())) {
		t.Error("the dry run changed the state")
	}
}

func TestACleanTreeNeedsNoRescue(t *testing.T) {
	f := newFixture(t)
	f.repo.Commit("Windows", harness.Files{".gitattributes": "*.bat eol=crlf\n", "run.bat": "rem\r\n"})
	f.sh(f.repo.Dir, "git tag -am One v1; ln -s a.txt link; git add link; git commit -qm Link")
	plain, copied, absent := f.deadTree(), f.deadTree(), f.deadTree()
	f.sh(plain, `git branch mine; mkfifo pipe; mkdir target; echo x > target/out
		echo 'Signature: 8a477f597d28d172789f06886806bc55' > target/CACHEDIR.TAG`)
	for _, dir := range []string{f.repo.Dir, copied} {
		f.sh(dir, `echo dirty > a.txt; mkdir node_modules; echo dep > node_modules/dep.js; ln -s "$PWD/a.txt" node_modules/link`)
	}
	harness.Must(t, os.RemoveAll(absent))
	report := f.gc("--yes")
	for _, tree := range []string{plain, copied, absent} {
		f.want(report, tree, gc.Removed, "nothing exists only there")
		f.wantGone(tree, tree+".owner.json", f.leaseOf(tree))
	}
	f.wantGone(f.path("rescues"))
}

func TestOnlyOurDeadTreesGo(t *testing.T) {
	f := newFixture(t)
	live, unsure, cleared, linked := f.liveTree(), f.deadTree(), f.deadTree(), f.deadTree()
	harness.Must(t, os.WriteFile(f.leaseOf(unsure), []byte("{"), 0o600))
	harness.Must(t, os.Remove(f.leaseOf(cleared)))
	f.sh(f.path("scratch"), "mkdir stranger stranger.removing scratch-bad; echo '{' > scratch-bad.owner.json; rm -rf "+linked+"; ln -s stranger "+linked)
	newer, renamed := f.deadTree(), f.deadTree()
	editJSON(t, newer+".owner.json", func(record *scratch.Record) { record.SchemaVersion++ })
	editJSON(t, renamed+".owner.json", func(record *scratch.Record) { record.Lease = "scratch-other" })
	for _, report := range []gc.Report{f.gc(), f.gc("--yes")} {
		f.want(report, newer, gc.Kept, "another version")
		f.want(report, renamed, gc.Kept, "another tree")
		f.want(report, live, gc.Kept, "its lease is held")
		f.want(report, unsure, gc.Kept, "L1")
		f.want(report, linked, gc.Kept, "not a folder")
		f.want(report, cleared, gc.Removed, "lease has ended")
		f.want(report, f.path("scratch/stranger"), gc.Kept, "no ownership record")
		f.want(report, f.path("scratch/stranger.removing"), gc.Kept, "no ownership record")
		f.want(report, f.path("scratch/scratch-bad"), gc.Kept, "unreadable")
	}
	f.wantThere(live, unsure, linked, f.path("scratch/stranger"), f.path("scratch/stranger.removing"), f.path("scratch/scratch-bad"))
}

func TestUnknownLivenessKeepsATree(t *testing.T) {
	f := newFixture(t)
	tree := f.deadTree()
	f.sh(f.store.Dir(), "rm -r leases; ln -s leases leases")
	f.want(f.gc(), tree, gc.Kept, "unknown whether its owner lives")
	f.wantKept(tree, "unknown whether its owner lives")
}

func TestWhatKeepsATree(t *testing.T) {
	const commit = "git commit -q --allow-empty -m Work; "
	for name, c := range map[string]struct{ script, reason string }{
		"nested repository":   {"git init -q node_modules/other", "another repository or work tree"},
		"bare repository":     {"git init -q --bare other.git", `another repository at "other.git"`},
		"nested work tree":    {`git -C "$SOURCE" worktree add -q "$PWD/other"`, "another repository or work tree"},
		"staged work tree":    {`git -C "$SOURCE" worktree add -q "$PWD/other"; git add other`, "a work tree of another repository"},
		"work tree elsewhere": {`git worktree add -q "$HOME/other"`, "other work trees"},
		"linked work tree":    {`mv .git "$HOME/moved"; echo "gitdir: $HOME/moved" > .git`, "a work tree of another repository"},
		"large files":         {"mkdir -p .git/lfs/objects/ab", "LFS"},
		"broken ref":          {commit + "echo nonsense > .git/refs/heads/broken", "cannot be checked"},
		"broken index":        {"echo nonsense > .git/index", "cannot be checked"},
		"lost object":         {commit + "rm -rf .git/objects/??", "cannot be checked"},
		"lost source":         {`rm -rf "$SOURCE/.git"`, "cannot be checked"},
		"too large":           {"dd if=/dev/null of=huge bs=1048576 seek=129", "over 128 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			tree := f.deadTree()
			f.sh(tree, "SOURCE="+f.repo.Dir+"; "+c.script)
			f.wantKept(tree, c.reason)
		})
	}
}

func TestAFileThatCannotBeReadKeepsATree(t *testing.T) {
	f := newFixture(t)
	tree := f.deadTree()
	// A path beyond the system's limit stops root too.
	f.sh(tree, `name=$(printf '%0200d' 0); mkdir deep; echo work > deep/file
		for i in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21; do mkdir up; mv deep up/$name; mv up deep; done`)
	f.wantKept(tree, "cannot be checked")
}

func TestNothingThatATreeConfiguresRuns(t *testing.T) {
	f := newFixture(t)
	tree := f.deadTree()
	marker := filepath.Join(harness.TempDir(t), "ran")
	trap := f.cli.Script("mark", "echo \"$0 $*\" >> "+marker+"; cat\n")
	f.sh(tree, `echo staged > a.txt; git add a.txt; echo edited > a.txt; echo '* filter=x diff=x' > .gitattributes
		for key in core.fsmonitor core.pager core.alternateRefsCommand filter.x.clean filter.x.smudge diff.x.textconv diff.external; do
			git config $key `+trap+`
		done
		mkdir .git/hooks; for hook in reference-transaction post-index-change pre-commit; do cp `+trap+` .git/hooks/$hook; done`)
	f.wantShown(f.rescue(tree)+"files:a.txt", "edited")
	f.wantGone(marker)
}

func TestATreeFetchesNothing(t *testing.T) {
	f := newFixture(t)
	tree := f.deadTree()
	marker := filepath.Join(harness.TempDir(t), "ran")
	f.sh(tree, "git config remote.origin.url "+f.repo.Dir+"; git config remote.origin.promisor true; echo "+strings.Repeat("1", 40)+" > .git/HEAD"+
		"; git config remote.origin.uploadpack "+f.cli.Script("mark", "touch "+marker+"\n"))
	f.wantKept(tree, "cannot be checked")
	f.wantGone(marker)
}
