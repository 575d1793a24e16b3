package prompt

import (
	"strings"

	"github.com/clawrun/clawrun/internal/repo"
)

// File is a file's content and, in the review of a change, what changed in it.
type File struct {
	// OldPath is set if the file was renamed.
	Path, OldPath string
	Lines         []string
	// Deleted files show the lines that their hunks remove or, with no hunk, Lines.
	Deleted bool
	Hunks   []repo.Hunk
}

// section is rows of one file, under one header.
type section struct {
	file *File
	rows []Row
}

// whole lays out a file with its removed lines in place.
func (f *File) whole() section {
	lines, hunks := f.Lines, f.Hunks
	if f.Deleted {
		lines = nil
		if len(hunks) == 0 {
			hunks = []repo.Hunk{{Start: 1, Removed: f.Lines}}
		}
	}
	changed, added := ChangedRows(lines, hunks), map[int]bool{}
	for _, r := range changed {
		added[r.At] = added[r.At] || r.Kind == Added
	}
	kept := make([]Row, 0, len(lines))
	for i, line := range lines {
		if !added[i+1] {
			kept = append(kept, KeptRow(i+1, line))
		}
	}
	return section{f, Interleave(changed, kept)}
}

const excerptNote = "excerpt"

func (s section) write(out *strings.Builder) {
	lines := 0
	for _, r := range s.rows {
		if r.Kind != Removed && !r.Resumed {
			lines++
		}
	}
	if s.file.Deleted || lines == len(s.file.Lines) {
		out.WriteString(s.file.header())
	} else {
		out.WriteString(s.file.header(excerptNote))
	}
	WriteRows(out, s.rows)
}

func (s section) size() int { return s.file.headerSize() + SizeOfRows(s.rows) }

func (f *File) header(notes ...string) string {
	switch {
	case f.Deleted:
		notes = append(notes, "deleted")
	case f.OldPath != "" && f.OldPath != f.Path:
		notes = append(notes, "renamed from "+ShowPath(f.OldPath))
	case len(f.Lines) == 0:
		notes = append(notes, "empty")
	}
	return FileHeader(f.Path, notes...)
}

// headerSize is the most that a header of the file can take.
func (f *File) headerSize() int { return len(f.header(excerptNote)) }
