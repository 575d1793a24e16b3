package mapper

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// manifest is a project as one file declares it.
type manifest struct {
	Project
	snap       *repo.Snapshot
	file       string
	content    string
	row        int
	manager    string
	frameworks []string
	// pageFrameworks are those of pageFolders that it uses.
	pageFrameworks []string
	// programs holds, by programKey, the commands that a file is installed as.
	programs map[string][]string
	// ignored marks a file that declares no project after all.
	ignored bool
	// fallback marks one that counts only outside every other project.
	fallback bool
}

// projects is every project of a snapshot.
type projects struct {
	// byRoot holds each folder's manifests, the one that names the project first.
	byRoot map[string][]*manifest
	// tested holds the manifests that give only commands, by folder.
	tested map[string]*manifest
	// roots holds the root of each project by its ecosystem and the name that imports use.
	roots map[[2]string]string
}

var manifestIndex = sync.OnceValue(func() map[string]int {
	index := map[string]int{}
	for row, kind := range manifestKinds {
		for name := range kind.files.all() {
			index[name] = row
		}
	}
	return index
})

func findProjects(snap *repo.Snapshot, filter filter) *projects {
	var found []*manifest
	for _, file := range snap.Paths() {
		row, ok := manifestIndex()[baseOf(file)]
		if !ok {
			row, ok = manifestIndex()[path.Ext(file)]
		}
		// A manifest that a filter leaves out still says how its neighbours import each other.
		if ok && isOwnCode(snap, file) && !filter.byDefault(file).applies() {
			found = append(found, readManifest(snap, file, row))
		}
	}
	slices.SortStableFunc(found, func(a, b *manifest) int {
		return cmp.Or(cmp.Compare(a.row, b.row), cmp.Compare(strings.Count(a.file, "/"), strings.Count(b.file, "/")),
			cmp.Compare(a.rank(), b.rank()))
	})
	p := &projects{byRoot: map[string][]*manifest{}, tested: map[string]*manifest{}, roots: map[[2]string]string{}}
	for _, m := range found {
		if manifestKinds[m.row].commandsOnly {
			m.CommandsOnly = true
			if m.Commands.Test != "" && p.nearestTested(m.Root, ecosystem(m.Ecosystem)) == nil && p.tested[m.Root] == nil && !isTestFolder(m.Root) {
				p.tested[m.Root] = m
			}
			continue
		}
		if m.ignored || m.fallback && len(p.byRoot[p.rootOf(m.file)]) > 0 {
			continue
		}
		p.byRoot[m.Root] = append(p.byRoot[m.Root], m)
		if key := importKey(ecosystem(m.Ecosystem), m.Name); p.roots[key] == "" {
			p.roots[key] = m.Root
		}
	}
	p.testByFileNames(snap)
	return p
}

func isOwnCode(snap *repo.Snapshot, file string) bool {
	return classifier{snap: snap}.vendorFolder(file) == "" && folderNamed(fixtureFolders, ".", file) == ""
}

func readManifest(snap *repo.Snapshot, file string, row int) *manifest {
	kind := manifestKinds[row]
	// The inventory reports a manifest that cannot be read.
	content, _ := snap.Read(file)
	m := &manifest{
		Project: Project{Root: dirOf(file), Ecosystem: string(kind.ecosystem), Commands: kind.commands},
		snap:    snap, file: file, content: text.Decode(content), row: row, manager: kind.manager,
	}
	if kind.refine != nil {
		kind.refine(m)
	}
	const maxNameBytes = 200
	m.Name = text.Clip(text.OneLine(cmp.Or(m.Name, baseOf(m.Root))), maxNameBytes)
	for framework := range kind.frameworks.all() {
		if m.mentions(framework) {
			m.frameworks = append(m.frameworks, framework)
		}
	}
	m.content = ""
	return m
}

// rank is the place of the manifest's name in its row.
func (m *manifest) rank() int {
	return slices.IndexFunc(strings.Fields(string(manifestKinds[m.row].files)), func(name string) bool {
		return strings.HasSuffix(m.file, name)
	})
}

func importKey(eco ecosystem, name string) [2]string {
	if eco == ecoRust {
		name = strings.ReplaceAll(name, "-", "_")
	}
	return [2]string{string(eco), name}
}

// rootOf returns the root of the nearest project around file, or ".".
func (p *projects) rootOf(file string) string {
	for dir := range upward(dirOf(file)) {
		if p.byRoot[dir] != nil {
			return dir
		}
	}
	return "."
}

