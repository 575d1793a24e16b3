package findings

import (
	"cmp"
	"fmt"

	"github.com/clawrun/clawrun/state"
)

// MayGate reports whether a severity, which may be unknown, can be at or above a threshold.
func MayGate(severity, failOn state.Severity) bool { return severity.Rank() <= failOn.Rank() }

// WorstFirst orders candidates by severity and then by confidence.
func WorstFirst(a, b Candidate) int {
	x, y := &a.Finding, &b.Finding
	return cmp.Or(cmp.Compare(x.Severity.Rank(), y.Severity.Rank()), cmp.Compare(x.Confidence.Rank(), y.Confidence.Rank()))
}

// Limit cuts all but the first candidates of each feature, and none that gates. New and existing ones each
// have an allowance, and what is resolved or refuted takes none, so that neither crowds out a new defect.
func Limit(all []Candidate, allowance int, failOn state.Severity) {
	type share struct {
		feature  string
		existing bool
	}
	taken := map[share]int{}
	for i := range all {
		c := &all[i]
		if c.Dropped != "" && !c.IsCut {
			continue
		}
		c.Dropped, c.IsCut = "", false
		own := share{c.Finding.FeatureID, c.Existing}
		if NeedsAttention(&c.Finding) {
			taken[own]++
			c.IsCut = taken[own] > allowance && !c.Gates(failOn)
		}
		if c.IsCut {
			c.Dropped = fmt.Sprintf("beyond the worst %d of this feature (review.maxFindingsPerFeature)", allowance)
		}
	}
}
