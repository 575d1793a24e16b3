package engine

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// goImage returns a stand-in for the Go image, with this machine's toolchain, the modules that
// the binary needs and their compiled packages. All keep their paths, which are part of the
// build cache's keys, so a build in the image compiles only clawrun's own code.
func goImage(t testing.TB) string {
	t.Helper()
	dirs := goLines(t, "env", "GOROOT", "GOMODCACHE", "GOCACHE")
	goroot, modules, cache := dirs[0], dirs[1], dirs[2]
	tag := "clawrun-test-go:" + uniqueName()
	importImage(t, tag, func(root *rootfs) {
		root.addFile("/bin/go", filepath.Join(goroot, "bin", "go"))
		root.addTree(goroot, func(path string) bool {
			return isBuildInput(path) && !strings.HasPrefix(path, goroot+"/test/") && !strings.HasPrefix(path, goroot+"/src/cmd/")
		})
		for _, dir := range dependencies(t, "{{with .Module}}{{if not .Main}}{{.Dir}}{{end}}{{end}}") {
			root.addTree(dir, isBuildInput)
		}
		root.addTree(filepath.Join(modules, "cache", "download"), func(path string) bool {
			return strings.HasSuffix(path, ".mod") || strings.HasSuffix(path, ".ziphash")
		})
		addCompiled(root, cache, dependencies(t, "{{.Export}}"))
	}, "GOROOT="+goroot, "GOMODCACHE="+modules, "GOCACHE="+cache, "GOPROXY=off")
	removeLater(t, "rmi", "--force", tag)
	return tag
}

func isBuildInput(path string) bool {
	return !strings.HasSuffix(path, "_test.go") && !strings.Contains(path, "/testdata/")
}

// addCompiled copies compiled packages from the build cache, with the entries that lead to
// them: a file <action>-a holds "v1 <action> <output> ...", and names the file <output>-d.
// Should that format change, the build in the image is slower and still right.
func addCompiled(root *rootfs, cache string, outputs []string) {
	wanted := map[string]bool{}
	for _, output := range outputs {
		root.addFile(output, output)
		wanted[strings.TrimSuffix(filepath.Base(output), "-d")] = true
	}
	entries, err := filepath.Glob(filepath.Join(cache, "*", "*-a"))
	harness.Must(root.t, err)
	for _, entry := range entries {
		content, err := os.ReadFile(entry)
		if fields := strings.Fields(string(content)); err == nil && len(fields) > 2 && wanted[fields[2]] {
			root.addFile(entry, entry)
		}
	}
}

// dependencies applies a go list template to each package of the binary, and returns the distinct results.
func dependencies(t testing.TB, template string) []string {
	t.Helper()
	lines := goLines(t, "list", "-deps", "-export", "-buildvcs=false", "-f", template, "./cmd/clawrun")
	slices.Sort(lines)
	return slices.Compact(lines)
}

func goLines(t testing.TB, args ...string) []string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir, command.Env = harness.Root(t), append(os.Environ(), "CGO_ENABLED=0")
	command.Stderr = t.Output()
	output, err := command.Output()
	harness.Must(t, err)
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' })
}
