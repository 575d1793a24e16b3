package findings

import (
	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/state"
)

// BuiltinLane is the lane of the built-in checks.
const BuiltinLane = "builtin"

// NeedsAttention reports whether a finding is unresolved and no second pass refuted it.
func NeedsAttention(finding *state.Finding) bool {
	return finding.Status.Unresolved() && !IsRefuted(finding)
}

// IsRefuted reports whether a second pass rejected a finding.
func IsRefuted(finding *state.Finding) bool {
	return finding.Verification != nil && finding.Verification.Outcome == state.Refuted
}

// CitedPath is the file that a finding is about.
func CitedPath(finding *state.Finding) string {
	if len(finding.Evidence) == 0 {
		return ""
	}
	return finding.Evidence[0].Path
}

// RecordOf is a reviewer's report as a new, open finding.
func RecordOf(f answer.Finding) state.Finding {
	return state.Finding{
		Title: f.Title, Category: f.Category, Severity: f.Severity, Confidence: f.Confidence, Evidence: f.Evidence,
		Reasoning: f.Reasoning, Reproduction: f.Reproduction, Recommendation: f.Recommendation,
		TestAnalysis: f.TestAnalysis, SuggestedTest: f.SuggestedTest, MinimumFixScope: f.MinimumFixScope,
		Status: state.FindingOpen,
	}
}

// ClaimOf is a finding as its reviewer worded it.
func ClaimOf(f *state.Finding) answer.Finding {
	return answer.Finding{
		Title: f.Title, Category: f.Category, Severity: f.Severity, Confidence: f.Confidence, Evidence: f.Evidence,
		Reasoning: f.Reasoning, Reproduction: f.Reproduction, Recommendation: f.Recommendation,
		TestAnalysis: f.TestAnalysis, SuggestedTest: f.SuggestedTest, MinimumFixScope: f.MinimumFixScope,
	}
}
