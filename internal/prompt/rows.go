package prompt

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/clawrun/clawrun/internal/repo"
)

type rowKind int

const (
	keptRow rowKind = iota
	changedRow
	removedRow
	// emptyRow stands for a file with nothing to show, so that it still gets its header.
	emptyRow
)

// row is one line of code in a prompt, or a piece of a line that is too long for one.
type row struct {
	file *File
	kind rowKind
	// number is the line's number. For a removed line it is the one in the old file.
	number int
	text   string
	// hunk is set for a removed line.
	hunk *repo.Hunk
	// resumed is set for a piece that is not its line's first, and unfinished for one that is not its last.
	resumed, unfinished bool
}

func (r *row) numbered() bool { return r.kind == keptRow || r.kind == changedRow }

func (r *row) prefix() string {
	switch r.kind {
	case keptRow:
		return KeptPrefix(r.number)
	case changedRow:
		return AddedPrefix(r.number)
	case removedRow:
		return RemovedPrefix
	default:
		return ""
	}
}

func (r *row) size() int { return len(r.prefix()) + len(r.text) + 1 }

// divide cuts a row after at most limit bytes of text, between characters.
func (r *row) divide(limit int) (head, tail row) {
	for limit > 0 && !utf8.RuneStart(r.text[limit]) {
		limit--
	}
	head, tail = *r, *r
	head.text, head.unfinished = r.text[:limit], true
	tail.text, tail.resumed = r.text[limit:], true
	return head, tail
}

// rowsOf lays out a file with its removed lines in place. No row is larger than limit.
func rowsOf(file *File, limit int) []row {
	lines, hunks := file.Lines, slices.Clone(file.Hunks)
	if file.Deleted {
		lines = nil
		if len(hunks) == 0 {
			hunks = []repo.Hunk{{Start: 1, Removed: file.Lines}}
		}
	}
	slices.SortStableFunc(hunks, func(a, b repo.Hunk) int { return a.Start - b.Start })
	rows := make([]row, 0, len(lines)+1)
	add := func(next row, line string) {
		next.file, next.text = file, showLine(line)
		for next.size() > limit {
			var head row
			head, next = next.divide(limit - len(next.prefix()) - 1)
			rows = append(rows, head)
		}
		rows = append(rows, next)
	}
	changedUntil, growth := 0, 0
	for number := 1; number <= len(lines)+1; number++ {
		for ; len(hunks) > 0 && (hunks[0].Start <= number || number > len(lines)); hunks = hunks[1:] {
			hunk := &hunks[0]
			for i, line := range hunk.Removed {
				add(row{kind: removedRow, number: hunk.Start - growth + i, hunk: hunk}, strings.TrimSuffix(line, "\r"))
			}
			changedUntil, growth = max(changedUntil, hunk.Start+hunk.Count), growth+hunk.Count-len(hunk.Removed)
		}
		if number <= len(lines) {
			kind := keptRow
			if number < changedUntil {
				kind = changedRow
			}
			add(row{kind: kind, number: number}, lines[number-1])
		}
	}
	if len(rows) == 0 {
		rows = append(rows, row{file: file, kind: emptyRow})
	}
	return rows
}

// section is a run of rows of one file, under one header.
type section []row

func sectionsOf(rows []row) []section {
	var sections []section
	start := 0
	for i := range rows {
		if i+1 == len(rows) || rows[i+1].file != rows[i].file {
			sections, start = append(sections, rows[start:i+1]), i+1
		}
	}
	return sections
}

func (s section) file() *File { return s[0].file }

func (s section) span() Span {
	span := Span{Path: s.file().Path, Start: 1}
	for i := range s {
		if s[i].numbered() {
			if span.End == 0 {
				span.Start = s[i].number
			}
			span.End = s[i].number
		}
	}
	return span
}

const (
	excerptNote = "excerpt"
	longNote    = "with part of a long line"
)

func (s section) write(out *strings.Builder) {
	file, span := s.file(), s.span()
	var notes []string
	if !file.Deleted && span.End-span.Start+1 < len(file.Lines) {
		notes = append(notes, excerptNote)
	}
	if s[0].resumed || s[len(s)-1].unfinished {
		notes = append(notes, longNote)
	}
	out.WriteString(header(file, notes...))
	for i := range s {
		if s[i].kind != emptyRow {
			out.WriteString(s[i].prefix())
			out.WriteString(s[i].text)
			out.WriteByte('\n')
		}
	}
}

func header(file *File, notes ...string) string {
	switch {
	case file.Deleted:
		notes = append(notes, "deleted")
	case file.OldPath != "" && file.OldPath != file.Path:
		notes = append(notes, "renamed from "+showPath(file.OldPath))
	case len(file.Lines) == 0:
		notes = append(notes, "empty")
	}
	return FileHeader(file.Path, notes...)
}

// headerSize is the most that a header of the file can take.
func headerSize(file *File) int { return len(header(file, excerptNote, longNote)) }
