package mapper

import (
	"bytes"
	"strings"

	"github.com/clawrun/clawrun/internal/outline"
)

// facts are what one pass over a file's text finds. They steer titles, context and
// order, and never decide whether a line is reviewed, so a guess is good enough.
type facts struct {
	imports []outline.Import
	// declares are the exported names of a Go file.
	declares   []string
	entries    []entry
	boundaries boundaries
}

func scan(s *source, content []byte, projects *projects) facts {
	var f facts
	lang := s.language
	if lang.class != classCode {
		return f
	}
	if lang.style == outline.ByGoPackage {
		f.imports, f.declares = outline.GoLinks(content, func(module string) bool {
			_, isLocal := projects.goFolder(module)
			return isLocal
		})
	} else if len(lang.imports) > 0 {
		f.imports = outline.Imports(lang.style, lang.imports, content)
	}
	if s.isTest {
		return f
	}
	f.entries = addFrameworkEntries(findEntries(s, content), s, content, projects)
	f.boundaries = suggestedBy(baseOf(dirOf(s.Path)) + " " + strings.Join(splitWords(stemOf(s.Path)), " "))
	for _, imp := range f.imports {
		f.boundaries |= suggestedBy(imp.Name)
	}
	for _, sign := range lang.signs {
		if f.boundaries&sign.bits == 0 && bytes.Contains(content, []byte(sign.text)) {
			f.boundaries |= sign.bits
		}
	}
	return f
}
