package outline

import (
	"hash/crc32"
	"strconv"
	"strings"
)

// Block is a run of lines that is compared as one: a function, a type without functions, or else a paragraph.
type Block struct {
	// Name is "" for a paragraph.
	Name string
	// Place tells a block from the others of its file, however it is edited. The paragraphs between two named blocks share one.
	Place      string
	Start, End int
}

const (
	// maxBlockLines is the length beyond which a declaration is divided into paragraphs.
	maxBlockLines = 120
	// meanParagraph is how many lines a paragraph has on average where no blank line ends it.
	meanParagraph = 24
)

// Blocks divides all the lines of a file. Blank lines go with what follows them. code is the lines without
// their comments: where a long paragraph is cut depends only on those, so an edit moves no cut but its own.
func (f *File) Blocks(lines, code []string) []Block {
	var blocks []Block
	next, last, seen := 1, "", map[string]int{}
	paragraphsBefore := func(end int) {
		for line, hasText := next, false; line < end; line++ {
			hasText = hasText || strings.TrimSpace(lines[line-1]) != ""
			isLast := line+1 == end || strings.TrimSpace(lines[line]) == ""
			if hasText && (isLast || code[line-1] != "" && crc32.ChecksumIEEE([]byte(code[line-1]))%meanParagraph == 0) {
				blocks, next, hasText = append(blocks, Block{Place: "after " + last, Start: next, End: line}), line+1, false
			}
		}
	}
	for i, d := range f.Declarations {
		if d.Name == "" || d.Kind == Value || d.Line < next || d.End-d.Line >= maxBlockLines || f.holdsFunction(i) {
			continue
		}
		paragraphsBefore(d.Start)
		name := strings.TrimPrefix(d.Owner+"."+d.Name, ".")
		seen[name]++
		last = name + " " + strconv.Itoa(seen[name])
		blocks = append(blocks, Block{Name: d.Name, Place: last, Start: next, End: min(d.End, len(lines))})
		next = d.End + 1
	}
	paragraphsBefore(len(lines) + 1)
	if len(blocks) == 0 {
		blocks = []Block{{Place: "after ", Start: 1}}
	}
	blocks[len(blocks)-1].End = len(lines)
	return blocks
}

// holdsFunction reports whether a declaration is a type with functions, which are then blocks of their own.
func (f *File) holdsFunction(i int) bool {
	outer := f.Declarations[i]
	for _, d := range f.Declarations[i+1:] {
		if outer.Kind != Type || d.Line > outer.End {
			break
		}
		if d.Kind == Function {
			return true
		}
	}
	return false
}
