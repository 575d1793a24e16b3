package change

import (
	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/rules"
)

// frame is what the groups of one change share.
type frame struct {
	diff  *repo.Diff
	rules rules.Set
	// room limits the code and the rules of a prompt.
	room int
}

// capacity is how much of the room hunks may take. The rest is kept for related code.
func (f *frame) capacity() int { return f.room * 4 / 5 }

// rulesOf returns the rules of a group of these pieces.
func (f *frame) rulesOf(pieces []*piece) rules.Choice {
	return f.rules.Join(lists.Map(pieces, func(p *piece) rules.Choice { return p.rules }))
}

func sizeOfRules(choice rules.Choice) int { return prompt.SizeOfRules(choice.Text()) }

// fits is false for two pieces of one file, which would need one header.
func (f *frame) fits(all []placed) bool {
	var pieces []*piece
	seen, left := map[*edit]bool{}, f.capacity()
	for _, p := range all {
		if left -= p.weight; left < 0 || seen[p.edit] {
			return false
		}
		pieces, seen[p.edit] = append(pieces, p.piece), true
	}
	return sizeOfRules(f.rulesOf(pieces)) <= left
}
