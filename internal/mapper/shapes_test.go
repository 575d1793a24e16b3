package mapper_test

import (
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/state"
)

func TestProjectShapesHaveATestCommand(t *testing.T) {
	for _, c := range []struct {
		want  state.OptionalString
		files files
	}{
		{"pytest", files{"requirements.txt": "flask\r\npytest==8.0\r\n"}},
		{"pytest", files{"requirements.txt": "flask\n", "requirements-dev.txt": "pytest-cov\n"}},
		{"pytest", files{"setup.py": "", "requirements/test.txt": "pytest\n"}},
		{"pytest", files{"pyproject.toml": "", "requirements.txt": "pytest\n"}},
		{"pytest", files{"requirements.txt": "", "tests/conftest.py": ""}},
		{"pytest", files{"pytest.ini": ""}},
		{"pytest", files{"tox.ini": "commands = pytest\n"}},
		{"pytest", files{"package.json": "{}", "requirements.txt": "pytest\n"}},
		{"pytest", files{"Makefile": "all:\n", "requirements.txt": "pytest\n"}},
		{"make test", files{"Makefile": "test:\n", "requirements.txt": "pytest\n"}},
		{"cd ./api && pytest", files{"api/requirements.txt": "pytest\n"}},
		{"python manage.py test", files{"manage.py": "", "requirements.txt": "Django\n"}},
		{"python manage.py test", files{"manage.py": "", "pyproject.toml": ""}},
		{"pytest", files{"manage.py": "", "requirements/local.txt": "pytest-django\n"}},
		{"cd ./api && npm run test", files{"api/package.json": `{"scripts": {"test": "jest"}}`, "ml/requirements.txt": "pytest\n"}},
		{"pytest", files{"a.py": "", "test_a.py": ""}},
		{"pytest", files{"package.json": "{}", "app/a_test.py": ""}},
		{"cd ./api && pytest", files{"api/requirements.txt": "flask\n", "api/tests/test_a.py": "import unittest\n"}},
		{"pytest", files{"pyproject.toml": "", "tests/test_a.py": "def test_a(): pass\n"}},
		{"python -m unittest", files{"pyproject.toml": "", "tests/test_a.py": "class A(TestCase):\n    def test_a(self): pass\n"}},
		{"python manage.py test", files{"manage.py": "", "shop/test_a.py": "def test_a(): pass\n"}},
		{"cd ./api && go test ./...", files{"api/go.mod": "", "tools/test_a.py": ""}},
		{"", files{"api/requirements.txt": "", "api.py": "", "vendor/x/test_a.py": "", "testdata/test_a.py": "", "examples/test_a.py": ""}},
		{"rspec", files{"lib/a.rb": "", "spec/a_spec.rb": ""}},
		{"bundle exec rspec", files{"Gemfile": "", "spec/a_spec.rb": ""}},
		{"bundle exec rake test", files{"Gemfile": "", "Rakefile": "", "spec/a_spec.rb": ""}},
		{"php artisan test", files{"composer.json": "{}", "artisan": ""}},
		{"rake test", files{"Rakefile": "Rake::TestTask.new\n"}},
		{"", files{"Rakefile": "task :deploy\n"}},
		{"vendor/bin/pest", files{"composer.json": `{"require-dev": {"pestphp/pest": "3"}}`, "phpunit.xml": ""}},
		{"rspec", files{".rspec": ""}},
		{"vendor/bin/phpunit", files{"composer.json": "{}", "phpunit.xml": ""}},
		{"sbt test", files{"build.sbt": ""}},
		{"zig build test", files{"build.zig": `b.step("test", "")`}},
		{"flutter test", files{"pubspec.yaml": "dev_dependencies:\n  flutter_test:\n"}},
		{"", files{"requirements.txt": "flask\n", "docs/requirements.txt": "pytest\n"}},
	} {
		if got := mapFiles(t, c.files, mapper.Options{}).Detected.Commands.Test; got != c.want {
			t.Errorf("%v: got %q, want %q", c.files, got, c.want)
		}
	}
}

