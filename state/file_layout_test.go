package state

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestReadingCreatesNothing(t *testing.T) {
	for _, inCheckout := range []bool{true, false} {
		parent, ctx := t.TempDir(), t.Context()
		options := Options{Dir: filepath.Join(parent, "a", "state")}
		if inCheckout {
			options.Within = parent
		}
		emptyStoreReadsAsEmpty(t, site{open: func(t testing.TB, _ Options) *Store { return openStore(t, options) }})
		got(openStore(t, options).CleanLocks(ctx, CleanOptions{}))(t)
		equalList(t, "files", glob(t, parent, "*"))
	}
}

func modeOf(t *testing.T, dir, name string) fs.FileMode {
	t.Helper()
	return got(os.Stat(filepath.Join(dir, name)))(t).Mode().Perm()
}

func TestNewStateIsPrivateAndHiddenFromGit(t *testing.T) {
	checkout := t.TempDir()
	alias := filepath.Join(t.TempDir(), "alias")
	must(t, os.Symlink(checkout, alias))
	dir := filepath.Join(checkout, "var", "state")
	addFeatures(t, openStore(t, Options{Dir: dir, Within: alias}), "f")
	equalList(t, "modes", []fs.FileMode{modeOf(t, dir, "."), modeOf(t, dir, "features"), modeOf(t, dir, "features/f.json")}, 0o700, 0o700, 0o600)
	equal(t, ".gitignore", readFile(t, dir, ".gitignore"), "*\n")

	outside, itself := t.TempDir(), t.TempDir()
	addFeatures(t, openStore(t, Options{Dir: outside, Within: checkout}), "f")
	addFeatures(t, openStore(t, Options{Dir: itself, Within: itself}), "f")
	equalList(t, "other .gitignore files", append(glob(t, outside, ".gitignore"), glob(t, itself, ".gitignore")...))
}

func TestNewFilesFollowTheDirectory(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o770))
	if os.Geteuid() == 0 {
		must(t, os.Chown(dir, 1234, 5678))
	}
	store := openStore(t, Options{Dir: dir})
	addFeatures(t, store, "f")
	must(t, got(store.ClaimFeature(t.Context(), "f", "run"))(t).Update(t.Context(), reviewed("x")))
	owner := inodeOf(got(os.Stat(dir))(t))
	must(t, filepath.Walk(dir, func(name string, info fs.FileInfo, err error) error {
		must(t, err)
		want := fs.FileMode(0o660)
		if info.IsDir() {
			want = 0o770
		}
		equal(t, "mode of "+name, info.Mode().Perm(), want)
		equalList(t, "owner of "+name, []int{inodeOf(info).uid, inodeOf(info).gid}, owner.uid, owner.gid)
		return nil
	}))
}

// A checkout can bring anything under any of our names. None may be followed, block, or stop a review.
func TestStateFromACheckoutCannotRedirectOrBlock(t *testing.T) {
	obstacles := map[string]func(at, outside string) error{
		"link to a folder outside": func(at, outside string) error { return os.Symlink(outside, at) },
		"link to a file outside":   func(at, outside string) error { return os.Symlink(filepath.Join(outside, "secret"), at) },
		"dangling link":            func(at, outside string) error { return os.Symlink(filepath.Join(outside, "new"), at) },
		"link inside":              func(at, _ string) error { return os.Symlink(".", at) },
		"FIFO":                     func(at, _ string) error { return syscall.Mkfifo(at, 0o600) },
		"file":                     func(at, _ string) error { return os.WriteFile(at, []byte("x"), 0o600) },
		"folder":                   func(at, _ string) error { return os.MkdirAll(filepath.Join(at, "inner"), 0o700) },
	}
	for _, name := range []string{
		"features", "findings", "locks", "leases", "guards", "answers", "aside", "features/f.json", "findings/x.json",
		"locks/f.json", "leases/r.run", "answers/a", "guards/f.feature", "guards/clock", "project.json",
	} {
		for obstacle, place := range obstacles {
			t.Run(name+" is a "+obstacle, func(t *testing.T) {
				checkout, outside, ctx := t.TempDir(), t.TempDir(), t.Context()
				dir := filepath.Join(checkout, ".clawpatch")
				writeFile(t, outside, "secret", "secret")
				writeFile(t, dir, "runs/r.json", "damaged, so that the folder aside is needed")
				must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
				must(t, place(filepath.Join(dir, name), outside))
				store := withHook(openStore(t, Options{Dir: dir, Within: checkout, Untrusted: func(n string) bool {
					return n == name && obstacle == "file"
				}}), skipSyncs)

				equal(t, "features", len(got(store.Features().All(ctx))(t)), 0)
				wantError(t, errorOf(store.Shelf(Answers).Get(ctx, "a")), ErrNotFound)
				got(store.UpdateProject(ctx, func(p *Project) error { p.ID = "prj"; return nil }))(t)
				addFeatures(t, store, "f")
				got(store.StartRun(ctx, Run{ID: "r"}))(t)
				must(t, store.Shelf(Answers).Put(ctx, "a", []byte("answer")))
				must(t, got(store.ClaimFeature(ctx, "f", "r"))(t).Commit(ctx, reviewed("x")))
				equal(t, "status", featureOf(t, store, "f").Status, FeatureReviewed)
				equal(t, "files outside", len(glob(t, outside, "*")), 1)
				equal(t, "the file outside", readFile(t, outside, "secret"), "secret")
			})
		}
	}
}

