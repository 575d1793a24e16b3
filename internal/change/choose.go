package change

import (
	"cmp"
	"slices"

	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
)

// allowanceFor returns the room for related code. A reviewer that can look things up does better to choose for itself.
func allowanceFor(pieces []*piece, canLookUp bool) int {
	if canLookUp {
		return 4_000
	}
	allowance := 16_000
	for _, p := range pieces {
		allowance += p.size() / 2
	}
	return allowance
}

// page is the unchanged lines that a group shows.
type page struct {
	// pieces holds the group's own files.
	pieces map[*source]*piece
	diff   *repo.Diff
	shown  map[*source]map[int]bool
	// size is at least what the lines and their headers take.
	size int
}

// choose fills a page with the first excerpts that fit in room. Related code takes at most allowance.
func choose(diff *repo.Diff, pieces []*piece, excerpts []excerpt, room, allowance int) *page {
	p := &page{diff: diff, pieces: map[*source]*piece{}, shown: map[*source]map[int]bool{}}
	for _, own := range pieces {
		p.pieces[own.source], p.shown[own.source] = own, map[int]bool{}
	}
	excerpts = slices.DeleteFunc(slices.Clone(excerpts), func(e excerpt) bool { return p.pieces[e.origin.source] == nil })
	slices.SortStableFunc(excerpts, func(a, b excerpt) int { return cmp.Or(cmp.Compare(a.tier, b.tier), a.rank-b.rank) })
	for i, e := range excerpts {
		if e.tier == related && (i == 0 || excerpts[i-1].tier != related) {
			room = min(room, p.size+allowance)
		}
		p.take(e, room)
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
