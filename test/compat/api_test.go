package compat

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	"github.com/clawrun/clawrun/test/harness"
)

const module = "github.com/clawrun/clawrun"

var update = flag.Bool("update", false, "record the baselines of the selected tests")

var publicPackages = []string{module + "/state", module + "/workflow"}

// loaded holds the public packages and all that they import, by path.
type loaded map[string]*types.Package

func (l loaded) Import(path string) (*types.Package, error) {
	if l[path] == nil {
		return nil, os.ErrNotExist
	}
	return l[path], nil
}

func load(t *testing.T, root string) loaded {
	t.Helper()
	config := &packages.Config{Dir: root, Env: append(os.Environ(), "CGO_ENABLED=0"), Mode: packages.NeedName | packages.NeedTypes}
	roots, err := packages.Load(config, publicPackages...)
	harness.Must(t, err)
	if packages.PrintErrors(roots) > 0 {
		t.Fatal("the packages do not compile")
	}
	all := loaded{}
	for _, root := range roots {
		all[root.PkgPath] = root.Types
		for _, imported := range root.Types.Imports() {
			imported.MarkComplete() // It holds only the types that root refers to, which is all that an outline needs.
			all[imported.Path()] = imported
		}
	}
	return all
}

func compile(t *testing.T, source string, imports types.Importer) *types.Package {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "api.go", source, 0)
	harness.Must(t, err)
	pkg, err := (&types.Config{Importer: imports, IgnoreFuncBodies: true}).Check(file.Name.Name, files, []*ast.File{file}, nil)
	harness.Must(t, err)
	return pkg
}

// breaks lists the changes between two outlines that could stop a program from compiling.
func breaks(t *testing.T, before, after string, imports types.Importer) (messages []string) {
	t.Helper()
	for _, change := range apidiff.Changes(compile(t, before, imports), compile(t, after, imports)).Changes {
		if !change.Compatible {
			messages = append(messages, change.Message)
		}
	}
	return messages
}

func TestTheExportedAPIOnlyGrows(t *testing.T) {
	t.Parallel()
	root := harness.Root(t)
	if release := os.Getenv("CLAWRUN_TEST_SOURCE"); *update && release != "" {
		root = release
	}
	harness.Binary(t) // This also tells go test that a change of the source outdates its cached result.
	all := load(t, root)
	for _, name := range publicPackages {
		baseline, now := filepath.Join("testdata", "api", path.Base(name)+".txt"), outline(all[name])
		if *update {
			harness.WriteFiles(t, ".", harness.Files{baseline: now})
		}
		for _, message := range breaks(t, harness.ReadFile(t, baseline), now, all) {
			t.Errorf("%s: %s", name, message)
		}
	}
}

func TestATypeBehindAnAliasMayMoveButNotShrink(t *testing.T) {
	t.Parallel()
	const internal = "type Report struct{ Title string; Parts []Part }; type Part struct{ Lines int }; func (*Report) Count() int { return 0 }"
	const use = "; func Read() *Report { return nil }"
	const alias = `import "` + module + `/internal/report"; type Report = report.Report` + use
	outlineOf := func(internal, public string) string {
		hidden := types.NewPackage(module+"/internal/report", "report")
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "report.go", "package report; "+internal, 0)
		harness.Must(t, err)
		harness.Must(t, types.NewChecker(nil, files, hidden, nil).Files([]*ast.File{file}))
		return outline(compile(t, "package workflow; "+public, loaded{hidden.Path(): hidden}))
	}
	without := func(part string) string { return strings.Replace(internal, part, "", 1) }
	for _, c := range []struct{ name, internal, public, want string }{
		{"defined in place", "", internal + use, ""},
		{"a field is added", strings.Replace(internal, "Title", "Title, Body", 1), alias, ""},
		{"a field is removed", without("Title string;"), alias, "Title: removed"},
		{"a field is removed further in", without("Lines int"), alias, "Lines: removed"},
		{"defined in place, less a field", "", without("Title string;") + use, "Title: removed"},
		{"defined in place, less a method", "", without("; func (*Report) Count() int { return 0 }") + use, "Count: removed"},
	} {
		got := strings.Join(breaks(t, outlineOf(internal, alias), outlineOf(c.internal, c.public), nil), "\n")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
