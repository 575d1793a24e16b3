package prompt

import (
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// RowKind says what a change did to a line.
type RowKind int

// The kinds of row. A Quoted line is shown without its number.
const (
	Kept RowKind = iota
	Added
	Removed
	Quoted
)

// Row is a line of code in a prompt, or a part of one that is too long for a prompt.
type Row struct {
	Kind RowKind
	// Number is the line's number. For a removed line it is the one in the old file.
	Number int
	// At is the line of the new file that the row is, or stands before.
	At   int
	Text string
	// Resumed is set for a part that is not its line's first.
	Resumed bool
}

const (
	// ContextPrefix starts a line that has no number.
	ContextPrefix = "> "
	// Elision is the line that stands for lines that are left out.
	Elision = "...\n"
)

// KeptRow returns the row of an unchanged line.
func KeptRow(number int, line string) Row {
	return Row{Number: number, At: number, Text: text.Visible(line)}
}

// Prefix starts the row's line, so that no text from a repository can pass for an instruction.
func (r Row) Prefix() string {
	switch r.Kind {
	case Added:
		return strconv.Itoa(r.Number) + "+| "
	case Removed:
		return "-| "
	case Quoted:
		return ContextPrefix
	default:
		return strconv.Itoa(r.Number) + "| "
	}
}

func (r Row) String() string { return r.Prefix() + r.Text + "\n" }

// Size is the length of the row's line.
func (r Row) Size() int { return len(r.Prefix()) + len(r.Text) + 1 }

// After is the first line of the new file that follows the row.
func (r Row) After() int {
	if r.Kind == Removed {
		return r.At
	}
	return r.At + 1
}

// ChangedRows returns the lines that the hunks remove and add. lines is the file after them.
func ChangedRows(lines []string, hunks []repo.Hunk) []Row {
	var rows []Row
	growth := 0
	for _, hunk := range hunks {
		at := min(hunk.Start, len(lines)+1)
		for i, line := range hunk.Removed {
			rows = append(rows, Row{Kind: Removed, Number: hunk.Start - growth + i, At: at, Text: text.Visible(strings.TrimSuffix(line, "\r"))})
		}
		for number := at; number < at+hunk.Count && number <= len(lines); number++ {
			rows = append(rows, Row{Kind: Added, Number: number, At: number, Text: text.Visible(lines[number-1])})
		}
		growth += hunk.Count - len(hunk.Removed)
	}
	return rows
}

// Interleave puts unchanged rows in their places among changed ones. Both lists are in the order of the file.
func Interleave(changed, kept []Row) []Row {
	rows := make([]Row, 0, len(changed)+len(kept))
	for len(changed) > 0 && len(kept) > 0 {
		if changed[0].At <= kept[0].At {
			rows, changed = append(rows, changed[0]), changed[1:]
		} else {
			rows, kept = append(rows, kept[0]), kept[1:]
		}
	}
	return append(append(rows, changed...), kept...)
}

// WriteRows writes rows of one file, with an elision wherever lines are left out between them.
func WriteRows(out *strings.Builder, rows []Row) {
	for i, r := range rows {
		if i > 0 && rows[i-1].After() < r.At {
			out.WriteString(Elision)
		}
		out.WriteString(r.String())
	}
}

// SizeOfRows is at least what [WriteRows] writes.
func SizeOfRows(rows []Row) int {
	size := 0
	for i, r := range rows {
		size += r.Size()
		if i == 0 || rows[i-1].After() < r.At {
			size += len(Elision)
		}
	}
	return size
}

// FileHeader starts the numbered lines of a file. Names within notes must have passed [ShowPath].
func FileHeader(path string, notes ...string) string {
	suffix := ""
	if len(notes) > 0 {
		suffix = " (" + strings.Join(notes, "; ") + ")"
	}
	return "\n=== file: " + ShowPath(path) + " ===" + suffix + "\n"
}

// ContextHeader starts lines of a file that have no numbers.
func ContextHeader(path string) string { return "\n=== context: " + ShowPath(path) + " ===\n" }
