package mapper_test

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/state"
)

var shop = files{
	"svc/go.mod": "module example.com/shop\n",
	"svc/cmd/shop/main.go": "package main\n\nimport (\n\t\"os/exec\"\n\n\t\"example.com/shop/cart\"\n\tt \"example.com/shop/tax\"\n)\n\n" +
		"func main() { t.Rate(); t.Round(); cart.Total() }\n",
	"svc/cart/cart.go":      "package cart\n\nfunc Total() {}\n",
	"svc/cart/other.go":     "package cart\n\nfunc Unused() {}\n",
	"svc/cart/cart_test.go": "package cart\n",
	"svc/tax/rates.go":      "package tax\n\nfunc Rate() {}\nfunc Round() {}\n",
	"README.md":             "Shop\n",
}

func TestAGoModuleBelowTheRoot(t *testing.T) {
	result := mapFiles(t, shop, mapper.Options{})
	command, cart := owner(t, result, "svc/cmd/shop/main.go"), owner(t, result, "svc/cart/cart.go")

	wantList(t, "titles", []string{command.Record.Title, cart.Record.Title}, "Go command svc/cmd/shop", "Go package svc/cart")
	wantList(t, "entry points", command.Record.Entrypoints, state.Entrypoint{Path: "svc/cmd/shop/main.go", Symbol: "main", Command: "shop"})
	wantList(t, "boundaries", command.Record.TrustBoundaries, state.BoundaryUserInput, state.BoundaryProcessExec)
	wantList(t, "context, most used first", contextOf(command), "svc/tax/rates.go", "svc/cart/cart.go")
	wantList(t, "files", pathsOf(cart), "svc/cart/cart.go", "svc/cart/cart_test.go", "svc/cart/other.go")
	wantList(t, "tests", cart.Record.Tests, state.TestRef{Path: "svc/cart/cart_test.go", Command: "cd ./svc && go test ./..."})
	wantList(t, "dependents", result.Dependents(cart.Record.ID), command.Record.ID)
	if readme := owner(t, result, "README.md"); cart.Project != "svc" || command.Risk <= cart.Risk || cart.Risk <= readme.Risk {
		t.Errorf("project %q, risks %d %d %d", cart.Project, command.Risk, cart.Risk, readme.Risk)
	}
	if again := mapFiles(t, shop, mapper.Options{}); !reflect.DeepEqual(result, again) {
		t.Error("the same files in another folder gave another map")
	}
	limited := mapFiles(t, shop, mapper.Options{MaxContextFiles: 1})
	wantList(t, "limited context", contextOf(owner(t, limited, "svc/cmd/shop/main.go")), "svc/tax/rates.go")
}

