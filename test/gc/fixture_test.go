// Package gc_test runs gc on real scratch trees and repositories.
package gc_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/gc"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

// fixture is a repository whose state lies outside it.
type fixture struct {
	t     *testing.T
	repo  *harness.Repo
	cli   *harness.CLI
	store *state.Store
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return fixtureIn(t, "state")
}

func fixtureIn(t *testing.T, stateName string) *fixture {
	t.Helper()
	repo := harness.NewRepo(t, harness.Files{"a.txt": "one\n", "b.txt": "two\n", ".gitignore": "*.log\nnode_modules/\ntarget/\n"})
	dir := filepath.Join(harness.TempDir(t), stateName)
	store, err := state.Open(t.Context(), state.Options{Dir: dir})
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, store.Close()) })
	return &fixture{t: t, repo: repo, cli: harness.NewCLI(t, repo.Dir, "CLAWPATCH_STATE_DIR="+dir), store: store}
}

func (f *fixture) path(name string) string { return filepath.Join(f.store.Dir(), name) }

func (f *fixture) owner() scratch.Owner {
	return scratch.Owner{Store: f.store, Homes: []string{f.path("scratch")}, RunID: "run1", Purpose: "test", Environ: f.cli.Env}
}

func (f *fixture) treeOf(owner scratch.Owner) string {
	f.t.Helper()
	checkout, err := repo.Open(f.t.Context(), f.repo.Dir, f.cli.Env)
	harness.Must(f.t, err)
	tree, err := scratch.Copy(f.t.Context(), owner, checkout, f.repo.Head(), nil)
	harness.Must(f.t, err)
	return tree.Dir
}

func (f *fixture) liveTree() string { return f.treeOf(f.owner()) }

// deadTree returns a tree whose lease is as a killed owner leaves it: in place, and no longer locked.
func (f *fixture) deadTree() string {
	f.t.Helper()
	store, err := state.Open(f.t.Context(), state.Options{Dir: f.store.Dir()})
	harness.Must(f.t, err)
	owner := f.owner()
	owner.Store = store
	tree := f.treeOf(owner)
	lease := f.leaseOf(tree)
	harness.Must(f.t, os.Link(lease, lease+".kept"))
	harness.Must(f.t, store.Close())
	harness.Must(f.t, os.Rename(lease+".kept", lease))
	return tree
}

func (f *fixture) leaseOf(tree string) string {
	return f.path("leases/" + filepath.Base(tree) + ".json")
}

func editJSON[T any](t *testing.T, path string, change func(*T)) {
	t.Helper()
	var value T
	harness.Must(t, json.Unmarshal([]byte(harness.ReadFile(t, path)), &value))
	change(&value)
	data, err := json.Marshal(value)
	harness.Must(t, err)
	harness.Must(t, os.WriteFile(path, data, 0o600))
}

// sh runs a script in dir, with the test's own PATH, and returns its output.
func (f *fixture) sh(dir, script string) string {
	f.t.Helper()
	command := exec.Command("/bin/sh", "-ec", script)
	command.Dir, command.Env = dir, append(f.cli.Env[:len(f.cli.Env):len(f.cli.Env)], "PATH="+os.Getenv("PATH"))
	var stderr strings.Builder
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// beforeGit runs a script ahead of each git command of the binary. It sees git's arguments.
func (f *fixture) beforeGit(script string) {
	f.t.Helper()
	harness.Must(f.t, os.Remove(filepath.Join(f.cli.Bin, "git")))
	f.cli.Script("git", "GIT="+harness.Program(f.t, "git")+"\n"+script+"\nexec $GIT \"$@\"\n")
}

func (f *fixture) gc(args ...string) gc.Report {
	f.t.Helper()
	return harness.JSON[gc.Report](f.cli.Run(append([]string{"gc", "--json"}, args...)...).WantExit(0))
}

func (f *fixture) want(report gc.Report, name string, action gc.Action, reason string) gc.Item {
	f.t.Helper()
	for _, item := range report.Items {
		if string(item.Name) == name {
			if item.Action != action || !strings.Contains(item.Reason, reason) {
				f.t.Fatalf("got %+v, want %s because %q", item, action, reason)
			}
			return item
		}
	}
	f.t.Fatalf("%s is not in %+v", name, report.Items)
	return gc.Item{}
}

// wantKept collects, and requires that the tree is untouched.
func (f *fixture) wantKept(tree, reason string) {
	f.t.Helper()
	const list = "find . | sort"
	before := f.sh(tree, list)
	f.want(f.gc("--yes"), tree, gc.Kept, reason)
	if after := f.sh(tree, list); after != before {
		f.t.Fatalf("the tree held\n%s\nand now holds\n%s", before, after)
	}
}

// rescue collects a tree, runs the printed command, and returns the prefix of the restored refs.
func (f *fixture) rescue(tree string) string {
	f.t.Helper()
	report := f.gc("--yes")
	f.want(report, tree, gc.Rescued, "only there")
	f.wantGone(tree, tree+".owner.json", tree+".rescuing", tree+".removing", f.leaseOf(tree))
	if len(report.Rescues) != 1 {
		f.t.Fatalf("the ledger holds %+v", report.Rescues)
	}
	f.sh(f.repo.Dir, report.Rescues[0].Restore)
	return "refs/rescued/" + report.Rescues[0].ID + "/"
}

func (f *fixture) wantShown(object, want string) {
	f.t.Helper()
	if got := f.repo.Git("cat-file", "-p", object); got != want {
		f.t.Errorf("%s holds %q, want %q", object, got, want)
	}
}

func (f *fixture) wantGone(paths ...string) {
	f.t.Helper()
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil {
			f.t.Errorf("%s is still there", path)
		}
	}
}

func (f *fixture) wantThere(paths ...string) {
	f.t.Helper()
	for _, path := range paths {
		if _, err := os.Lstat(path); err != nil {
			f.t.Error(err)
		}
	}
}
