package mapper_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/test/harness"
)

func body(name string) string { return strings.Repeat("var "+name+" = \""+name+"\"\n", 30) }

func TestAChangeCannotHideItsOwnLines(t *testing.T) {
	r := harness.NewRepo(t, files{
		"header.go": body("header"), "nul.go": body("nul"), "padded.conf": body("padded"), "attr/a.go": body("attr"),
		"moved.go": body("moved"), "tolock.go": body("tolock"), "toexcluded.go": body("toexcluded"), "build/tool.sh": body("tool"),
		"vendor/old/old.go": body("old"), "vendor/old/out.go": body("out"), "api.go": generatedHeader + body("api"),
		"logo.png": noise, "icon.png": noise + "2", "go.sum": "a\n",
	})
	base := r.Head()
	r.Write(files{"vendor/new/new.go": body("fresh"), "private/keep": ""})
	r.Git("mv", "moved.go", "vendor/moved.go")
	r.Git("mv", "tolock.go", "yarn.lock")
	r.Git("mv", "toexcluded.go", "private/a.go")
	r.Git("mv", "vendor/old/out.go", "out.go")
	r.Commit("Change", files{
		"header.go": generatedHeader + body("header"), "nul.go": "\x00" + body("nul"), "padded.conf": noise + body("padded"),
		".gitattributes": "attr/* linguist-generated\n*.go -diff\n", "attr/a.go": body("attr") + "x\n",
		"out.go": generatedHeader + body("out"), "new.min.js": "run()\n", "script.png": "run()\n", "icon.png": "run()\n",
		"padded.sh": noise, "hook": "echo something\n" + noise, "huge.pb.go": generatedHeader + strings.Repeat("a\n", repo.DefaultMaxFileBytes),
		"build/tool.sh": body("tool") + "x\n", "dist/new.js": "run()\n",
		"vendor/old/old.go": body("old") + "x\n", "api.go": generatedHeader + body("api") + "x\n",
		"logo.png": noise + "1", "photo.jpg": noise + "3", "paper.pdf": "%PDF-1.7\n", "go.sum": "b\n", "Cargo.lock": "new\n",
	})
	wantFates(t, mapSince(t, r, base, mapper.Options{Exclude: append([]string{"private/**"}, defaultExclude...)}), map[string]string{
		"header.go": "owned", "nul.go": "owned", "attr/a.go": "owned", "vendor/new/new.go": "owned", "vendor/moved.go": "owned",
		"yarn.lock": "owned", "out.go": "owned", "new.min.js": "owned", "script.png": "owned", "icon.png": "owned",
		"build/tool.sh": "owned", "dist/new.js": "owned",
		"padded.conf": "gap", "padded.sh": "gap", "hook": "gap", "huge.pb.go": "gap", "private/a.go": "gap",
		"vendor/old/old.go": "vendored", "api.go": "generated", "logo.png": "binary", "photo.jpg": "binary", "paper.pdf": "binary",
		"go.sum": "lockfile", "Cargo.lock": "lockfile", "private/keep": "excluded",
	})
}

func TestANewlyVendoredLibraryIsNamedAndNotPaidFor(t *testing.T) {
	r := harness.NewRepo(t, files{"main.go": "package main\n"})
	base, added := r.Head(), files{"vendor/small.go": "package small\n"}
	for i := range 8 {
		added[fmt.Sprintf("vendor/lib/%d.go", i)] = strings.Repeat("var a = 1\n", 20_000)
	}
	r.Commit("Vendor", added)
	wantFates(t, mapSince(t, r, base, mapper.Options{}), map[string]string{
		"vendor/small.go": "owned", "vendor/lib/1.go": "owned", "vendor/lib/2.go": "gap", "vendor/lib/7.go": "gap",
	})
}

func TestDeletedFilesHaveAnOwner(t *testing.T) {
	r := harness.NewRepo(t, files{
		"a/keep.ts": "import '../b/only'\n", "a/gone.ts": body("gone"), "b/only.ts": body("only"), "linked.ts": body("linked"),
		"logo.png": noise, "go.sum": "a\n", "api.go": generatedHeader,
	})
	base := r.Head()
	before := mapSince(t, r, base, mapper.Options{})
	r.Git("rm", "--quiet", "a/gone.ts", "b/only.ts", "logo.png", "go.sum", "api.go", "linked.ts")
	harness.Must(t, os.Symlink("a/keep.ts", r.Path("linked.ts")))
	r.Commit("Delete", nil)
	result := mapSince(t, r, base, mapper.Options{})

	wantFates(t, result, map[string]string{"logo.png": "binary", "go.sum": "lockfile", "api.go": "generated", "linked.ts": "owned"})
	wantList(t, "deleted beside a file that stays", owner(t, result, "a/keep.ts").Deleted, "a/gone.ts")
	emptied := owner(t, result, "b/only.ts")
	if emptied.Record.ID != owner(t, before, "b/only.ts").Record.ID || len(emptied.Files)+len(emptied.Record.OwnedFiles) > 0 {
		t.Errorf("the emptied folder's feature is %+v", emptied)
	}
	wantList(t, "who still imports it", result.Dependents(emptied.Record.ID), owner(t, result, "a/keep.ts").Record.ID)
}

func TestARemovalTooLargeToShowIsAGap(t *testing.T) {
	r := harness.NewRepo(t, files{"a.sql": strings.Repeat(strings.Repeat("a", 999)+"\n", repo.DefaultMaxFileBytes/900)})
	base := r.Head()
	r.Commit("Shrink", files{"a.sql": "b\n"})
	wantFates(t, mapSince(t, r, base, mapper.Options{}), map[string]string{"a.sql": "gap"})
}

func TestUntrackedBuildOutputIsNoPartOfADirtyChange(t *testing.T) {
	r := harness.NewRepo(t, files{".gitignore": "gen/\n"})
	r.Write(files{"dist/out.js": "1\n", "src/new.ts": "1\n", "src/gen/x.ts": "1\n"})
	checkout := open(t, r.Dir)
	diff, err := checkout.Diff(t.Context(), repo.DiffOptions{IncludeDirty: true})
	harness.Must(t, err)
	result := run(t, snapshot(t, checkout, repo.SnapshotOptions{}), mapper.Options{Exclude: defaultExclude, Checkout: checkout, Diff: diff})
	wantFates(t, result, map[string]string{"dist/out.js": "excluded", "src/new.ts": "owned", "src/gen/x.ts": ""})
}
