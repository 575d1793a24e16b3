package mapper

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/mod/modfile"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// ecosystem is a family of languages that share manifests and can import each other.
type ecosystem string

const (
	ecoGo     ecosystem = "go"
	ecoNode   ecosystem = "node"
	ecoPython ecosystem = "python"
	ecoRust   ecosystem = "rust"
	ecoJVM    ecosystem = "jvm"
	ecoDotNet ecosystem = "dotnet"
	ecoRuby   ecosystem = "ruby"
	ecoPHP    ecosystem = "php"
	ecoC      ecosystem = "c"
	ecoSwift  ecosystem = "swift"
	ecoElixir ecosystem = "elixir"
)

// manifestKind is one row of the table. Where a folder has several manifests, the first row names its project.
type manifestKind struct {
	// files are names, and extensions that start with a dot.
	files     wordList
	ecosystem ecosystem
	manager   string
	commands  state.Commands
	// frameworks are reported if the manifest mentions them.
	frameworks wordList
	// refine reads the name and the commands from the content. A manifest that does
	// not parse is still a project, under the name of its folder.
	refine func(*manifest)
	// commandsOnly marks files that say how a folder is tested. They make no root that would regroup
	// its files, since that would give features new ids.
	commandsOnly bool
}

var manifestKinds = []manifestKind{
	{
		files: "go.mod", ecosystem: ecoGo, manager: "go", frameworks: "cobra gin chi echo fiber grpc",
		commands: state.Commands{Typecheck: "go build ./...", Lint: "go vet ./...", Test: "go test ./..."},
		refine:   func(m *manifest) { m.Name = modfile.ModulePath([]byte(m.content)) },
	},
	{
		files: "Cargo.toml", ecosystem: ecoRust, manager: "cargo", frameworks: "axum actix-web rocket tokio clap", refine: refineCargo,
		commands: state.Commands{Typecheck: "cargo check", Lint: "cargo clippy", Format: "cargo fmt --check", Test: "cargo test"},
	},
	{files: "pyproject.toml setup.py setup.cfg Pipfile", ecosystem: ecoPython, manager: "pip", frameworks: "django flask fastapi celery", refine: refinePython},
	{files: "pom.xml", ecosystem: ecoJVM, manager: "maven", frameworks: "spring-boot quarkus", refine: refineMaven},
	{files: "build.gradle build.gradle.kts settings.gradle settings.gradle.kts", ecosystem: ecoJVM, manager: "gradle", frameworks: "springframework ktor android", refine: refineGradle},
	{
		files: ".csproj .fsproj .vbproj .sln .slnx", ecosystem: ecoDotNet, manager: "dotnet", frameworks: "aspnetcore",
		commands: state.Commands{Typecheck: "dotnet build", Test: "dotnet test"},
		refine:   func(m *manifest) { m.Name = stemOf(m.file) },
	},
	{files: ".gemspec Gemfile", ecosystem: ecoRuby, manager: "bundler", frameworks: "rails sinatra", refine: refineRuby},
	{files: "composer.json", ecosystem: ecoPHP, manager: "composer", frameworks: "laravel symfony", refine: refineComposer},
	{
		files: "mix.exs", ecosystem: ecoElixir, manager: "mix", frameworks: "phoenix ecto",
		commands: state.Commands{Typecheck: "mix compile", Format: "mix format --check-formatted", Test: "mix test"},
		refine:   func(m *manifest) { m.Name = m.wordAfter("app:") },
	},
	{
		files: "Package.swift", ecosystem: ecoSwift, manager: "swiftpm", frameworks: "vapor",
		commands: state.Commands{Typecheck: "swift build", Test: "swift test"},
		refine:   func(m *manifest) { m.Name = m.wordAfter("name:") },
	},
	{files: "package.json", ecosystem: ecoNode, manager: "npm", frameworks: "next react vue svelte angular express fastify hono nestjs", refine: refineNode},
	{files: "deno.json deno.jsonc", ecosystem: ecoNode, manager: "deno", commands: state.Commands{Lint: "deno lint", Test: "deno test"}},
	{
		files: "CMakeLists.txt", ecosystem: ecoC, manager: "cmake", refine: refineNested,
		commands: state.Commands{Typecheck: "cmake -B build && cmake --build build", Test: "cmake -B build && cmake --build build && ctest --test-dir build"},
	},
	{
		files: "meson.build", ecosystem: ecoC, manager: "meson", refine: refineNested,
		commands: state.Commands{Test: "meson setup build && meson test -C build"},
	},
	{files: "Makefile GNUmakefile configure.ac", ecosystem: ecoC, manager: "make", refine: refineMake},

	{files: requirementsFiles + " " + pytestFiles + " tox.ini manage.py", ecosystem: ecoPython, manager: "pip", frameworks: "django flask fastapi celery", refine: refinePlainPython, commandsOnly: true},
	{files: ".rspec", ecosystem: ecoRuby, manager: "gem", commands: state.Commands{Test: "rspec"}, commandsOnly: true},
	{files: "Rakefile", ecosystem: ecoRuby, manager: "gem", refine: refineRake, commandsOnly: true},
	{files: "phpunit.xml phpunit.xml.dist", ecosystem: ecoPHP, manager: "composer", commands: state.Commands{Test: "vendor/bin/phpunit"}, commandsOnly: true},
	{files: "build.sbt", ecosystem: ecoJVM, manager: "sbt", commands: state.Commands{Typecheck: "sbt compile", Test: "sbt test"}, commandsOnly: true},
	{files: "build.zig", manager: "zig", commands: state.Commands{Typecheck: "zig build"}, refine: refineZig, commandsOnly: true},
	{files: "pubspec.yaml", manager: "pub", commands: state.Commands{Test: "dart test"}, refine: refineDart, commandsOnly: true},
}

