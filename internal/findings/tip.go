package findings

import (
	"slices"

	"github.com/clawrun/clawrun/state"
)

// Tip is a change as its last round had it. Git knows by this that the change has merged, also after a squash.
type Tip struct {
	At      state.Timestamp `json:"at"`
	Base    string          `json:"base"`
	Grounds state.Grounds   `json:"grounds"`
}

// Tip returns nil for an empty change, which every branch has.
func (r *Round) Tip() *Tip {
	const maxFiles = 4
	if len(r.Diff.Changes) == 0 {
		return nil
	}
	var paths []string
	for _, unit := range slices.Concat(CodeUnits(r.Units), r.Units) {
		if len(paths) < maxFiles && !slices.Contains(paths, unit.Path) {
			paths = append(paths, unit.Path)
		}
	}
	tip := &Tip{At: r.At, Base: r.Diff.Base, Grounds: state.Grounds{Commit: r.head.Commit}}
	for _, path := range paths {
		Mark(&tip.Grounds, r.editsSince(r.Diff.Base, path))
	}
	return tip
}

// HasTip reports whether a change's lines are in this version.
func (v *Version) HasTip(tip *Tip) bool { return v.hasChange(&tip.Grounds) }
