package mapper_test

import (
	"testing"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

func TestProjectsAreFoundAtAnyDepth(t *testing.T) {
	result := mapFiles(t, files{
		"go/go.mod": "module example.com/api\n", "go/testdata/go.mod": "module fixture\n", "go/vendor/x/go.mod": "module x\n",
		"web/pnpm-lock.yaml": "", "web/ui/package.json": "\xef\xbb\xbf" + `{"name":"@acme/ui","scripts":{"test":"vitest","lint":"eslint ."}}`,
		"broken/package.json": "{", "py/pyproject.toml": "[project]\nname = \"tool\"\n[tool.pytest]\n[tool.ruff]\n", "py/uv.lock": "",
		"rs/Cargo.toml": "[package]\nname = \"crab\"\n", "kt/gradlew": "", "kt/app/build.gradle.kts": "",
		"mvn/pom.xml":     "<project><parent><artifactId>p</artifactId></parent><artifactId>core</artifactId></project>",
		"net/Shop.csproj": "", "rb/gem.gemspec": "rspec", "rb/Gemfile": "", "php/composer.json": `{"name":"acme/site","require-dev":{"phpunit/phpunit":"1"}}`,
		"cpp/CMakeLists.txt": "project(Engine CXX)\n", "cpp/lib/CMakeLists.txt": "add_library(a)\n", "c/Makefile": "check:\n", "c/sub/Makefile": "",
		"swift/Package.swift": `let package = Package(name: "Kit")`, "ex/mix.exs": "[app: :chat, version: 1]",
	}, mapper.Options{})

	want := [][4]string{
		{"broken", "broken", "", ""},
		{"c", "c", "make check", ""},
		{"cpp", "Engine", "cmake -B build && cmake --build build && ctest --test-dir build", ""},
		{"ex", "chat", "mix test", ""},
		{"go", "example.com/api", "go test ./...", "go vet ./..."},
		{"kt/app", "app", "../gradlew test", ""},
		{"mvn", "core", "mvn test", ""},
		{"net", "Shop", "dotnet test", ""},
		{"php", "acme/site", "vendor/bin/phpunit", ""},
		{"py", "tool", "uv run pytest", "uv run ruff check ."},
		{"rb", "gem", "bundle exec rspec", ""},
		{"rs", "crab", "cargo test", "cargo clippy"},
		{"swift", "Kit", "swift test", ""},
		{"web/ui", "@acme/ui", "pnpm run test", "pnpm run lint"},
	}
	var got [][4]string
	for _, p := range result.Projects {
		got = append(got, [4]string{p.Root, p.Name, string(p.Commands.Test), string(p.Commands.Lint)})
	}
	wantList(t, "projects", got, want...)

	for query, root := range map[string]string{"@acme/ui": "web/ui", "./web/ui/": "web/ui", "ui": "web/ui", "api": "go", "nothing": "", "": ""} {
		if project, _ := result.FindProject(query); project.Root != root {
			t.Errorf("FindProject(%q) has the root %q, want %q", query, project.Root, root)
		}
	}
}

func TestDetectQuotesTheFolderOfTheOnlyProject(t *testing.T) {
	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, files{
		"my svc/go.mod": "module a\n\nrequire github.com/spf13/cobra v1.0.0\n", "my svc/a.go": "", "my svc/b.go": "", "run.sh": "",
	})
	detected, err := mapper.Detect(t.Context(), snapshot(t, open(t, dir), repo.SnapshotOptions{}))
	harness.Must(t, err)
	wantList(t, "languages", detected.Languages, "go", "shell")
	wantList(t, "frameworks", detected.Frameworks, "cobra")
	wantList(t, "test", []state.OptionalString{detected.Commands.Test}, "cd './my svc' && go test ./...")
}
