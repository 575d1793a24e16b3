package change

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/text"
)

const (
	// maxOutlinedBytes is the size beyond which a file is plain lines, and is not shown as context.
	maxOutlinedBytes = 2 << 20
	// maxKeptLine is where an unchanged line is clipped.
	maxKeptLine = 400
)

// source is a file of the reviewed tree.
type source struct {
	path     string
	lines    []string
	language *outline.Language
	isTest   bool
	// added marks the added lines that are asked about. It is nil if nothing in the file is.
	added map[int]bool
	// hidden marks lines that are never shown.
	hidden map[int]bool

	outline  func() *outline.File
	headings func() []int
	// code is the lines without their comments. A file of prose has none.
	code   func() []string
	blocks func() []block
	// sites lists, for each name, where the code uses or declares it.
	sites func() map[string][]site
	// mentioned remembers the answers of mentions, which only Divide calls.
	mentioned map[string]bool
}

type site struct {
	outline.Reference
	line int
}

func newSource(file string, lines []string) *source {
	s := &source{path: file, lines: lines, language: outline.LanguageOf(file), isTest: mapper.IsTest(file), mentioned: map[string]bool{}}
	s.headings = sync.OnceValue(func() []int { return outline.Headings(lines) })
	s.outline = sync.OnceValue(func() *outline.File {
		if sizeOf(lines) > maxOutlinedBytes {
			return &outline.File{Code: make([]string, len(lines))}
		}
		return outline.Parse(file, lines)
	})
	s.code = sync.OnceValue(func() []string { return CodeOf(file, lines) })
	s.blocks = sync.OnceValue(s.divide)
	s.sites = sync.OnceValue(func() map[string][]site {
		sites := map[string][]site{}
		for i, code := range s.outline().Code {
			for ref := range outline.References(code) {
				sites[ref.Name] = append(sites[ref.Name], site{Reference: ref, line: i + 1})
			}
		}
		return sites
	})
	return s
}

func sizeOf(lines []string) int {
	size := len(lines)
	for _, line := range lines {
		size += len(line)
	}
	return size
}

// kept returns a line as context shows it.
func (s *source) kept(number int) prompt.Row {
	return prompt.KeptRow(number, text.Clip(s.lines[number-1], maxKeptLine))
}

// mentions looks in comments and strings too, since an import names its file in a string.
func (s *source) mentions(word string) bool {
	found, known := s.mentioned[word]
	if !known {
		found = slices.ContainsFunc(s.lines, func(line string) bool { return strings.Contains(line, word) })
		s.mentioned[word] = found
	}
	return found
}

// knows reports whether the code names a type, or a function that makes one, as NewCart does.
func (s *source) knows(owner string) bool {
	return len(s.sites()[owner]) > 0 || outline.IsCompound(owner) && s.mentions(owner) || len(s.sites()["New"+owner]) > 0
}

// defines reports whether the file has a function or a type of its own by a name.
func (s *source) defines(name string) bool {
	return slices.ContainsFunc(s.outline().Declarations, func(d outline.Declaration) bool { return d.Name == name && d.Owner == "" && d.End > d.Line })
}

// isCode reports whether a line holds more than comments and imports.
func (s *source) isCode(line int) bool {
	code := s.outline().Code
	return line >= 1 && line <= len(code) && strings.TrimSpace(code[line-1]) != ""
}

// moduleOf is the name by which other files import a file.
func moduleOf(file string) string {
	stem, _, _ := strings.Cut(path.Base(file), ".")
	if path.Ext(file) == ".go" || stem == "index" || stem == "mod" || stem == "__init__" || stem == "init" || stem == "lib" {
		return path.Base(path.Dir(file))
	}
	return stem
}
