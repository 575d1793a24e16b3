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

// isEased reports whether a second pass refuted a finding or lowered its severity.
func isEased(finding *state.Finding) bool {
	return IsRefuted(finding) || finding.Verification != nil && finding.Verification.Severity != ""
}

// Regrade gives a finding the severity that its second pass gave it, if that is lower.
func Regrade(finding *state.Finding) {
	if check := finding.Verification; check != nil && check.Severity != "" && check.Severity.Rank() > finding.Severity.Rank() {
		finding.Severity = check.Severity
	}
}

// IsDoubtful reports whether a finding of a change may block only once a second pass has confirmed it.
func IsDoubtful(finding *state.Finding) bool {
	return finding.Change != "" && finding.Confidence == state.ConfidenceLow && !isToolsAlone(finding)
}

// AwaitsSecondPass reports whether a finding is doubtful and its second pass has failed. It then leaves a review incomplete.
func AwaitsSecondPass(finding *state.Finding) bool {
	return IsDoubtful(finding) && finding.Verification != nil && finding.Verification.Outcome == state.Unverified
}

// IsDismissal reports whether a status says that a finding needs no fix.
func IsDismissal(status state.FindingStatus) bool {
	return status == state.FindingFalsePositive || status == state.FindingWontFix
}

// Standing groups the statuses of findings, for every list and count.
type Standing string

// The standings. A finding that a second pass refuted counts as dismissed.
const (
	Open      Standing = "open"
	Fixed     Standing = "fixed"
	Dismissed Standing = "dismissed"
)

// Values lists every standing.
func (Standing) Values() []Standing { return []Standing{Open, Fixed, Dismissed} }

// StandingOf returns the standing of a finding whose status [Known.Current] or a run has given.
func StandingOf(finding *state.Finding) Standing {
	switch {
	case NeedsAttention(finding):
		return Open
	case finding.Status == state.FindingFixed:
		return Fixed
	default:
		return Dismissed
	}
}

// CitedPath is the file that a finding is about.
func CitedPath(finding *state.Finding) string {
	if len(finding.Evidence) == 0 {
		return ""
	}
	return finding.Evidence[0].Path
}

// FromClaim is a reviewer's report as a new, open finding.
func FromClaim(f answer.Finding) state.Finding {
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

// reword gives a finding the words, the place and the severity of another report of it.
func reword(f *state.Finding, from *state.Finding) {
	f.Title, f.Category, f.Severity, f.Confidence = from.Title, from.Category, from.Severity, from.Confidence
	f.Reasoning, f.Reproduction, f.Recommendation = from.Reasoning, from.Reproduction, from.Recommendation
	f.TestAnalysis, f.SuggestedTest, f.MinimumFixScope = from.TestAnalysis, from.SuggestedTest, from.MinimumFixScope
	f.Evidence, f.Anchor, f.Replacement = from.Evidence, from.Anchor, from.Replacement
}

// Worse returns the worse of two severities, of which either may be empty.
func Worse(a, b state.Severity) state.Severity {
	if a == "" || b != "" && b.Rank() < a.Rank() {
		return b
	}
	return a
}

// citedDigest is the digest of the cited file as it was reviewed, or "" for a deleted one.
func citedDigest(f *state.Finding) string {
	if f.Anchor == nil {
		return ""
	}
	return f.Anchor.File
}

func linesOf(piece state.Evidence) (start, end int) {
	return int(piece.StartLine), int(max(piece.StartLine, piece.EndLine))
}