const (
	requirementsFiles wordList = "requirements.txt requirements-dev.txt requirements-test.txt requirements_dev.txt requirements_test.txt " +
		"dev-requirements.txt test-requirements.txt"
	splitRequirements wordList = "requirements/base.txt requirements/dev.txt requirements/development.txt requirements/local.txt " +
		"requirements/test.txt requirements/tests.txt requirements/testing.txt"
	pytestFiles wordList = "pytest.ini conftest.py"
)

// pythonScript matches `name = package.module:function` in TOML, INI and setup.py.
var pythonScript = text.Pattern(`([\w.-]+)["']?\s*=\s*["']?([\w.]+):\w`)

// pythonExtras matches the brackets in `module:function [extra]`, which do not end the list of scripts.
var pythonExtras = text.Pattern(`(:[\w.]+) *\[[\w, -]+\]`)

// refinePlainPython is for a folder that has no package. With nothing to show that it has tests, it has no command.
func refinePlainPython(m *manifest) {
	refinePython(m)
	if run, guessed := strings.CutSuffix(string(m.Commands.Test), "python -m unittest"); guessed {
		m.Commands.Test = ""
		if pytest.hasFiles(m.snap, m.Root) {
			m.Commands.Test = state.OptionalString(run) + pytest.command
		}
	}
}

func refineRake(m *manifest) {
	if m.mentions("testtask") || strings.Contains(m.content, "task :test") {
		m.Commands.Test = "rake test"
	}
}

func refineZig(m *manifest) {
	if strings.Contains(m.content, `step("test"`) {
		m.Commands.Test = "zig build test"
	}
}

func refineDart(m *manifest) {
	if m.mentions("flutter_test") {
		m.Commands.Test = "flutter test"
	} else if !strings.Contains(m.content, " test:") {
		m.Commands.Test = ""
	}
}

func refineCargo(m *manifest) {
	var cargo struct{ Package struct{ Name string } }
	_ = toml.Unmarshal([]byte(m.content), &cargo)
	m.Name = cargo.Package.Name
	if strings.Contains(m.content, "[workspace]") {
		m.Commands.Typecheck += " --workspace"
		m.Commands.Lint += " --workspace"
		m.Commands.Test += " --workspace"
	}
}

func refinePython(m *manifest) {
	var pyproject struct {
		Project struct{ Name string }
		Tool    struct{ Poetry struct{ Name string } }
	}
	_ = toml.Unmarshal([]byte(m.content), &pyproject)
	if m.Name = pyproject.Project.Name; m.Name == "" {
		m.Name = pyproject.Tool.Poetry.Name
	}
	for _, heading := range []string{"[project.scripts]", "[project.gui-scripts]", "[tool.poetry.scripts]", "console_scripts"} {
		_, section, _ := strings.Cut(m.content, heading)
		section, _, _ = strings.Cut(pythonExtras().ReplaceAllString(section, "$1"), "]")
		for _, script := range pythonScript().FindAllStringSubmatch(section, -1) {
			m.addProgram(script[1], strings.ReplaceAll(script[2], ".", "/")+".py")
		}
	}
	// The tools are often named only beside the manifest.
	for name := range (requirementsFiles + " " + splitRequirements + " tox.ini setup.cfg").all() {
		if more, err := m.snap.Read(path.Join(m.Root, name)); err == nil && (&manifest{content: text.Decode(more)}).mentions("pytest") {
			m.content += "\npytest"
		}
	}
	var run state.OptionalString
	if m.pickManager("uv.lock", "uv", "poetry.lock", "poetry", "pdm.lock", "pdm", "Pipfile", "pipenv") {
		run = state.OptionalString(m.manager + " run ")
	}
	m.Commands.Test = run + "python -m unittest"
	if m.hasAny("manage.py") {
		m.Commands.Test = run + "python manage.py test" // Django's tests cannot run without its settings.
	} else if m.hasTestFunctions() {
		m.Commands.Test = run + pytest.command
	}
	if m.mentions("pytest") || m.hasAny("pytest.ini conftest.py tests/conftest.py") {
		m.Commands.Test = run + "pytest"
	}
	if m.mentions("ruff") || m.hasAny("ruff.toml .ruff.toml") {
		m.Commands.Lint = run + "ruff check ."
	}
	if m.mentions("mypy") || m.hasAny("mypy.ini") {
		m.Commands.Typecheck = run + "mypy ."
	}
}

