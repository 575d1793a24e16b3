package change

import (
	"slices"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/rules"
)

// Group is the part of a change that one prompt shows. It is safe for concurrent use.
type Group struct {
	frame    *frame
	pieces   []*piece
	excerpts []excerpt
	// allowance is the room for related code.
	allowance int
	shows     []string
	// shown holds the numbers of the unchanged lines that are shown.
	shown map[*source]map[int]bool
	code  string
	// contextBytes is how much of code is unchanged lines.
	contextBytes int
}

// newGroup shows the pieces, their surroundings and the related code that was found, with at most contextLimit bytes of unchanged lines.
func newGroup(shared *frame, pieces []*piece, found []excerpt, allowance, contextLimit int) *Group {
	room := shared.room - sizeOfRules(shared.rulesOf(pieces))
	excerpts := slices.DeleteFunc(slices.Clone(found), func(e excerpt) bool { return e.tier != related })
	for _, p := range pieces {
		room, excerpts = room-p.size(), append(excerpts, p.surroundings()...)
	}
	chosen := choose(shared.diff, pieces, excerpts, min(room, contextLimit), allowance)
	g := &Group{frame: shared, pieces: pieces, excerpts: excerpts, allowance: allowance, code: chosen.String(), contextBytes: chosen.size}
	g.shown = chosen.shown
	for file := range g.shown {
		g.shows = append(g.shows, file.path)
	}
	g.shows = slices.Compact(slices.Sorted(slices.Values(g.shows)))
	return g
}

// Paths returns the changed paths, sorted. A file whose change is too large for one group is in several.
func (g *Group) Paths() []string {
	paths := lists.Map(g.pieces, func(p *piece) string { return p.path })
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// ChangedLines returns how many changed lines of each of Paths the group answers for.
func (g *Group) ChangedLines() map[string]int {
	counts := make(map[string]int, len(g.pieces))
	for _, p := range g.pieces {
		counts[p.path] += p.changedLines()
	}
	return counts
}

// Rules returns the team's rules for Paths. The group has left room for them.
func (g *Group) Rules() rules.Choice { return g.frame.rulesOf(g.pieces) }

// Shows returns every path that the question shows, sorted. The caller must not change the list.
func (g *Group) Shows() []string { return g.shows }

// Code returns the part of the question that shows the change.
func (g *Group) Code() string { return g.code }

// OtherFiles describes the changed files that the group does not ask about.
func (g *Group) OtherFiles() (others []string) {
	own := g.ChangedLines()
	for _, change := range g.frame.diff.Changes {
		if _, isOwn := own[change.Path]; !isOwn {
			others = append(others, prompt.ShowPath(change.Path)+" ("+string(change.Kind)+")")
		}
	}
	return others
}

// Units returns the units of which the group asks about all or a part.
func (g *Group) Units() []*Unit {
	var units []*Unit
	for _, p := range g.pieces {
		own := map[*Unit]bool{}
		for _, r := range p.rows {
			for _, unit := range p.ofRow[idOf(r)] {
				own[unit] = true
			}
		}
		for _, unit := range p.units {
			if own[unit] || slices.Contains(p.own, unit) {
				units = append(units, unit)
			}
		}
	}
	return units
}

// Halves returns two smaller groups with the same changed lines, for a reviewer that finds this
// one too long. A single change that cannot be divided gives one group with less around it.
// It returns none if nothing is left to take away.
func (g *Group) Halves() []*Group {
	pieces := g.pieces
	if len(pieces) == 1 {
		pieces = pieces[0].halves()
	}
	half := func(pieces []*piece) *Group {
		return newGroup(g.frame, pieces, g.excerpts, g.allowance, g.contextBytes/2)
	}
	switch {
	case pieces != nil:
		at := prompt.Middle(pieces, (*piece).size)
		return []*Group{half(pieces[:at]), half(pieces[at:])}
	case g.contextBytes >= prompt.MinRoom:
		return []*Group{half(g.pieces)}
	default:
		return nil
	}
}
