package mapper

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func sourceOf(path string, size int) *source {
	return &source{File: File{Path: path, Bytes: size}, language: languageOf(path), project: ".", isTest: isTest(path)}
}

func layout(t interface{ Fatalf(string, ...any) }, sources []*source, limits limits) map[string][]string {
	features := map[string][]string{}
	for _, g := range partition(sources, limits) {
		if features[g.id] != nil {
			t.Fatalf("two features have the id %s", g.id)
		}
		for _, s := range g.sources {
			features[g.id] = append(features[g.id], s.Path)
		}
	}
	return features
}

func TestAddingAFileTouchesAtMostOneFeature(t *testing.T) {
	idForm := regexp.MustCompile(`^feat_[a-z0-9-]{1,40}_[0-9a-f]{10}$`)
	word := rapid.SampledFrom([]string{"a", "ab", "abc", "b", "cmd", "Cmd", "n", "test", "z", "0", "19", "é", "日本", ""})
	path := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "src/", "docs/", "docs/a/", "docs/__/", "tests/a/", "日本/"}).Draw(t, "folder") +
			strings.Join(rapid.SliceOfN(word, 1, 3).Draw(t, "words"), "_") +
			rapid.SampledFrom([]string{".go", ".py", ".md", ".json"}).Draw(t, "extension")
	})
	rapid.Check(t, func(t *rapid.T) {
		limits := limits{files: rapid.IntRange(1, 6).Draw(t, "files"), bytes: 3000}
		var sources []*source
		before := map[string][]string{}
		for _, added := range rapid.SliceOfNDistinct(path, 20, 60, rapid.ID).Draw(t, "paths") {
			sources = append(sources, sourceOf(added, rapid.IntRange(0, 2000).Draw(t, "size")))
			after, touched, owned := layout(t, sources, limits), 0, 0
			for id, paths := range before {
				if !slices.Equal(after[id], paths) {
					touched++
				}
			}
			for id, paths := range after {
				if owned += len(paths); !idForm.MatchString(id) {
					t.Fatalf("malformed id %q", id)
				}
			}
			if touched > 1 || owned != len(sources) {
				t.Fatalf("adding %s touched %d features and left %d of %d owned:\n%v\n%v", added, touched, owned, len(sources), before, after)
			}
			before = after
		}
	})
}

// Stored reviews hang on ids, so these may never change.
func TestALargeFolderSplitsAlongFamiliesWithFixedIDs(t *testing.T) {
	var sources []*source
	for name := range strings.FieldsSeq("cmd_add cmd_add_test cmd_list cmd_remove flags main table zone") {
		sources = append(sources, sourceOf("cmd/shop/"+name+".go", 1000))
	}
	got := fmt.Sprint(layout(t, sources, limits{files: 4, bytes: 1 << 20}))
	const want = "map[feat_cmd-shop-cmd_d59a438676:[cmd/shop/cmd_add.go cmd/shop/cmd_add_test.go cmd/shop/cmd_list.go cmd/shop/cmd_remove.go] " +
		"feat_cmd-shop-n_23d44cf094:[cmd/shop/table.go cmd/shop/zone.go] feat_cmd-shop_963c003278:[cmd/shop/flags.go cmd/shop/main.go]]"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestFoldersOfDataShareAFeatureAndPackagesDoNot(t *testing.T) {
	for path, want := range map[string]string{
		"docs/a/b/c.md": "docs", ".github/workflows/ci.yml": ".github", "p/testdata/a/x.go": "p/testdata", "tests/unit/test_a.py": "tests",
		"test/cli/a_test.go": "test/cli", "src/main/java/com/example/A.java": "src/main/java/com/example", "src/config/load.ts": "src/config",
	} {
		if got := folderOf(sourceOf(path, 1)); got != want {
			t.Errorf("%s is under %s, want %s", path, got, want)
		}
	}
}
