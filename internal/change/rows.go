package change

import (
	"unicode/utf8"

	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

const (
	// longLine is the length from which only the changed stretch of a line is shown.
	longLine = 2000
	// longLineMargin is how much is kept on each side of that stretch.
	longLineMargin = 300
)

// row is a changed line, or a part of one that is too long for a prompt.
type row struct {
	removed bool
	// number is the line's number. For a removed line it is the one in the old file.
	number int
	// at is the line of the new file that the row is, or stands before.
	at   int
	text string
	// resumed is set for a part that is not its line's first.
	resumed bool
}

func (r row) prefix() string {
	if r.removed {
		return prompt.RemovedPrefix
	}
	return prompt.AddedPrefix(r.number)
}

func (r row) size() int { return len(r.prefix()) + len(r.text) + 1 }

// after is the first line of the new file that follows the row.
func (r row) after() int {
	if r.removed {
		return r.at
	}
	return r.at + 1
}

// divide cuts a row after at most limit bytes of text.
func (r row) divide(limit int) (head, tail row) {
	limit = runeStart(r.text, limit)
	head, tail = r, r
	head.text, tail.text, tail.resumed = r.text[:limit], r.text[limit:], true
	return head, tail
}

func runeStart(s string, at int) int {
	for at > 0 && at < len(s) && !utf8.RuneStart(s[at]) {
		at--
	}
	return at
}

// sizeOfRows includes the elisions that may stand between them.
func sizeOfRows(rows []row) int {
	size := 0
	for i, r := range rows {
		if size += r.size(); i == 0 || rows[i-1].after() < r.at {
			size += len(prompt.Elision)
		}
	}
	return size
}

func rowsOf(lines []string, hunks []repo.Hunk) []row {
	var rows []row
	growth := 0
	for _, hunk := range hunks {
		first, at := len(rows), min(hunk.Start, len(lines)+1)
		for i, line := range hunk.Removed {
			rows = append(rows, row{removed: true, number: hunk.Start - growth + i, at: at, text: text.Visible(line)})
		}
		for number := at; number < at+hunk.Count && number <= len(lines); number++ {
			rows = append(rows, row{number: number, at: number, text: text.Visible(lines[number-1])})
		}
		if count := len(hunk.Removed); len(rows)-first == 2*count {
			for i := first; i < first+count; i++ {
				rows[i].text, rows[i+count].text = differingStretch(rows[i].text, rows[i+count].text)
			}
		}
		growth += hunk.Count - len(hunk.Removed)
	}
	return rows
}

// differingStretch leaves out most of what two long lines have in common at their ends.
func differingStretch(a, b string) (string, string) {
	shorter := min(len(a), len(b))
	if shorter < longLine {
		return a, b
	}
	head, tail := 0, 0
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	trim := func(s string) string {
		if tail > longLineMargin {
			s = s[:runeStart(s, len(s)-tail+longLineMargin)] + "…"
		}
		if head > longLineMargin {
			s = "…" + s[runeStart(s, head-longLineMargin):]
		}
		return s
	}
	return trim(a), trim(b)
}
