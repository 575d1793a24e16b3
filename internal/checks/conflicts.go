package checks

import (
	"path"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/state"
)

const (
	conflictStart = "<<<<<<< "
	conflictEnd   = ">>>>>>> "
)

// conflicts finds what git leaves in a file when a merge fails, even if half was removed.
// A line of equals signs alone is not enough: it also underlines headings.
func conflicts(file *source) []answer.Finding {
	if file.role == fixture || !containsAny(file.content, conflictStart, conflictEnd) {
		return nil
	}
	var findings []answer.Finding
	var number, opened int
	var inFence, openedInFence bool
	// A test may hold markers in a string, and a manual may show them in a fence.
	inString := file.role == sample && path.Ext(file.path) == ".go" && parseGo(file) == nil
	report := func(first, last int, fenced bool) {
		finding := conflictFinding(file, first, last)
		if fenced || inString {
			finding.Severity, finding.Confidence = state.SeverityLow, state.ConfidenceLow
		}
		findings = append(findings, finding)
	}
	prose := isProse(file.path)
	for line := range strings.Lines(file.content) {
		number++
		switch {
		case prose && (strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")):
			inFence = !inFence
		case strings.HasPrefix(line, conflictStart) && opened == 0:
			opened, openedInFence = number, inFence
		case strings.HasPrefix(line, conflictEnd) && opened != 0:
			report(opened, number, openedInFence)
			opened = 0
		case strings.HasPrefix(line, conflictEnd) && !prose: // In prose it is a deeply quoted reply.
			report(number, number, false)
		}
	}
	if opened != 0 {
		report(opened, opened, openedInFence)
	}
	return findings
}

func conflictFinding(file *source, first, last int) answer.Finding {
	finding := answer.Finding{
		Title:           "Unresolved merge conflict",
		Category:        state.CategoryBug,
		Severity:        state.SeverityHigh,
		Confidence:      state.ConfidenceHigh,
		Evidence:        file.evidence(first, last),
		Reasoning:       "These lines hold the markers that git writes when a merge or rebase cannot combine two changes.",
		Recommendation:  "Decide which change stays, or combine both, and remove the marker lines.",
		TestAnalysis:    "A test notices markers only in a file that it compiles or reads.",
		MinimumFixScope: "The marked lines.",
	}
	if first == last {
		finding.Confidence = state.ConfidenceMedium
		finding.Reasoning = "This line is a git conflict marker without its counterpart, so a merge was only partly resolved."
	}
	return finding
}
