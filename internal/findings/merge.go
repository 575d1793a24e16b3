package findings

import (
	"slices"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/state"
)

// Report is the findings of one answer.
type Report struct {
	Lane     string
	Findings []answer.Finding
}

// Merge joins the reports of one problem, and gives each the id that its code already has.
// finished names the lanes that read everything this time.
func (k *Known) Merge(reports []Report, finished []string) []state.Finding {
	answers := make([][]answer.Finding, len(reports))
	for i, report := range reports {
		answers[i] = report.Findings
	}
	var merged []state.Finding
	for _, match := range k.Index.Identify(answers) {
		finding := RecordOf(match.Finding)
		finding.ID, finding.Signature, finding.Anchor = match.ID, match.Signature, match.Anchor
		for _, i := range match.From {
			if !slices.Contains(finding.Lanes, reports[i].Lane) {
				finding.Lanes = append(finding.Lanes, reports[i].Lane)
			}
		}
		merged = append(merged, k.mergeWithStored(finding, finished))
	}
	return merged
}

// mergeWithStored keeps the more severe report that another lane made of the same file in
// an earlier run, as it would have been kept had both lanes run together.
func (k *Known) mergeWithStored(finding state.Finding, finished []string) state.Finding {
	stored, found := k.Get(finding.ID)
	if !found || k.Forged[finding.ID] || stored.Severity.Rank() >= finding.Severity.Rank() {
		return finding
	}
	sameFile := stored.Anchor != nil && finding.Anchor != nil && stored.Anchor.File == finding.Anchor.File &&
		CitedPath(stored) == CitedPath(&finding)
	if !sameFile || !slices.ContainsFunc(stored.Lanes, func(name string) bool { return !slices.Contains(finished, name) }) {
		return finding
	}
	merged := RecordOf(ClaimOf(stored))
	merged.ID, merged.Signature, merged.Anchor = finding.ID, finding.Signature, stored.Anchor
	merged.Lanes = finding.Lanes
	for _, evidence := range finding.Evidence {
		if !slices.Contains(merged.Evidence, evidence) {
			merged.Evidence = append(slices.Clip(merged.Evidence), evidence)
		}
	}
	return merged
}
