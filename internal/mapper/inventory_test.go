package mapper_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

func TestEachFileIsOwnedOrHasItsReason(t *testing.T) {
	content, want := files{}, map[string]string{}
	for _, row := range [][3]string{
		{"install.sh", "#!/bin/sh\n", "owned"},
		{"Dockerfile", "FROM scratch\n", "owned"},
		{".github/workflows/ci.yml", "on: push\n", "owned"},
		{"db/001.sql", "select 1;\n", "owned"},
		{"odd/thing.xyzzy", "an unknown language\n", "owned"},
		{"empty.go", "", "owned"},
		{"nul.go", "package a // \x00\n", "owned"},
		{"latin1.c", "/* \xe9\xe8\xe0\xe9\xe8 */\n", "owned"},
		{"utf16.ps1", "\xff\xfea\x00\n\x00b\x00\n\x00", "owned"},
		{"gen/writer.go", "package gen\n\nconst header = `\n" + generatedHeader + "`\n", "owned"},
		{"app/models/vendor/invoice.rb", "class Invoice; end\n", "owned"},
		{"third_party/ours/a.c", "int a;\n", "owned"},
		{".gitattributes", "/api/*.ts linguist-generated=true\nthird_party/ours/** -linguist-vendored\n", "owned"},
		{"api/client.ts", "export {}\n", "generated"},
		{"gen/out.go", "// Copyright\n\n" + generatedHeader + "package gen\n", "generated"},
		{"web/app.js", strings.Repeat("a=1;", 2000), "generated"},
		{"vendor/x/x.go", "package x\n", "vendored"},
		{"web/node_modules/x/index.js", "1\n", "vendored"},
		{"go.sum", "x\n", "lockfile"},
		{"logo.png", noise, "binary"},
		{"tool", noise, "binary"},
		{"huge.bin", noise + strings.Repeat("\x00", repo.DefaultMaxFileBytes), "binary"},
		{"huge.sql", strings.Repeat("select 1;\n", repo.DefaultMaxFileBytes/10+1), "gap"},
		{"build/out.js", "1\n", "excluded"},
		{"old/a.py", "1\n", "excluded"},
	} {
		content[row[0]], want[row[0]] = row[1], row[2]
	}
	wantFates(t, mapFiles(t, content, mapper.Options{Exclude: append([]string{" ./old/ "}, defaultExclude...)}), want)
}

func TestFilesAreMeasuredAsTheReviewerSeesThem(t *testing.T) {
	for _, content := range []string{"", "a", "a\n", "a\r\nb", "\n\n", "\xef\xbb\xbf", "\xff\xfea\x00\n\x00b\x00\n\x00"} {
		got := owner(t, mapFiles(t, files{"a.txt": content}, mapper.Options{}), "a.txt").Files
		wantList(t, "files", got, mapper.File{
			Path: "a.txt", Digest: text.Digest([]byte(content)), Lines: len(text.Lines([]byte(content))), Bytes: len(content),
		})
	}
}

func TestLinksAndPipesAreListedAndNotRead(t *testing.T) {
	dir := harness.TempDir(t)
	harness.Must(t, os.Symlink("elsewhere.go", dir+"/link.go"))
	harness.Must(t, syscall.Mkfifo(dir+"/pipe.go", 0o600))
	result := run(t, snapshot(t, open(t, dir), repo.SnapshotOptions{}), mapper.Options{})
	wantFates(t, result, map[string]string{"link.go": "symlink", "pipe.go": "special-file"})
}

func TestAFileThatCannotBeReadIsAGap(t *testing.T) {
	r := harness.NewRepo(t, files{"a.go": "package a\n"})
	snap := snapshot(t, open(t, r.Dir), repo.SnapshotOptions{})
	harness.Must(t, os.Remove(r.Path("a.go")))
	wantFates(t, run(t, snap, mapper.Options{}), map[string]string{"a.go": "gap"})
}

