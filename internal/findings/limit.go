package findings

import (
	"cmp"

	"github.com/clawrun/clawrun/state"
)

// MayGate reports whether a severity, which may be unknown, can be at or above a threshold.
func MayGate(severity, failOn state.Severity) bool { return severity.Rank() <= failOn.Rank() }

// WorstFirst orders findings by severity and then by confidence.
func WorstFirst(a, b Reported) int {
	x, y := &a.Finding, &b.Finding
	return cmp.Or(cmp.Compare(x.Severity.Rank(), y.Severity.Rank()), cmp.Compare(x.Confidence.Rank(), y.Confidence.Rank()))
}

// Limit keeps the first findings of a feature, and every one that gates. New and existing ones each
// have an allowance, and what is resolved or refuted takes none, so that neither crowds out a new defect.
func Limit(all []Reported, allowance int, failOn state.Severity) (kept, cut []Reported) {
	taken := map[bool]int{}
	for _, reported := range all {
		if NeedsAttention(&reported.Finding) {
			if taken[reported.Existing]++; taken[reported.Existing] > allowance && !reported.Gates(failOn) {
				cut = append(cut, reported)
				continue
			}
		}
		kept = append(kept, reported)
	}
	return kept, cut
}
