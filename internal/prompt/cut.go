package prompt

import (
	"strings"

	"github.com/clawrun/clawrun/internal/outline"
)

// sizeAt is what row i adds to a part that starts with rows[0].
func sizeAt(rows []row, i int) int {
	if i == 0 || rows[i].file != rows[i-1].file {
		return headerSize(rows[i].file) + rows[i].size()
	}
	return rows[i].size()
}

// nextCut returns how many rows go into the next part: all if they fit, else up to
// the best cut that fills at least a third of the room.
func nextCut(rows []row, room int) int {
	size, earliest := 0, 1
	for i := range rows {
		if size += sizeAt(rows, i); size > room && i > 0 {
			return bestCut(rows, min(earliest, i), i)
		}
		if size < room/3 {
			earliest = i + 2
		}
	}
	return len(rows)
}

// minPiece is the length under which a single line is not divided further.
const minPiece = 128

// halve cuts rows near their middle. Both results are empty if they cannot be cut.
func halve(rows []row) (first, second []row) {
	if len(rows) == 1 && len(rows[0].text) >= 2*minPiece {
		head, tail := rows[0].divide(len(rows[0].text) / 2)
		return []row{head}, []row{tail}
	}
	if len(rows) < 2 {
		return nil, nil
	}
	total := 0
	for i := range rows {
		total += sizeAt(rows, i)
	}
	size, earliest, latest := 0, 1, 1
	for i := range len(rows) - 1 {
		size += sizeAt(rows, i)
		if size < total/3 {
			earliest = i + 2
		}
		if size <= total*2/3 {
			latest = i + 1
		}
	}
	cut := bestCut(rows, min(earliest, latest), latest)
	return rows[:cut], rows[cut:]
}

// bestCut returns the last of the cheapest rows, from earliest to latest, to cut before.
func bestCut(rows []row, earliest, latest int) int {
	best, lowest := latest, cutCost(&rows[latest-1], &rows[latest])
	for i := latest - 1; i >= earliest; i-- {
		if cost := cutCost(&rows[i-1], &rows[i]); cost < lowest {
			best, lowest = i, cost
		}
	}
	return best
}

// cutCost says how much a cut between two rows harms understanding. In any language a
// declaration starts at a shallow line after a blank one, its comment included.
func cutCost(above, below *row) int {
	const (
		perIndent   = 4
		inParagraph = 6
		notAtAStart = 1_000
		inChange    = 10_000
		inLine      = 100_000
	)
	switch {
	case above.file != below.file:
		return 0
	case below.resumed:
		return inLine
	}
	code, previous := strings.TrimSpace(below.text), strings.TrimSpace(above.text)
	cost := 1 + perIndent*min(outline.Indent(below.text), 100)
	if previous != "" {
		cost += inParagraph
	}
	if code == "" || code == "end" || strings.ContainsAny(code[:1], "{})]") || outline.IsPreface(previous) {
		cost += notAtAStart
	}
	if above.kind != keptRow && below.kind != keptRow {
		cost += inChange
	}
	return cost
}
