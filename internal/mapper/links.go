package mapper

import (
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/outline"
)

// maxCandidates bounds the search among files that have the same name.
const maxCandidates = 200

// edge says that a file imports another. Its weight is the number of names it takes.
type edge struct {
	target *source
	weight int
}

// links resolves imports to files, and files to their tests.
type links struct {
	projects *projects
	byPath   map[string]*source
	// byModule holds code by its path without the extension. An index file stands for its folder.
	byModule map[string][]*source
	// byEnding holds code by the last part of that path, and by the last two, in lower case.
	byEnding map[string][]*source
	// packages holds the code of each folder, without tests.
	packages map[string][]*source
	// declared holds Go files by folder and exported name.
	declared map[[2]string]*source
	// tests holds the tests that import a file or are named after it.
	tests map[*source][]*source
}

// link fills in the uses of each source.
func link(sources []*source, projects *projects) *links {
	l := &links{
		projects: projects, byPath: make(map[string]*source, len(sources)),
		byModule: map[string][]*source{}, byEnding: map[string][]*source{}, packages: map[string][]*source{},
		declared: map[[2]string]*source{}, tests: map[*source][]*source{},
	}
	for _, s := range sources {
		l.add(s)
	}
	for _, s := range sources {
		for _, imp := range s.imports {
			for _, target := range l.resolve(s, imp) {
				s.use(target)
			}
		}
		if s.isTest && s.language.class == classCode && !s.deleted {
			l.addTest(s)
		}
	}
	return l
}

func (l *links) add(s *source) {
	l.byPath[s.Path] = s
	// A deleted file stays a target, so that those who still import it are its dependents.
	if s.language.class != classCode {
		return
	}
	module, dir := moduleOf(s.Path), dirOf(s.Path)
	l.byModule[module] = append(l.byModule[module], s)
	for _, key := range slices.Compact([]string{ending(module, 1), ending(module, 2)}) {
		l.byEnding[key] = append(l.byEnding[key], s)
	}
	if !s.isTest {
		l.packages[dir] = append(l.packages[dir], s)
		for _, name := range s.declares {
			l.declared[[2]string{dir, name}] = s
		}
	}
}

func (l *links) addTest(test *source) {
	if subject := subjectOf(stemOf(test.Path)); subject != stemOf(test.Path) {
		named := nearest(test, l.byEnding[ending(subject, 1)], func(s *source) bool {
			return !s.isTest && s.project == test.project && (s.language.style != outline.ByGoPackage || dirOf(s.Path) == dirOf(test.Path))
		})
		if named != nil {
			test.use(named)
			l.tests[named] = append(l.tests[named], test)
			return
		}
	}
	for _, e := range test.uses {
		l.tests[e.target] = append(l.tests[e.target], test)
	}
}

func (s *source) use(target *source) {
	if target == nil || target == s {
		return
	}
	if i := slices.IndexFunc(s.uses, func(e edge) bool { return e.target == target }); i >= 0 {
		s.uses[i].weight++
	} else {
		s.uses = append(s.uses, edge{target, 1})
	}
}

func moduleOf(file string) string {
	module := strings.TrimSuffix(withoutExt(file), ".d")
	if name := baseOf(module); name == "index" || name == "__init__" || name == "mod" {
		return dirOf(module)
	}
	return module
}

// fold makes MyApp and my_app the same.
func fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func ending(module string, parts int) string {
	start := len(module)
	for ; parts > 0 && start >= 0; parts-- {
		start = strings.LastIndexByte(module[:start], '/')
	}
	return fold(module[start+1:])
}

// at returns the file with the given module path that from could import.
func (l *links) at(from *source, module string) *source {
	return nearest(from, l.byModule[module], nil)
}

// endingIn returns the nearest file whose module path ends in the given one.
func (l *links) endingIn(from *source, module string, accept func(*source) bool) *source {
	suffix := "/" + fold(module)
	return nearest(from, l.byEnding[ending(module, 2)], func(s *source) bool {
		return strings.HasSuffix("/"+fold(moduleOf(s.Path)), suffix) && (accept == nil || accept(s))
	})
}

// nearest picks, of the candidates in from's ecosystem, the one whose path shares most with from's.
func nearest(from *source, candidates []*source, accept func(*source) bool) *source {
	if len(candidates) > maxCandidates {
		// They are sorted by path, so the nearest lie around from's place.
		i, _ := slices.BinarySearchFunc(candidates, from, func(a, b *source) int { return strings.Compare(a.Path, b.Path) })
		candidates = candidates[max(0, i-maxCandidates/2):min(len(candidates), i+maxCandidates/2)]
	}
	var best *source
	longest := -1
	for _, s := range candidates {
		shared := 0
		for shared < min(len(s.Path), len(from.Path)) && s.Path[shared] == from.Path[shared] {
			shared++
		}
		if s != from && shared > longest && s.language.ecosystem == from.language.ecosystem && (accept == nil || accept(s)) {
			best, longest = s, shared
		}
	}
	return best
}

// principal returns the file that best stands for a folder's package.
func (l *links) principal(from *source, dir string) *source {
	members := l.packages[dir]
	for _, s := range members {
		if s.language == from.language && (stemOf(s.Path) == path.Base(dir) || moduleOf(s.Path) == dir) {
			return s
		}
	}
	return nearest(from, members, nil)
}
