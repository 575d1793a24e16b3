package findings

import (
	"slices"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/state"
)

// Report is the findings of one answer.
type Report struct {
	Lane     string
	Findings []answer.Finding
	// ByModel is false for a linter and for the built-in checks.
	ByModel bool
	// ReadMore is set if the answer may rest on more than its prompt: on look-ups, or on what an agent read.
	ReadMore bool
	// Answer is the key of the stored answer, if that has a transcript.
	Answer string
	// Changed lists the changed files that the question was about, and Code is how it showed them.
	Changed []string
	Code    string
	// TeamRules are the rules that the question carried.
	TeamRules string
}

// Reported is one problem that a run's answers hold.
type Reported struct {
	// Finding has the id that its code already has, and the status that people's decisions give it here.
	Finding state.Finding
	// From is the first answer that reported it.
	From *Report
	// Existing means that it is older than the change under review.
	Existing bool
	// Replacement would fix it, in place of the lines of its first evidence.
	Replacement string

	// byTool is set if a linter or the built-in checks reported it.
	byTool bool
}

// Gates reports whether the finding fails a gate at this threshold.
func (r *Reported) Gates(failOn state.Severity) bool {
	return !r.Existing && NeedsAttention(&r.Finding) && MayGate(r.Finding.Severity, failOn)
}

// merge joins the reports of one problem.
func (k *Known) merge(reports []Report, leeway anchor.Leeway) []Reported {
	answers := make([][]answer.Finding, len(reports))
	for i, report := range reports {
		answers[i] = report.Findings
	}
	var merged []Reported
	for _, match := range k.Index.IdentifyWith(answers, leeway) {
		next := Reported{
			Finding: RecordOf(match.Finding), From: &reports[match.From[0]],
			Existing: match.Finding.Preexisting, Replacement: string(match.Finding.Replacement),
		}
		next.Finding.ID, next.Finding.Signature, next.Finding.Anchor = match.ID, match.Signature, match.Anchor
		for _, i := range match.From {
			next.byTool = next.byTool || !reports[i].ByModel
			if !slices.Contains(next.Finding.Lanes, reports[i].Lane) {
				next.Finding.Lanes = append(next.Finding.Lanes, reports[i].Lane)
			}
		}
		merged = append(merged, next)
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
