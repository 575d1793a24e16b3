package mapper

import (
	"iter"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// testRunner is a program that finds its tests by their names, and needs no settings.
type testRunner struct {
	ecosystem ecosystem
	command   state.OptionalString
	runs      func(name string) bool
}

var (
	pytest = testRunner{ecoPython, "pytest", func(name string) bool {
		return strings.HasSuffix(name, "_test.py") || strings.HasPrefix(name, "test_") && strings.HasSuffix(name, ".py")
	}}
	rspec = testRunner{ecoRuby, "rspec", func(name string) bool { return strings.HasSuffix(name, "_spec.rb") }}
)

// files yields the runner's tests in and below root, without those of vendored code, fixtures and examples.
func (r testRunner) files(snap *repo.Snapshot, root string) iter.Seq[string] {
	return func(yield func(string) bool) {
		prefix := strings.TrimPrefix(root+"/", "./")
		start, _ := slices.BinarySearch(snap.Paths(), prefix)
		for _, file := range snap.Paths()[start:] {
			if !strings.HasPrefix(file, prefix) {
				return
			}
			if r.runs(baseOf(file)) && isOwnCode(snap, file) && !sideFolders.has(topOf(below(root, file))) && !yield(file) {
				return
			}
		}
	}
}

func (r testRunner) hasFiles(snap *repo.Snapshot, root string) bool {
	for range r.files(snap, root) {
		return true
	}
	return false
}

// hasTestFunctions reports whether the first few Python tests have plain functions, which unittest would not run.
func (m *manifest) hasTestFunctions() bool {
	left := 5
	for file := range pytest.files(m.snap, m.Root) {
		content, _ := m.snap.Read(file) // The inventory reports a file that cannot be read.
		if strings.Contains("\n"+text.Decode(content), "\ndef test") {
			return true
		}
		if left--; left == 0 {
			break
		}
	}
	return false
}

// testByFileNames is the last resort of a repository in which no manifest gives a test command.
func (p *projects) testByFileNames(snap *repo.Snapshot) {
	if slices.ContainsFunc(p.list(), func(project Project) bool { return project.Commands.Test != "" }) {
		return
	}
	for _, runner := range []testRunner{pytest, rspec} {
		if runner.hasFiles(snap, ".") {
			p.tested["."] = &manifest{Project: Project{
				Root: ".", Name: ".", Ecosystem: string(runner.ecosystem), Commands: state.Commands{Test: runner.command}, CommandsOnly: true,
			}}
			return
		}
	}
}
