package change

import (
	"strings"

	"github.com/clawrun/clawrun/internal/outline"
	"github.com/clawrun/clawrun/internal/prompt"
)

// margin is how many unchanged lines on each side of a hunk count towards its size.
const margin = 3

// piece is the changed rows of one file that go into one group: all, unless they are too many.
type piece struct {
	*edit
	rows []row
	// index counts the pieces of the file that come before this one.
	index   int
	partial bool
}

// size is what the piece takes of a prompt without any unchanged line.
func (p *piece) size() int { return len(p.header(p.partial)) + sizeOfRows(p.rows) }

// weight is size with the hunks' margins.
func (p *piece) weight() int {
	weight := len(p.header(p.partial))
	for i := range p.rows {
		weight += p.weightAt(p.rows, i)
	}
	return weight
}

// weightAt is what rows[i] adds to the rows before it.
func (e *edit) weightAt(rows []row, i int) int {
	weight, from := rows[i].size(), 1
	if i > 0 {
		from = rows[i-1].after()
	}
	if i == 0 || from < rows[i].at {
		weight += len(prompt.Elision)
	}
	for number := max(from, rows[i].at-2*margin); number < rows[i].at; number++ {
		if !e.hidden[number] && !e.added[number] {
			weight += len(prompt.KeptPrefix(number)) + len(e.kept(number)) + 1
		}
	}
	return weight
}

func (p *piece) changedLines() int {
	count := 0
	if p.index == 0 {
		count = p.unlisted
	}
	for _, r := range p.rows {
		if !r.resumed {
			count++
		}
	}
	return count
}

// hunks returns the runs of rows that no unchanged line parts.
func (p *piece) hunks() [][]row {
	var hunks [][]row
	start := 0
	for i, r := range p.rows {
		if i+1 == len(p.rows) || r.after() < p.rows[i+1].at {
			hunks, start = append(hunks, p.rows[start:i+1]), i+1
		}
	}
	return hunks
}

// cut divides an edit into pieces whose size is within capacity.
func cut(e *edit, capacity int) []*piece {
	if whole := (&piece{edit: e, rows: e.rows}); len(e.rows) == 0 || whole.weight() <= capacity {
		return []*piece{whole}
	}
	room := capacity - len(e.header(true))
	var rows []row
	for _, r := range e.rows {
		for limit := room - len(prompt.Elision); r.size() > limit; {
			var head row
			head, r = r.divide(limit - len(r.prefix()) - 1)
			rows = append(rows, head)
		}
		rows = append(rows, r)
	}
	var pieces []*piece
	for len(rows) > 0 {
		count, weight := 1, e.weightAt(rows, 0)
		for ; count < len(rows); count++ {
			if weight += e.weightAt(rows, count); weight > room {
				count = bestCut(rows, (count+1)/2, count)
				break
			}
		}
		pieces = append(pieces, &piece{edit: e, rows: rows[:count], index: len(pieces), partial: true})
		rows = rows[count:]
	}
	return pieces
}

// bestCut returns the last of the best rows, from earliest to latest, to cut before: between
// hunks if it can, and else at the least indented start of a paragraph.
func bestCut(rows []row, earliest, latest int) int {
	cost := func(above, below row) int {
		const inParagraph = 1000
		switch {
		case above.after() < below.at:
			return 0
		case strings.TrimSpace(above.text) != "" || strings.TrimSpace(below.text) == "":
			return inParagraph + outline.Indent(below.text)
		default:
			return 1 + outline.Indent(below.text)
		}
	}
	best := latest
	for i := latest - 1; i >= earliest; i-- {
		if cost(rows[i-1], rows[i]) < cost(rows[best-1], rows[best]) {
			best = i
		}
	}
	return best
}

// minPart is the length under which a single line is not divided further.
const minPart = 128

// halves cuts a piece near its middle, or returns nil.
func (p *piece) halves() []*piece {
	rows := p.rows
	if len(rows) == 1 && len(rows[0].text) >= 2*minPart {
		head, tail := rows[0].divide(len(rows[0].text) / 2)
		rows = []row{head, tail}
	}
	if len(rows) < 2 {
		return nil
	}
	at := bestCut(rows, max(1, len(rows)/3), max(1, len(rows)*2/3))
	return []*piece{
		{edit: p.edit, rows: rows[:at], index: p.index, partial: true},
		{edit: p.edit, rows: rows[at:], index: p.index + 1, partial: true},
	}
}
