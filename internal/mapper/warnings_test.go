package mapper_test

import (
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/test/harness"
)

func TestPatternsAreObeyedOrNamed(t *testing.T) {
	content := files{"go.mod": "module m\n", "a/a.go": "package a\n", "a/p0/b.go": "package p0\n", "build/c.sh": "c\n", "a/logo.png": noise}
	paths := []string{"go.mod", "a/a.go", "a/p0/b.go", "build/c.sh", "a/logo.png"}
	for _, c := range []struct{ include, exclude, fates, named string }{
		{"", "a/** !a/p0/**", "owned excluded owned owned excluded", ""},
		{"", "a !./a/p0/ **/b.go", "owned excluded excluded owned excluded", ""},
		{"", "build/** !build/*.sh", "owned owned owned owned binary", ""},
		{"a/** !a/p0", "", "excluded owned excluded excluded binary", ""},
		{"!a", "", "owned excluded excluded owned excluded", ""},
		{"*.go", "build/**", "gap gap gap excluded excluded", `"*.go"`},
		{"*.go go.mod", "a/p0", "owned gap excluded excluded excluded", `"*.go"`},
		{"**/*.go **/*.py", "", "excluded owned owned excluded excluded", `"**/*.py"`},
		{"", "**", "gap gap gap gap excluded", ""},
		{"", "*.sh dist/** !p0", "owned owned owned owned binary", `"*.sh", "!p0" in`},
	} {
		result := mapFiles(t, content, mapper.Options{Include: strings.Fields(c.include), Exclude: strings.Fields(c.exclude)})
		var fates []string
		for _, path := range paths {
			fates = append(fates, fate(result, path))
		}
		warnings := strings.Join(result.Warnings, "\n")
		if got := strings.Join(fates, " "); got != c.fates || !strings.Contains(warnings, c.named) || (warnings == "") != (c.named == "") {
			t.Errorf("include %q, exclude %q: got %s, and the warnings %q", c.include, c.exclude, got, warnings)
		}
	}
}

func TestTrackedSourceUnderADefaultExcludeIsNamed(t *testing.T) {
	r := harness.NewRepo(t, files{"a.go": "1\n", "build/tool.go": "1\n", "dist/a.min.js": "1\n", "node_modules/a/a.js": "1\n"})
	r.Write(files{"build/untracked.js": "1\n"})
	snap := snapshot(t, open(t, r.Dir), repo.SnapshotOptions{})
	if got := run(t, snap, mapper.Options{Exclude: defaultExclude}).Warnings; len(got) != 1 || !strings.Contains(got[0], `review: "build/tool.go";`) {
		t.Errorf("got %q", got)
	}
	wantList(t, "once it is confirmed", run(t, snap, mapper.Options{Exclude: append([]string{"build"}, defaultExclude...)}).Warnings)
}

func TestALegacyEncodingIsNamedWhereItIsReviewed(t *testing.T) {
	r := harness.NewRepo(t, files{"old.c": "// \xd6\xd0\n", "wide.c": "\xff\xfea\x00", "fine.c": "// 中\n", ".env": "A=\xe9\n"})
	base := r.Head()
	r.Commit("More", files{"new.c": "// \xd6\xd0\n"})
	for want, result := range map[string]*mapper.Result{
		`of "new.c", "old.c" is not UTF-8`: run(t, snapshot(t, open(t, r.Dir), repo.SnapshotOptions{}), mapper.Options{}),
		`of "new.c" is not UTF-8`:          mapSince(t, r, base, mapper.Options{}),
	} {
		if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], want) {
			t.Errorf("got %q, want %s", result.Warnings, want)
		}
	}
}

func TestAnAccentMatchesInEitherSpelling(t *testing.T) {
	const composed, decomposed = "caf\u00e9", "cafe\u0301"
	for glob, file := range map[string]string{composed + "/**": decomposed + "/a.go", decomposed: composed + "/a.go"} {
		wantFates(t, mapFiles(t, files{file: "1\n", "b.go": "1\n"}, mapper.Options{Exclude: []string{glob}}), map[string]string{file: "excluded"})
	}
}