func refineMaven(m *manifest) {
	var pom struct {
		ArtifactID string `xml:"artifactId"`
	}
	_ = xml.Unmarshal([]byte(m.content), &pom)
	mvn := m.wrapper("mvnw", "mvn")
	m.Name, m.Commands = pom.ArtifactID, state.Commands{Typecheck: mvn + " compile", Test: mvn + " test"}
}

func refineGradle(m *manifest) {
	gradle := m.wrapper("gradlew", "gradle")
	m.Commands = state.Commands{Typecheck: gradle + " assemble", Test: gradle + " test"}
}

func refineRuby(m *manifest) {
	if path.Ext(m.file) == ".gemspec" {
		m.Name = stemOf(m.file)
	}
	m.Commands.Test = "bundle exec rake test"
	if m.mentions("rspec") || m.hasAny(".rspec spec/spec_helper.rb") || !m.hasAny("Rakefile") && rspec.hasFiles(m.snap, m.Root) {
		m.Commands.Test = "bundle exec rspec"
	}
	if m.hasAny(".rubocop.yml") {
		m.Commands.Lint = "bundle exec rubocop"
	}
}

func refineComposer(m *manifest) {
	switch {
	case m.mentions("pestphp"):
		m.Commands.Test = "vendor/bin/pest" // PHPUnit refuses Pest's tests.
	case m.mentions("phpunit"):
		m.Commands.Test = "vendor/bin/phpunit"
	case m.hasAny("artisan") && !m.hasAny("phpunit.xml phpunit.xml.dist"):
		m.Commands.Test = "php artisan test"
	}
	m.readScripts("composer run-script ")
}

func refineNode(m *manifest) {
	m.pickManager("pnpm-lock.yaml", "pnpm", "pnpm-workspace.yaml", "pnpm", "yarn.lock", "yarn", "bun.lock", "bun", "bun.lockb", "bun")
	m.readScripts(m.manager + " run ")
	// bin is one file, which gets the package's name, or a table of them.
	var one struct{ Bin string }
	var several struct{ Bin map[string]string }
	_ = json.Unmarshal([]byte(m.content), &one)
	if one.Bin != "" {
		m.addProgram(path.Base(cmp.Or(m.Name, stemOf(one.Bin))), one.Bin)
	}
	_ = json.Unmarshal([]byte(m.content), &several)
	for name, file := range several.Bin {
		m.addProgram(name, file)
	}
	for _, row := range pageFolders {
		if strings.Contains(m.content, `"`+row.framework+`"`) {
			m.pageFrameworks = append(m.pageFrameworks, row.framework)
		}
	}
}

// readScripts takes the name and the conventional scripts of a JSON manifest.
func (m *manifest) readScripts(run string) {
	var parsed struct {
		Name    string
		Scripts map[string]json.RawMessage
	}
	_ = json.Unmarshal([]byte(m.content), &parsed)
	m.Name = parsed.Name
	m.pickTargets(run, func(name string) bool {
		script, ok := parsed.Scripts[name]
		return ok && !strings.Contains(string(script), "no test specified")
	})
}

// refineNested is for build files that every folder has. Only one that declares a project is one.
func refineNested(m *manifest) {
	m.content = strings.NewReplacer("PROJECT(", "project(", "project (", "project(").Replace(m.content)
	m.Name = m.wordAfter("project(")
	m.ignored = !strings.Contains("\n"+m.content, "\nproject(")
}

func refineMake(m *manifest) {
	m.fallback = true
	m.pickTargets("make ", func(name string) bool { return strings.Contains("\n"+m.content, "\n"+name+":") })
	// A Makefile that hands every target to one in a subfolder.
	if m.Commands.Test == "" && strings.Contains(m.content, ".DEFAULT:") {
		if inner, _ := m.snap.Read(path.Join(m.Root, "src/Makefile")); strings.Contains(string(inner), "\ntest:") {
			m.Commands.Test = "make test"
		}
	}
}
