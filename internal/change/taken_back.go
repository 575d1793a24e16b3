package change

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// takenBack is the kind of an edit that shows what a push took out of the change.
const takenBack repo.ChangeKind = "taken back"

// takenBackEdits returns one edit for each file of the units that were taken back.
// The rest of the change was read beside them, and may have relied on them.
func (c *Change) takenBackEdits(selection Selection) (edits []*edit) {
	byPath := map[string][]*Unit{}
	for _, unit := range selection.TakenBack {
		byPath[unit.Path] = append(byPath[unit.Path], unit)
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		units, old := byPath[path], newSource(path, c.files.tree.MaskLines(selection.Before[path]))
		var lines []string
		if content, err := c.files.tree.Read(path); err == nil && c.files.mayShow(path) {
			lines = text.Lines(content)
		}
		e := &edit{
			source: newSource(path, lines), change: repo.Change{Path: path, Kind: takenBack}, before: func() *source { return old },
			units: units, own: units, notes: []string{noteOnTakenBack(units)}, rules: c.RulesFor(path),
		}
		e.added = map[int]bool{}
		e.rows = slices.DeleteFunc(prompt.ChangedRows(lines, repo.HunksBetween(old.lines, lines)), func(r prompt.Row) bool {
			return r.Kind != prompt.Removed || !slices.ContainsFunc(units, func(unit *Unit) bool { return unit.Start <= r.Number && r.Number <= unit.End })
		})
		e.withhold(old.lines)
		edits = append(edits, e)
	}
	return edits
}

func noteOnTakenBack(units []*Unit) string {
	const maxNames = 3
	var names []string
	for _, unit := range units {
		if unit.Name != "" && len(names) < maxNames {
			names = append(names, text.Clip(unit.Name, maxTargetBytes/maxNames))
		}
	}
	return "an earlier push changed " + cmp.Or(strings.Join(names, ", "), "this file") + ", and that has been taken back"
}

// placeOf returns the lines that now stand where a unit was.
func (s *source) placeOf(unit *Unit) span {
	for _, b := range s.blocks() {
		if b.Name != "" && b.Name == unit.Name {
			return span{b.Start, b.End}
		}
	}
	return span{unit.Start, unit.Start}.widened(plainWindow)
}
