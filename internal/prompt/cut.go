package prompt

import (
	"strings"
	"unicode/utf8"

	"github.com/clawrun/clawrun/internal/outline"
)

// minPart is the length under which a single line is not divided further.
const minPart = 128

// divide cuts a row after at most limit bytes of text, between characters.
func (r Row) divide(limit int) (head, tail Row) {
	limit = RuneStart(r.Text, limit)
	head, tail = r, r
	head.Text, tail.Text, tail.Resumed = r.Text[:limit], r.Text[limit:], true
	return head, tail
}

// RuneStart returns the start of the character that holds a byte.
func RuneStart(s string, at int) int {
	for at > 0 && at < len(s) && !utf8.RuneStart(s[at]) {
		at--
	}
	return at
}

// DivideLong returns the rows with each that is larger than limit in several parts.
func DivideLong(rows []Row, limit int) []Row {
	divided := make([]Row, 0, len(rows))
	for _, r := range rows {
		for r.Size() > limit {
			var head Row
			head, r = r.divide(limit - len(r.Prefix()) - 1)
			divided = append(divided, head)
		}
		divided = append(divided, r)
	}
	return divided
}

// Cut divides rows into runs that each fit in room. weight says what a row adds to the rows before it.
func Cut(rows []Row, room int, weight func(rows []Row, i int) int) [][]Row {
	var runs [][]Row
	for len(rows) > 0 {
		count, size := 1, weight(rows, 0)
		for ; count < len(rows); count++ {
			size += weight(rows, count)
			if size > room {
				count = bestCut(rows, (count+1)/2, count)
				break
			}
		}
		runs, rows = append(runs, rows[:count]), rows[count:]
	}
	return runs
}

// Halve cuts rows near their middle. Both results are empty if they cannot be cut.
func Halve(rows []Row) (first, second []Row) {
	if len(rows) == 1 && len(rows[0].Text) >= 2*minPart {
		head, tail := rows[0].divide(len(rows[0].Text) / 2)
		return []Row{head}, []Row{tail}
	}
	if len(rows) < 2 {
		return nil, nil
	}
	at := bestCut(rows, max(1, len(rows)/3), max(1, len(rows)*2/3))
	return rows[:at], rows[at:]
}

// bestCut returns the last of the cheapest rows, from earliest to latest, to cut before.
func bestCut(rows []Row, earliest, latest int) int {
	best, lowest := latest, cutCost(rows[latest-1], rows[latest])
	for i := latest - 1; i >= earliest; i-- {
		if cost := cutCost(rows[i-1], rows[i]); cost < lowest {
			best, lowest = i, cost
		}
	}
	return best
}

// cutCost says how much a cut between two rows harms understanding. In any language a
// declaration starts at a shallow line after a blank one, its comment included.
func cutCost(above, below Row) int {
	const (
		perIndent   = 4
		inParagraph = 6
		notAtAStart = 1_000
		inChange    = 10_000
		inLine      = 100_000
	)
	switch {
	case below.Resumed:
		return inLine
	case above.After() < below.At:
		return 0
	}
	code, previous := strings.TrimSpace(below.Text), strings.TrimSpace(above.Text)
	cost := 1 + perIndent*min(outline.Indent(below.Text), 100)
	if previous != "" {
		cost += inParagraph
	}
	if code == "" || code == "end" || strings.ContainsAny(code[:1], "{})]") || outline.IsPreface(previous) {
		cost += notAtAStart
	}
	if above.Kind != Kept && below.Kind != Kept {
		cost += inChange
	}
	return cost
}
