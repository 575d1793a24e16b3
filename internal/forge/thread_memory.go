package forge

import (
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// threadMemory is what an inline comment remembers of the code that its finding cited.
type threadMemory struct {
	Evidence state.Evidence `json:"evidence"`
	Anchor   *state.Anchor  `json:"anchor,omitempty"`
	Away     bool           `json:"away,omitempty"`
	// Moved is set while that code is no longer where the comment stands.
	Moved bool `json:"moved,omitempty"`
	// Shown is the gist of what the comment says.
	Shown string `json:"shown,omitempty"`
	// Suggestion is the fence's info string. It holds for the code that the comment was posted on, and no other.
	Suggestion string `json:"suggestion,omitempty"`
	// Finding is set while it is open, in case someone deletes the summary.
	Finding *state.Finding `json:"finding,omitempty"`
}

func memoryOf(item report.Item, at report.Placement) threadMemory {
	memory := threadMemory{Anchor: item.Finding.Anchor, Away: at.Away, Suggestion: at.Suggestion}
	if len(item.Finding.Evidence) > 0 {
		memory.Evidence = withoutCode(item.Finding.Evidence[0])
	}
	return memory
}

// citesSameCode reports whether a finding cites the very lines that the comment remembers.
func (m threadMemory) citesSameCode(item report.Item) bool {
	now := memoryOf(item, report.Placement{})
	if m.Anchor == nil || now.Anchor == nil {
		return m.Evidence == now.Evidence
	}
	return m.Anchor.Code == now.Anchor.Code && m.Evidence.Path == now.Evidence.Path &&
		m.Evidence.EndLine-m.Evidence.StartLine == now.Evidence.EndLine-now.Evidence.StartLine
}
