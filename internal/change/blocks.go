package change

import (
	"slices"
	"sort"
	"strings"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/text"
)

// block is an [outline.Block] with its code.
type block struct {
	outline.Block
	// mark is a digest of its code, a space and its file's path.
	mark string
}

// CodeOf returns a file's lines without their comments. In a file of prose they are all empty.
func CodeOf(path string, lines []string) []string {
	if mapper.IsProse(path) {
		return make([]string, len(lines))
	}
	return outline.WithoutComments(path, lines)
}

func (s *source) divide() []block {
	code, cutBy := s.code(), s.code()
	if mapper.IsProse(s.path) {
		cutBy = s.lines
	}
	var blocks []block
	for _, next := range s.outline().Blocks(s.lines, cutBy) {
		lines := slices.DeleteFunc(slices.Clone(code[next.Start-1:next.End]), func(line string) bool { return line == "" })
		blocks = append(blocks, block{next, text.ShortDigest(lines...) + " " + s.path})
	}
	return blocks
}

// blockAt returns the block that holds a line, or the last for a line beyond the end.
func (s *source) blockAt(line int) block {
	blocks := s.blocks()
	return blocks[min(sort.Search(len(blocks), func(i int) bool { return blocks[i].End >= line }), len(blocks)-1)]
}

// Has reports whether the reviewed tree still has the block with this mark.
func (c *Change) Has(mark string) bool {
	_, path, _ := strings.Cut(mark, " ")
	file := c.files.context(path)
	return file != nil && slices.ContainsFunc(file.blocks(), func(b block) bool { return b.mark == mark })
}

// OutsideAt returns the marks of the blocks of code at some lines of a file that are no part of the change.
func (c *Change) OutsideAt(path string, start, end int) (marks []string) {
	if file := c.files.context(path); file != nil {
		marks = c.outside(marks, file, span{start, end}, func(int) bool { return true })
	}
	return marks
}

// OutsideFor returns the marks of the blocks of code that a group shows for the sake
// of each changed file, and that are no part of the change.
func (c *Change) OutsideFor(g *Group) map[string][]string {
	byPath := map[string][]string{}
	for _, e := range g.excerpts {
		if shown := g.shown[e.file]; shown != nil {
			for _, lines := range e.spans {
				byPath[e.origin.path] = c.outside(byPath[e.origin.path], e.file, lines, func(line int) bool { return shown[line] })
			}
		}
	}
	return byPath
}

// outside passes over imports and brackets, which nearly every push touches and which say nothing by themselves.
func (c *Change) outside(marks []string, file *source, lines span, isShown func(line int) bool) []string {
	for line := max(1, lines.start); line <= min(lines.end, len(file.lines)); line++ {
		if isShown(line) && file.code()[line-1] != "" && outline.HasWord(file.outline().Code[line-1]) {
			b := file.blockAt(line)
			if !c.changedBlocks[b.mark] && !slices.Contains(marks, b.mark) {
				marks = append(marks, b.mark)
			}
			line = b.End
		}
	}
	return marks
}
