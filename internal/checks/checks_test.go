package checks

import (
	"os"
	"strings"
	"testing"
)

const conflict = conflictStart + "HEAD\na\n=======\nb\n" + conflictEnd + "topic\n"

func TestConflicts(t *testing.T) {
	const title = " Unresolved merge conflict "
	for _, test := range []struct{ path, content, want string }{
		{"a.go", "package a\n" + conflict + conflict, "high" + title + "2-6; high" + title + "7-11"},
		{"a_test.go", "package a\n" + conflict, "high" + title + "2-6"},
		{"a.py", "\ufeff" + strings.ReplaceAll(conflict, "\n", "\r\n"), "high" + title + "1-5"},
		{"a.py", "x\n" + conflictEnd + "topic", "high" + title + "2-2"},
		{"a.py", conflictStart + "HEAD\nx", "high" + title + "1-1"},
		{"README.md", "```\nx\n```\n" + conflict, "high" + title + "4-8"},
		{"README.md", "```\n" + conflict + "```\n", "low" + title + "2-6"},
		{"a_test.go", "package a\nvar s = `\n" + conflict + "`", "low" + title + "3-7"},
		{"README.md", "Heading\n=======\n" + conflictEnd + "quoted", ""},
		{"a.py", "marker = '" + conflictStart + "'", ""},
		{"merge/testdata/a.txt", conflict, ""},
		{"a.bin", "\x00\n" + conflict, ""},
	} {
		wantSummary(t, test.path, test.content, test.want)
	}
}

func TestFilesThatDoNotParse(t *testing.T) {
	for _, test := range []struct{ path, content, want string }{
		{"a.go", "package a\n//line other.y:90\nfunc f( {\n}\n", "Go 3-3"},
		{"a_test.go", "package a\nfunc f() {\n\n", "Go 2-2"},
		{"a.json", "{\n\"a\": 1\n\"b\": \"echo $HOME\"\n}", "JSON 3-3"},
		{"a.json", "{\n\"url\": \"http://x\",\n}", "JSON 3-3"},
		{"a.JSON", "{\"a\": [1,\n", "JSON 1-1"},
		{"package.json", "{\n// why\n}", "JSON 2-2"},
		{"tsconfig.json", "{\n// why\n\"a\": 1 \"b\": 2}", "JSON 3-3"},
		{"a.yaml", "a: 1\n---\nb: 1\nc: d: e\n", "YAML 4-4"},
		{"ci.yml", "a: ${{ github.ref }}\nb: c: d\n", "YAML 2-2"},
		{"a.yml", "a:\n  b:\n    c: 1\n    d: 2\n   e: 3\n  f: 4\n", "YAML 5-5"},
		{"a.yml", "a: 1\nb: *missing\n", "YAML 2-2"},
		{"a.toml", "a = 1\nb = \n", "TOML 2-2"},
		{"a.toml", "a = 1\na = 2\n", "TOML 2-2"},
		{"pom.xml", "<a>\n<b>\n</a>", "XML 3-3"},
		{"a.xml", "\xff\xfe<\x00a\x00>\x00\n\x00<\x00/\x00b\x00>\x00", "XML 2-2"},
	} {
		severity := "medium"
		if strings.HasPrefix(test.want, "Go") {
			severity = "high"
		}
		wantSummary(t, test.path, test.content, severity+" File does not parse as "+test.want)
	}
}

func TestDialectsTemplatesAndFixturesParse(t *testing.T) {
	for path, content := range map[string]string{
		"bom.json": "\ufeff{}", "empty.json": "\n", "events.json": "{\"a\":1}\n{\"a\":2}\n", "tsconfig.base.json": `{"a": [1,],}`,
		".vscode/tasks.json": `{"a": 1,}`, "own.json": "{\n // why\n \"a\": 1,\n} // end", "task.json": `{"port": ${PORT}}`,
		"mustache.json": `{"n": {{ count }}}`, "chart/templates/a.yaml": "{{- if .Values.x }}\na: 1\n{{- end }}\n",
		"stack.yaml": "a: !Ref b\nc: &x [1]\nd: *x\n", "new.yaml": "%YAML 1.2\n---\na: 1\n", "cookie.toml": "a = {{ cookiecutter.a }}",
		"latin.xml": "<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?><a>\xe9</a>", "dtd.xml": `<!DOCTYPE a SYSTEM "a.dtd"><a>&own;</a>`,
		"gen.go": "//go:build ignore\n\npackage $name", "template.go": "package {{.Name}}", "new.go": "package a\nfunc (T) F[P any]() {}",
		"testdata/a.go": "func", "src/__fixtures__/a.json": "{", "tests/invalid.yaml": "a: b: c", "notes.txt": "{",
	} {
		wantSummary(t, path, content, "")
	}
}

func TestParseErrorsDoNotRepeatValues(t *testing.T) {
	for path, content := range map[string]string{
		"a.go": "package a\nvar p = x \"hunter2\"", "a.jsonc": `{"p": hunter2}`, "a.yaml": "p: *hunter2",
	} {
		findings := File(path, []byte(content))
		if len(findings) != 1 || strings.Contains(findings[0].Reasoning, "hunter2") {
			t.Errorf("%s: %+v", path, findings)
		}
	}
}

func TestDeepNestingDoesNotOverflowTheStack(t *testing.T) {
	for path, start := range map[string]string{"a.jsonc": "// c\n", "a.json": "", "a.toml": "a = ", "a.yaml": ""} {
		wantSummary(t, path, start+strings.Repeat("[", 2<<20), "")
	}
}

func FuzzFile(f *testing.F) {
	f.Add("a.json", conflict+armor("PRIVATE KEY", random(64)))
	f.Add("a.yaml", "password: "+random(24)+"\nurl: a://b:"+random(9)+"@c")
	f.Add("a.toml", "[a]\nb = 1")
	f.Add("a.xml", "<a></b>")
	f.Fuzz(func(t *testing.T, path, content string) {
		lines := strings.Count(content, "\n") + 1
		for _, finding := range File(path, []byte(content)) {
			if e := finding.Evidence[0]; e.StartLine < 1 || e.EndLine < e.StartLine || int(e.EndLine) > lines {
				t.Errorf("evidence %+v is outside the file's %d lines", e, lines)
			}
		}
		if got := strings.Count(Redact(content), "\n") + 1; got != lines {
			t.Errorf("Redact left %d of %d lines", got, lines)
		}
	})
}

func BenchmarkFile(b *testing.B) {
	content, err := os.ReadFile("syntax.go")
	if err != nil {
		b.Fatal(err)
	}
	for _, path := range []string{"parsed.go", "scanned.txt"} {
		b.Run(path, func(b *testing.B) {
			b.SetBytes(int64(len(content)))
			for b.Loop() {
				File(path, content)
			}
		})
	}
}
