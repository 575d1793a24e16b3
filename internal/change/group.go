package change

import (
	"slices"

	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/rules"
)

// Group is the part of a change that one prompt shows. It is safe for concurrent use.
type Group struct {
	frame    *frame
	pieces   []*piece
	excerpts []excerpt
	shows    []string
	// shown holds, by path, the numbers of the unchanged lines that are shown.
	shown map[string]map[int]bool
	code  string
	// contextBytes is how much of code is unchanged lines.
	contextBytes int
}

// newGroup shows the pieces with at most contextLimit bytes of unchanged lines.
func newGroup(shared *frame, pieces []*piece, excerpts []excerpt, contextLimit int) *Group {
	room := shared.room - sizeOfRules(shared.rulesOf(pieces))
	for _, p := range pieces {
		room -= p.size()
	}
	chosen := choose(pieces, excerpts, min(room, contextLimit))
	g := &Group{frame: shared, pieces: pieces, excerpts: excerpts, code: chosen.String(), contextBytes: chosen.size}
	g.shown = map[string]map[int]bool{}
	for _, file := range chosen.files() {
		g.shows, g.shown[file.path] = append(g.shows, file.path), chosen.shown[file]
	}
	slices.Sort(g.shows)
	return g
}

// Paths returns the changed paths, sorted. A file whose change is too large for one group is in several.
func (g *Group) Paths() []string {
	paths := make([]string, len(g.pieces))
	for i, p := range g.pieces {
		paths[i] = p.path
	}
	return paths
}

// ChangedLines returns how many changed lines of each of Paths the group answers for.
func (g *Group) ChangedLines() map[string]int {
	counts := make(map[string]int, len(g.pieces))
	for _, p := range g.pieces {
		counts[p.path] = p.changedLines()
	}
	return counts
}

// Rules returns the team's rules for Paths. The group has left room for them as Guidance.Rules.
func (g *Group) Rules() rules.Choice { return g.frame.rulesOf(g.pieces) }

// Shows returns every path that the question shows, sorted. The caller must not change the list.
func (g *Group) Shows() []string { return g.shows }

// ShowsLine reports whether the question shows a line that the change leaves as it is.
func (g *Group) ShowsLine(path string, line int) bool { return g.shown[path][line] }

// Code returns the part of the question that shows the change.
func (g *Group) Code() string { return g.code }

// Shared returns the start of Prompt, which is the same in every lane.
func (g *Group) Shared(guidance Guidance) string { return prompt.ChangePreamble(guidance) + g.code }

// Question returns the instructions and the code: all of Prompt but the hints and the closing words.
func (g *Group) Question(guidance Guidance) string {
	return g.Shared(guidance) + prompt.LaneAdvice(guidance)
}

// Prompt returns what is shared, then the hints that fit the budget, the closing words and the lane's guidance.
func (g *Group) Prompt(guidance Guidance, hints Hints) string {
	ending, _ := g.ending(g.Question(guidance), hints)
	return g.Shared(guidance) + ending + prompt.LaneAdvice(guidance)
}

// EarlierShown returns how many of hints.Earlier, from the first on, Prompt has room for.
// A reviewer's silence says nothing about the others.
func (g *Group) EarlierShown(guidance Guidance, hints Hints) int {
	_, count := g.ending(g.Question(guidance), hints)
	return count
}

func (g *Group) ending(question string, hints Hints) (string, int) {
	var others []string
	own := g.ChangedLines()
	for _, change := range g.frame.diff.Changes {
		if _, isOwn := own[change.Path]; !isOwn {
			others = append(others, prompt.ShowPath(change.Path)+" ("+string(change.Kind)+")")
		}
	}
	return prompt.ChangeEnding(hints, others, min(g.frame.budget-len(question), prompt.MaxHintBytes))
}

// Halves returns two smaller groups with the same changed lines, for a reviewer that finds this
// one too long. A single change that cannot be divided gives one group with less around it.
// It reports false if nothing is left to take away.
func (g *Group) Halves() ([]*Group, bool) {
	pieces, at := g.pieces, 1
	if len(pieces) == 1 {
		pieces = pieces[0].halves()
	} else {
		total := 0
		for _, p := range pieces {
			total += p.size()
		}
		for size := pieces[0].size(); at < len(pieces)-1 && 2*size+pieces[at].size() <= total; at++ {
			size += pieces[at].size()
		}
	}
	half := func(pieces []*piece) *Group {
		return newGroup(g.frame, pieces, g.excerptsFor(pieces), g.contextBytes/2)
	}
	switch {
	case pieces != nil:
		return []*Group{half(pieces[:at]), half(pieces[at:])}, true
	case g.contextBytes >= minRoom:
		return []*Group{half(g.pieces)}, true
	default:
		return nil, false
	}
}

// excerptsFor keeps the related code that was found, and surrounds only the hunks of pieces.
func (g *Group) excerptsFor(pieces []*piece) []excerpt {
	excerpts := slices.DeleteFunc(slices.Clone(g.excerpts), func(e excerpt) bool { return e.tier != related })
	for _, p := range pieces {
		excerpts = append(excerpts, p.surroundings()...)
	}
	return excerpts
}