func TestAFileThatOnlyGivesCommandsRegroupsNothing(t *testing.T) {
	ids := func(requirements string) (ids []string) {
		content := files{"api/" + requirements: "pytest\n", "api/a.py": "", "api/docs/a/a.md": "a", "api/docs/b/b.md": "b", "api/examples/a/a.py": "", "api/examples/b/b.py": ""}
		for _, feature := range mapFiles(t, content, mapper.Options{}).Features {
			ids = append(ids, feature.Record.ID+" in "+feature.Project)
		}
		return ids
	}
	wantList(t, "ids", ids("requirements.txt"), ids("other.txt")...)
}

func TestFrameworksGiveKindsToRecordsAndLeavePromptsAlone(t *testing.T) {
	cases := []struct {
		path, code string
		kind       state.FeatureKind
		entries    string
	}{
		{"shop/urls.py", "urlpatterns = [\n  path('', a),\n  path(\"cart/<int:id>/\", b),\n  re_path(r'^old/$', c),\n]\n", state.KindRoute, "/ /cart/<int:id>/ /old/"},
		{"web/src/a/App.tsx", "<Route path=\"/cart\" element={<C/>} />\n<Route\n  path={'pay'} />\n", state.KindRoute, "/cart /pay"},
		{"web/src/b/all.ts", "import {createBrowserRouter} from 'react-router-dom'\ncreateBrowserRouter([{ path: '/x' }])\n", state.KindRoute, "/x"},
		{"web/src/pages/blog/[id].tsx", "export default 1\n", state.KindRoute, "/blog/[id]"},
		{"web/src/tool/cli.ts", "run()\n", state.KindCLICommand, "shopctl"},
		{"one/src/start.js", "run()\n", state.KindCLICommand, "one"},
		{"py/src/pkg/cli.py", "def main(): pass\n", state.KindCLICommand, "pkg-run"},
		{"old/pkg/__init__.py", "def main(): pass\n", state.KindCLICommand, "legacy"},
		{"j/a/Users.java", "@RestController\r\nclass Users {\n  @GetMapping(value = \"users\")\n}\n", state.KindRoute, "/users RestController"},
		{"j/c/Carts.kt", "@RestController class Carts {}\n", state.KindRoute, "RestController"},
		{"j/b/Advice.java", "@RestControllerAdvice\nclass Advice {}\n", state.KindLibrary, ""},
		{"Sources/Tool/main.swift", "print(1)\n", state.KindCLICommand, "Tool"},
		{"k/paths.py", "os.path('a')\n", state.KindLibrary, ""},
	}
	content := files{
		"web/package.json": `{"bin": {"shopctl": "./dist/tool/cli.js"}, "dependencies": {"next": "15"}}`, "one/package.json": `{"name": "@acme/one", "bin": "src/start.js"}`,
		"py/pyproject.toml": "[project.scripts]\ngui = \"other:main [qt]\"\npkg-run = \"pkg.cli:main\"\n", "old/setup.py": `setup(entry_points={"console_scripts": ["legacy=pkg:main"]})`,
	}
	for _, c := range cases {
		content[c.path] = c.code
	}
	result := mapFiles(t, content, mapper.Options{})
	for _, c := range cases {
		feature := owner(t, result, c.path)
		var entries []string
		for _, e := range feature.Record.Entrypoints {
			entries = append(entries, string(e.Route+e.Command+e.Symbol))
		}
		if got := strings.Join(entries, " "); feature.Record.Kind != c.kind || got != c.entries {
			t.Errorf("%s is %s with %q, want %s with %q", c.path, feature.Record.Kind, got, c.kind, c.entries)
		}
		if label := feature.Label(); label.Kind != state.KindLibrary || len(label.TrustBoundaries) > 0 {
			t.Errorf("a prompt would now call %s %q, with %v", c.path, label.Title, label.TrustBoundaries)
		}
	}
}
