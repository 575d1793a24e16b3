package answer

import (
	"strings"

	"github.com/clawrun/clawrun/state"
)

// severityOf maps the words of other scales onto ours. Anything else counts as high, so that
// an odd or missing word cannot turn a finding into a pass.
func severityOf(finding any) state.Severity {
	object, _ := finding.(map[string]any)
	word, _ := lookUp(object, "severity").(string)
	switch strings.ToLower(strings.TrimSpace(word)) {
	case "critical", "blocker", "blocking", "fatal", "severe", "urgent", "p0", "s0", "sev0":
		return state.SeverityCritical
	case "medium", "moderate", "warning", "warn", "normal", "p2":
		return state.SeverityMedium
	case "low", "minor", "trivial", "nit", "nitpick", "info", "informational", "note", "hint", "suggestion", "style", "p3", "p4":
		return state.SeverityLow
	default:
		return state.SeverityHigh
	}
}