func TestALinkedStateDirectoryInACheckoutIsRefused(t *testing.T) {
	for _, target := range []string{t.TempDir(), "."} {
		checkout := t.TempDir()
		dir := filepath.Join(checkout, ".clawpatch")
		must(t, os.Symlink(target, dir))
		err := errorOf(Open(t.Context(), Options{Dir: dir, Within: checkout}))
		equal(t, "refused", err != nil && strings.Contains(err.Error(), "symbolic link"), true)
	}
}

func TestTheOperatorsLinksAreFollowed(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	must(t, os.Symlink(elsewhere, filepath.Join(dir, "features")))
	must(t, os.Symlink(writeFile(t, t.TempDir(), "mounted", "{}"), filepath.Join(dir, "config.json")))
	store := openStore(t, Options{Dir: dir})
	addFeatures(t, store, "f")
	equal(t, "files behind the link", len(glob(t, elsewhere, "f.json")), 1)
	equal(t, "config", string(got(store.Shelf(Settings).Get(t.Context(), "config.json"))(t)), "{}")
}

func TestDamagedRecordsAreKeptAside(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "features/cut.json", `{"precious`)
	must(t, os.Truncate(writeFile(t, dir, "features/huge.json", ""), 1<<32))
	store := openStore(t, Options{Dir: dir})
	problem := wantErrorAs[*UnreadableError](t, errorOf(store.Features().Get(t.Context(), "huge")))
	equal(t, "names the limit", strings.Contains(problem.Error(), "over the limit"), true)
	addFeatures(t, store, "cut", "huge")
	aside := glob(t, dir, "aside/*")
	equal(t, "files aside", len(aside), 2)
	equal(t, "the copy", readFile(t, "", aside[0]), `{"precious`)
	equal(t, "size", got(os.Stat(aside[1]))(t).Size(), 1<<32)
}

func TestOversizedWritesAreRefused(t *testing.T) {
	shelf := openStore(t, Options{Dir: t.TempDir()}).Shelf(Settings)
	err := shelf.Put(t.Context(), "config.json", make([]byte, maxRecordBytes+1))
	equal(t, "refused", err != nil && strings.Contains(err.Error(), "over the limit"), true)
	wantError(t, errorOf(shelf.Get(t.Context(), "config.json")), ErrNotFound)
}

func TestStoresShareAnAnswerDirectory(t *testing.T) {
	cache := t.TempDir()
	first, second := openStore(t, Options{Dir: t.TempDir(), AnswerDir: cache}), openStore(t, Options{Dir: t.TempDir(), AnswerDir: cache})
	must(t, first.Shelf(Answers).Put(t.Context(), "q", []byte("a")))
	equal(t, "answer", string(got(second.Shelf(Answers).Get(t.Context(), "q"))(t)), "a")
	equal(t, "path", second.Shelf(Answers).Path("q"), filepath.Join(cache, "answers", "q"))
}

func TestOnlyAHeldLockIsContention(t *testing.T) {
	for verb, errno := range map[string]syscall.Errno{"create": syscall.EROFS, "link": syscall.EACCES, "lock": syscall.ENOLCK} {
		dir, ctx := t.TempDir(), t.Context()
		addFeatures(t, openStore(t, Options{Dir: dir}), "f")
		store := withHook(openStore(t, Options{Dir: dir}), func(op *operation, do func() error) error {
			if op.verb == verb {
				return &fs.PathError{Op: verb, Path: op.name, Err: errno}
			}
			return do()
		})
		wantError(t, errorOf(store.ClaimFeature(ctx, "f", "run")), errno)
		equal(t, "status", featureOf(t, store, "f").Status, FeaturePending)
		health := got(store.Inspect(ctx))(t)
		equalList(t, "cannot write, cannot lock", []bool{health.Writable != nil, health.Locking != nil}, verb == "create", verb == "lock")
	}
}