func TestImportsBecomeContext(t *testing.T) {
	for _, c := range []struct {
		from, code string
		others     files
		want       []string
	}{
		{"a/a.ts", "import {\n  x,\n} from '../b/b.js'\nconst c = require('../c')\n", files{"b/b.ts": "", "c/index.js": ""}, []string{"b/b.ts", "c/index.js"}},
		{"src/a/a.tsx", "import x from '@/lib/x'\nimport 'react'\n", files{"src/lib/x.ts": ""}, []string{"src/lib/x.ts"}},
		{"app/a.ts", "import x from '@acme/ui'\n", files{"ui/package.json": `{"name":"@acme/ui"}`, "ui/src/index.ts": ""}, []string{"ui/src/index.ts"}},
		{
			"p/a/a.py", "import json\r\nfrom ..b import (\r\n    c,\r\n)\r\nfrom p.d import Thing\r\n",
			files{"p/__init__.py": "", "p/json.py": "", "p/b/c.py": "", "p/d.py": ""},
			[]string{"p/b/c.py", "p/d.py"},
		},
		{"src/a/mod.rs", "use crate::{\n    b::Thing,\n    c,\n};\nuse std::fs;\n", files{"src/lib.rs": "", "src/b.rs": "", "src/c/mod.rs": ""}, []string{"src/b.rs", "src/c/mod.rs"}},
		{"app/main.rs", "use my_lib::Thing;\n", files{"l/Cargo.toml": "[package]\nname = \"my-lib\"\n", "l/src/lib.rs": ""}, []string{"l/src/lib.rs"}},
		{"java/com/a/A.java", "import static com.b.B.run;\nimport java.util.List;\n", files{"java/com/b/B.java": "", "java/com/b/List.java": ""}, []string{"java/com/b/B.java"}},
		{"src/a.c", "#include <time.h>\n#include \"lib/b.h\"\n", files{"include/lib/b.h": "", "include/lib/b.c": "", "x/time.h": ""}, []string{"include/lib/b.h"}},
		{"bin/a.rb", "require 'shop/cart'\n", files{"lib/shop/cart.rb": ""}, []string{"lib/shop/cart.rb"}},
		{"web/a.php", "<?php\nuse Acme\\Models\\User;\n", files{"src/Models/User.php": ""}, []string{"src/Models/User.php"}},
		{"web/a.ex", "  alias MyApp.Accounts\n", files{"lib/my_app/accounts.ex": ""}, []string{"lib/my_app/accounts.ex"}},
	} {
		content := maps.Clone(c.others)
		content[c.from] = c.code
		wantList(t, "context of "+c.from, contextOf(owner(t, mapFiles(t, content, mapper.Options{}), c.from)), c.want...)
	}
}

func TestKindsAndEntryPoints(t *testing.T) {
	cases := []struct {
		path, code string
		kind       state.FeatureKind
		entry      string
	}{
		{"a/a.go", "\t// mux.Handle(\"/old\", h)\n\tmux.HandleFunc(\"/pay\", h)\n", state.KindRoute, "/pay"},
		{"b/b.ts", "axios.get('/client')\napp.post('/orders', h)\n", state.KindRoute, "/orders"},
		{"c/c.py", "\"\"\"\n@app.route('/example')\n\"\"\"\n@app.route('/real')\n", state.KindRoute, "/real"},
		{"d/D.java", "  @GetMapping(\"/users\")\n", state.KindRoute, "/users"},
		{"app/api/cart/route.ts", "export function GET() {}\n", state.KindRoute, "/api/cart"},
		{"e/e.go", "\tUse:   \"backup [flags]\",\n", state.KindCLICommand, "backup"},
		{"f/deploy", "#!/usr/bin/env python3\n", state.KindCLICommand, "deploy"},
		{"g/g.py", "@shared_task\ndef send(): pass\n", state.KindJob, "shared_task"},
		{".github/workflows/ci.yml", "on: push\n", state.KindRelease, ""},
		{"image/Dockerfile", "FROM scratch\n", state.KindInfra, ""},
		{"tests/test_a.py", "app.get('/a')\n", state.KindTestSuite, ""},
		{"pyproject.toml", "", state.KindConfig, ""},
	}
	content := files{}
	for _, c := range cases {
		content[c.path] = c.code
	}
	result := mapFiles(t, content, mapper.Options{})
	for _, c := range cases {
		record, entries := owner(t, result, c.path).Record, ""
		for _, e := range record.Entrypoints {
			entries += string(slices.Max([]state.OptionalString{e.Route, e.Command}))
			if e.Route+e.Command == "" {
				entries += string(e.Symbol)
			}
		}
		if record.Kind != c.kind || entries != c.entry {
			t.Errorf("%s is %s with entries %q, want %s with %q", c.path, record.Kind, entries, c.kind, c.entry)
		}
	}
}

func TestAManifestIsNobodysContext(t *testing.T) {
	result := mapFiles(t, files{"pyproject.toml": "# a comment\n", "a/a.py": "import b\n", "b/__init__.py": ""}, mapper.Options{})
	manifest := owner(t, result, "pyproject.toml")
	wantList(t, "files", pathsOf(manifest), "pyproject.toml")
	wantList(t, "dependents", result.Dependents(manifest.Record.ID))
}
