package change

import (
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
)

const (
	// longLine is the length from which only the changed stretch of a line is shown.
	longLine = 2000
	// longLineMargin is how much is kept on each side of that stretch.
	longLineMargin = 300
)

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
			s = s[:prompt.RuneStart(s, len(s)-tail+longLineMargin)] + "…"
		}
		if head > longLineMargin {
			s = "…" + s[prompt.RuneStart(s, head-longLineMargin):]
		}
		return s
	}
	return trim(a), trim(b)
}

// shortenLongLines leaves only the changed stretch of each long line that a hunk replaces with another.
func shortenLongLines(rows []prompt.Row, hunks []repo.Hunk) {
	for _, hunk := range hunks {
		count := len(hunk.Removed)
		if hunk.Count == count && 2*count <= len(rows) {
			for i := range count {
				rows[i].Text, rows[i+count].Text = differingStretch(rows[i].Text, rows[i+count].Text)
			}
		}
		rows = rows[min(len(rows), count+hunk.Count):]
	}
}
