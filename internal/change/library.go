package change

import (
	"maps"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/text"
)

// library reads each file once.
type library struct {
	tree    tree
	hide    func(string) bool
	sources map[string]*source
	// changed holds the changed files, with nothing in them marked as asked about.
	changed map[string]*source
}

func newLibrary(from tree, hide func(string) bool) *library {
	return &library{tree: from, hide: hide, sources: map[string]*source{}, changed: map[string]*source{}}
}

// mayShow reports whether a file may be shown as context, as far as its name tells.
func (l *library) mayShow(file string) bool {
	return l.tree.Has(file) && !l.tree.Withholds(file) && !mapper.LooksForeign(file) && (l.hide == nil || !l.hide(file))
}

// context returns a file that may be shown, or nil if it cannot be read: context is a help, not a promise.
func (l *library) context(file string) *source {
	s, known := l.sources[file]
	if !known && l.changed[file] != nil {
		return l.changed[file]
	}
	if known {
		return s
	}
	if content, err := l.tree.Read(file); err == nil && len(content) <= maxOutlinedBytes && !mapper.IsBinary(content) {
		s = newSource(file, text.Lines(content))
		if isNotebook(file) {
			s.hidden = outputLines(s.lines)
		}
	}
	l.sources[file] = s
	return s
}

// forgetUnchanged frees the files that no group has a use for.
func (l *library) forgetUnchanged() {
	maps.DeleteFunc(l.sources, func(_ string, s *source) bool { return s == nil || s.added == nil })
}
