package change

import (
	"cmp"
	"math"
	"slices"

	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
)

const (
	// baseAllowance is the room for related code that the smallest change gets.
	// A larger change gets half of its own size more.
	baseAllowance = 16_000
	// minMerit keeps a small change from being padded with whatever fits.
	minMerit = 0.35
)

// page is the unchanged lines that a group shows.
type page struct {
	// pieces holds the group's own files.
	pieces map[*source]*piece
	diff   *repo.Diff
	shown  map[*source]map[int]bool
	// size is at least what the lines and their headers take.
	size int
}

// choose fills a page with the best excerpts that fit in room.
func choose(diff *repo.Diff, pieces []*piece, excerpts []excerpt, room int) *page {
	p := &page{diff: diff, pieces: map[*source]*piece{}, shown: map[*source]map[int]bool{}}
	allowance := baseAllowance
	for _, own := range pieces {
		p.pieces[own.source], p.shown[own.source] = own, map[int]bool{}
		allowance += int(own.importance() * float64(own.size()) / 2)
	}
	tiers := map[tier][]excerpt{}
	for _, e := range excerpts {
		if p.pieces[e.origin.source] != nil && (e.vital || !p.isForeign(e.file)) {
			tiers[e.tier] = append(tiers[e.tier], e)
		}
	}
	for _, t := range []tier{hunkMargin, enclosing} {
		slices.SortStableFunc(tiers[t], func(a, b excerpt) int { return cmp.Compare(b.score, a.score) })
		for _, e := range tiers[t] {
			p.take(e, room)
		}
	}
	// Merit sets a score against the cube root of the cost, so that neither scraps nor bulk win.
	type ranked struct {
		excerpt
		merit float64
	}
	var rest []ranked
	for _, e := range tiers[related] {
		const overhead = 200
		if merit := e.score / math.Cbrt(float64(p.cost(e)+overhead)); merit >= minMerit {
			rest = append(rest, ranked{e, merit})
		}
	}
	slices.SortStableFunc(rest, func(a, b ranked) int { return cmp.Compare(b.merit, a.merit) })
	limit := min(room, p.size+allowance)
	for _, e := range rest {
		if !p.shown[e.file][e.focus] {
			p.take(e.excerpt, limit)
		}
	}
	return p
}

// isForeign reports whether a file has changed and is no part of this group. Its lines are
// shown without numbers, so that an edit elsewhere in it leaves this group's question alone.
func (p *page) isForeign(file *source) bool { return file.added != nil && p.pieces[file] == nil }

// missing returns the lines of an excerpt that the page lacks and may show, in order.
func (p *page) missing(e excerpt) []int {
	var numbers []int
	shown, isOwn := p.shown[e.file], p.pieces[e.file] != nil
	isBlank := func(number int) bool {
		return number >= 1 && number <= len(e.file.lines) && e.file.lines[number-1] == ""
	}
	for _, s := range e.spans {
		// A blank line between two excerpts is no gap worth marking.
		if isBlank(s.start-1) && (shown[s.start-2] || isOwn && e.file.added[s.start-2]) {
			s.start--
		}
		if isBlank(s.end+1) && (shown[s.end+2] || isOwn && e.file.added[s.end+2]) {
			s.end++
		}
		for number := max(1, s.start); number <= min(s.end, len(e.file.lines)); number++ {
			if !shown[number] && !e.file.hidden[number] && (!isOwn || !e.file.added[number]) {
				numbers = append(numbers, number)
			}
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

func (p *page) cost(e excerpt) int {
	cost, numbers := 0, p.missing(e)
	if p.shown[e.file] == nil {
		cost = len(p.header(e.file))
	}
	for i, number := range numbers {
		if cost += p.row(e.file, number).Size(); i == 0 || numbers[i-1] != number-1 {
			cost += len(prompt.Elision)
		}
	}
	return cost
}

// take adds an excerpt if the page then stays within limit.
func (p *page) take(e excerpt, limit int) {
	cost, numbers := p.cost(e), p.missing(e)
	if len(numbers) == 0 || p.size+cost > limit {
		return
	}
	if p.shown[e.file] == nil {
		p.shown[e.file] = map[int]bool{}
	}
	for _, number := range numbers {
		p.shown[e.file][number] = true
	}
	p.size += cost
}
