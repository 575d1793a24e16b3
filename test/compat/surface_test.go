package compat

import (
	"net/http"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func released(t *testing.T, name string) []string {
	t.Helper()
	return strings.Split(strings.TrimSpace(harness.ReadFile(t, filepath.Join("testdata", "surface", name))), "\n")
}

func wantAllOf(t *testing.T, name string, now []string) {
	t.Helper()
	for _, line := range released(t, name) {
		if !slices.Contains(now, line) {
			t.Errorf("the release has %q, which is gone", line)
		}
	}
}

var (
	commandLine = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)
	flagLine    = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[\w-]+)( \S)?`)
)

// commandLines lists a command, its flags, and the same for the commands below it.
// "=" marks a flag that needs a value.
func commandLines(cli *harness.CLI, words ...string) []string {
	help := cli.Run(append(slices.Clone(words), "--help")...).WantExit(0).Stdout
	name := strings.Join(append([]string{"clawrun"}, words...), " ")
	lines := []string{name}
	_, flags, _ := strings.Cut(help, "\nFlags:\n")
	for _, match := range flagLine.FindAllStringSubmatch(flags, -1) {
		for _, flag := range strings.Fields(match[1] + " " + match[2]) {
			if match[3] != "" {
				flag += "="
			}
			lines = append(lines, name+" "+flag)
		}
	}
	_, usage, _ := strings.Cut(help, "Usage:\n")
	for _, match := range commandLine.FindAllStringSubmatch(usage, -1) {
		lines = append(lines, commandLines(cli, append(slices.Clone(words), match[1])...)...)
	}
	return lines
}

func TestCommandsAndFlagsOnlyGrow(t *testing.T) {
	t.Parallel()
	now := commandLines(harness.NewCLI(t, harness.TempDir(t)))
	if *update {
		harness.WriteFiles(t, ".", harness.Files{"testdata/surface/commands.txt": strings.Join(now, "\n") + "\n"})
	}
	wantAllOf(t, "commands.txt", now)
}

func variablesOf(group reflect.Type) (names []string) {
	for field := range group.Fields() {
		name := field.Tag.Get("env")
		if name == "" && field.IsExported() && field.Type.Kind() == reflect.Struct {
			names = append(names, variablesOf(field.Type)...)
		}
		names = append(append(names, name), strings.Split(field.Tag.Get("alias"), ",")...)
	}
	return names
}

func TestVariablesAndConfigKeysOnlyGrow(t *testing.T) {
	t.Parallel()
	settings, _, err := config.Load(nil, config.Flags{})
	harness.Must(t, err)
	now := variablesOf(reflect.TypeFor[config.Settings]())
	for _, setting := range settings.Describe() {
		now = append(now, setting.Name)
	}
	wantAllOf(t, "settings.txt", now)
}

// A route may refuse the made-up request, but not in the way in which the server refuses a path that it lacks.
func TestRoutesOnlyGrow(t *testing.T) {
	t.Parallel()
	server := servetest.Start(t, harness.NewCLI(t, harness.TempDir(t), harness.NewModel(t).Env()...))
	lacks := func(route string) bool {
		method, path, _ := strings.Cut(route, " ")
		response := server.Do(method, path, "")
		return response.Status == http.StatusMethodNotAllowed ||
			response.Status == http.StatusNotFound && !strings.Contains(response.Body, "no such run") && !strings.Contains(response.Body, "no such repository")
	}
	for _, route := range []string{"GET /nothing", "GET /v1/nothing", "POST /v1/locks", "POST /locks"} {
		if !lacks(route) {
			t.Errorf("%s seems to be served, so this test would miss a route that is gone", route)
		}
	}
	for _, route := range released(t, "routes.txt") {
		if lacks(route) {
			t.Errorf("the release serves %s, which is gone", route)
		}
	}
}