// providing returns the root of the project whose name an import starts with, or "", and the rest of the import.
func (p *projects) providing(eco ecosystem, name string) (root, rest string) {
	for start := range upward(name) {
		if root := p.roots[importKey(eco, start)]; root != "" && start != "." {
			return root, below(start, name)
		}
	}
	return "", ""
}

func (p *projects) goFolder(importPath string) (string, bool) {
	root, rest := p.providing(ecoGo, importPath)
	return path.Join(root, rest), root != ""
}

// isTestFolder reports whether a folder's settings are those of the project above it.
func isTestFolder(dir string) bool {
	return dir != "." && (isTest(dir+"/a.py") || sideFolders.has(topOf(dir)))
}

// manifestsIn returns all of a folder's manifests, the one that names its project first.
func (p *projects) manifestsIn(dir string) []*manifest {
	if m := p.tested[dir]; m != nil {
		return append(slices.Clip(p.byRoot[dir]), m)
	}
	return p.byRoot[dir]
}

// nearestTested returns the nearest manifest at or above a folder that can test an ecosystem's code, or nil.
func (p *projects) nearestTested(folder string, eco ecosystem) *manifest {
	for dir := range upward(folder) {
		for _, m := range p.manifestsIn(dir) {
			if m.Commands.Test != "" && (eco == "" || m.Ecosystem == string(eco)) {
				return m
			}
		}
	}
	return nil
}

// testCommand returns the command, to run at the top, of the nearest project that can test s.
func (p *projects) testCommand(s *source) state.OptionalString {
	if m := p.nearestTested(dirOf(s.Path), s.language.ecosystem); m != nil {
		return inFolder(m.Root, m.Commands.Test)
	}
	return ""
}

func inFolder(dir string, command state.OptionalString) state.OptionalString {
	if dir == "." || command == "" {
		return command
	}
	return state.OptionalString("cd "+shellquote.Join("./"+dir)+" && ") + command
}

// list gives a project that has no test command that of another manifest in its folder.
func (p *projects) list() []Project {
	var list []Project
	for _, root := range sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(p.byRoot)), maps.Keys(p.tested))) {
		manifests := p.manifestsIn(root)
		project := manifests[0].Project
		for _, m := range manifests {
			project.Commands.Test = cmp.Or(project.Commands.Test, m.Commands.Test)
		}
		list = append(list, project)
	}
	return list
}

// Detect says what the names of files and the manifests show. It reads no source code.
func Detect(ctx context.Context, snap *repo.Snapshot) (state.Detected, error) {
	detected := detect(snap, findProjects(snap, filter{}), filter{})
	if ctx.Err() != nil {
		return state.Detected{}, fmt.Errorf("detect projects: %w", context.Cause(ctx))
	}
	return detected, nil
}

func detect(snap *repo.Snapshot, p *projects, filter filter) state.Detected {
	counts := map[*language]int{}
	for _, file := range snap.Paths() {
		if lang := languageOf(file); lang.class == classCode && !lang.isAsset && !filter.excludes(file) && isOwnCode(snap, file) {
			counts[lang]++
		}
	}
	var detected state.Detected
	for _, lang := range slices.SortedFunc(maps.Keys(counts), func(a, b *language) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a.name, b.name))
	}) {
		detected.Languages = append(detected.Languages, strings.ToLower(lang.name))
	}
	list := p.list()
	for _, project := range list {
		for _, m := range p.manifestsIn(project.Root) {
			detected.Frameworks = append(detected.Frameworks, m.frameworks...)
			if m.manager != "" {
				detected.PackageManagers = append(detected.PackageManagers, m.manager)
			}
		}
	}
	detected.Frameworks, detected.PackageManagers = sortedSet(detected.Frameworks), sortedSet(detected.PackageManagers)
	// The commands are those of the project at the top, or of the only one. A folder that only has commands is no second one.
	for _, project := range list {
		isOnly := len(list) == 1 || len(p.byRoot) == 1 && !project.CommandsOnly && p.tested["."] == nil
		if root, c := project.Root, project.Commands; root == "." || isOnly {
			detected.Commands = state.Commands{
				Typecheck: inFolder(root, c.Typecheck), Lint: inFolder(root, c.Lint),
				Format: inFolder(root, c.Format), Test: inFolder(root, c.Test),
			}
		}
	}
	return detected
}

func sortedSet(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}
