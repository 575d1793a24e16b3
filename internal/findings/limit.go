package findings

import (
	"cmp"

	"github.com/clawrun/clawrun/state"
)

// Drop is a reported finding that was not kept.
type Drop struct {
	Feature string `json:"feature"`
	Title   string `json:"title,omitempty"`
	Reason  string `json:"reason"`
}

// WorstFirst orders findings by severity and then by confidence.
func WorstFirst(a, b state.Finding) int {
	return cmp.Or(cmp.Compare(a.Severity.Rank(), b.Severity.Rank()), cmp.Compare(a.Confidence.Rank(), b.Confidence.Rank()))
}

// Limit bounds how many findings of one feature are kept.
type Limit struct {
	Max int
	// IsDismissed and IsExisting describe a finding in this run.
	IsDismissed, IsExisting func(*state.Finding) bool
}

// Apply keeps the first findings. New and existing ones each have an allowance, and what is
// dismissed or refuted takes none, so that neither can crowd out a new defect.
func (l Limit) Apply(findings []state.Finding) (kept, cut []state.Finding) {
	taken := map[bool]int{}
	for _, finding := range findings {
		if !l.IsDismissed(&finding) && NeedsAttention(&finding) {
			existing := l.IsExisting(&finding)
			if taken[existing]++; taken[existing] > l.Max {
				cut = append(cut, finding)
				continue
			}
		}
		kept = append(kept, finding)
	}
	return kept, cut
}