func TestIncludeAndExcludeAreGlobs(t *testing.T) {
	content := files{"src/a.ts": "1\n", "src/deep/b.ts": "1\n", "src/c.spec.ts": "1\n", "src/d.md": "1\n", "e.ts": "1\n"}
	result := mapFiles(t, content, mapper.Options{Include: []string{"src/**/*.{ts,js}"}, Exclude: []string{"**/*.spec.ts"}})
	wantFates(t, result, map[string]string{
		"src/a.ts": "owned", "src/deep/b.ts": "owned", "src/c.spec.ts": "excluded", "src/d.md": "excluded", "e.ts": "excluded",
	})
	snap := snapshot(t, open(t, t.TempDir()), repo.SnapshotOptions{})
	if _, err := mapper.Map(t.Context(), snap, mapper.Options{Exclude: []string{"src/[a"}}); !errors.Is(err, doublestar.ErrBadPattern) {
		t.Errorf("a broken glob gave %v", err)
	}
}

func TestACancelledMapIsAnErrorAndNoPartialResult(t *testing.T) {
	snap := snapshot(t, open(t, harness.NewRepo(t, harness.Packages(2)).Dir), repo.SnapshotOptions{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := mapper.Map(ctx, snap, mapper.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestLikelySecret(t *testing.T) {
	for path, want := range map[string]bool{
		".env": true, "app/.env.production": true, "prod.env": true, "tls/server.KEY": true, "id_rsa": true, ".npmrc": true,
		".env.example": false, ".env.js": false, "credentials.go": false, "id_rsa.pub": false, "environment.ts": false,
	} {
		if got := mapper.LikelySecret(path); got != want {
			t.Errorf("LikelySecret(%q) = %v", path, got)
		}
	}
}

func TestASecretFileIsMarkedAndNeverContext(t *testing.T) {
	result := mapFiles(t, files{".env": "A=1\n", "lib.sh": "a=1\n", "bin/run.sh": "source ../.env\nsource ../lib.sh\n"}, mapper.Options{})
	if file := owner(t, result, ".env").Files[0]; file.Path != ".env" || !file.Secret {
		t.Errorf("got %+v", file)
	}
	wantList(t, "context", contextOf(owner(t, result, "bin/run.sh")), "lib.sh")
}

func TestKeptFeaturesKeepTheFilesThatStillExist(t *testing.T) {
	refs := func(paths ...string) (list []state.FileRef) {
		for _, path := range paths {
			list = append(list, state.FileRef{Path: path})
		}
		return list
	}
	keep := []state.Feature{
		{ID: "feat_b", OwnedFiles: refs("a/shared.go", "./b/b.go", "go.sum")},
		{ID: "feat_a", Title: "Mine", OwnedFiles: refs("a/shared.go", "a/gone.go"), ContextFiles: refs(".env", "../outside", "b/b.go")},
		{ID: "feat_c", OwnedFiles: refs("gone.go")},
	}
	content := files{"a/shared.go": "1\n", "a/new.go": "1\n", "b/b.go": "1\n", ".env": "A=1\n", "go.sum": "1\n"}
	result := mapFiles(t, content, mapper.Options{Keep: keep})

	first := owner(t, result, "a/shared.go")
	if !first.Kept || first.Record.ID != "feat_a" || first.Record.Title != "Mine" {
		t.Errorf("the shared file went to %+v", first)
	}
	wantList(t, "owned", first.Record.OwnedFiles, refs("a/shared.go")...)
	wantList(t, "context", contextOf(first), "b/b.go")
	wantList(t, "the second's files", pathsOf(owner(t, result, "b/b.go")), "b/b.go")
	wantList(t, "dependents", result.Dependents("feat_b"), "feat_a")
	if made := owner(t, result, "a/new.go"); made.Kept || made.Record.Source != mapper.Source || len(result.Features) != 4 {
		t.Errorf("the new file went to %+v, of %d features", made, len(result.Features))
	}
	wantList(t, "the caller's record", keep[1].OwnedFiles, refs("a/shared.go", "a/gone.go")...)
}
