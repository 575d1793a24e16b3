package change

import (
	"github.com/clawrun/clawrun/internal/prompt"
)

// margin is how many unchanged lines on each side of a hunk count towards its size.
const margin = 3

// piece is the changed rows of one file that go into one group: all, unless they are too many.
type piece struct {
	*edit
	rows []prompt.Row
	// index counts the pieces of the file that come before this one.
	index   int
	partial bool
}

// size is what the piece takes of a prompt without any unchanged line.
func (p *piece) size() int { return len(p.header(p.partial)) + prompt.SizeOfRows(p.rows) }

// weight is size with the hunks' margins.
func (p *piece) weight() int {
	weight := len(p.header(p.partial))
	for i := range p.rows {
		weight += p.weightAt(p.rows, i)
	}
	return weight
}

// weightAt is what rows[i] adds to the rows before it.
func (e *edit) weightAt(rows []prompt.Row, i int) int {
	weight, from := rows[i].Size(), 1
	if i > 0 {
		from = rows[i-1].After()
	}
	if i == 0 || from < rows[i].At {
		weight += len(prompt.Elision)
	}
	for number := max(from, rows[i].At-2*margin); number < rows[i].At; number++ {
		if !e.hidden[number] && !e.added[number] {
			weight += e.kept(number).Size()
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
		if !r.Resumed {
			count++
		}
	}
	return count
}

// hunks returns the runs of rows that no unchanged line parts.
func (p *piece) hunks() [][]prompt.Row {
	var hunks [][]prompt.Row
	start := 0
	for i, r := range p.rows {
		if i+1 == len(p.rows) || r.After() < p.rows[i+1].At {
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
	var pieces []*piece
	for i, rows := range prompt.Cut(prompt.DivideLong(e.rows, room-len(prompt.Elision)), room, e.weightAt) {
		pieces = append(pieces, &piece{edit: e, rows: rows, index: i, partial: true})
	}
	return pieces
}

// halves cuts a piece near its middle, or returns nil.
func (p *piece) halves() []*piece {
	first, second := prompt.Halve(p.rows)
	if len(first) == 0 {
		return nil
	}
	return []*piece{
		{edit: p.edit, rows: first, index: p.index, partial: true},
		{edit: p.edit, rows: second, index: p.index + 1, partial: true},
	}
}
