package report

import (
	"io"
	"path"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// qualityIssue is an entry of GitLab's Code Quality report.
type qualityIssue struct {
	Description string `json:"description"`
	CheckName   string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
			End   int `json:"end"`
		} `json:"lines"`
	} `json:"location"`
}

// writeCodeQuality leaves out what is resolved or refuted, since the format cannot say so.
func writeCodeQuality(w io.Writer, r *Report) error {
	issues := []qualityIssue{}
	for _, item := range r.sorted(func(item Item) bool { return item.Finding.Status.Unresolved() && !item.Refuted() }) {
		f, place := item.Finding, item.place()
		issue := qualityIssue{
			Description: text.OneLine(f.Title), CheckName: "clawrun/" + string(f.Category), Fingerprint: f.ID, Severity: qualitySeverity(f.Severity),
		}
		issue.Location.Path = path.Join(".", r.Prefix, place.Path)
		issue.Location.Lines.Begin, issue.Location.Lines.End = lineRange(place)
		issues = append(issues, issue)
	}
	return writeJSON(w, issues, "  ")
}

// lineRange is for formats that want a line: a finding on a whole file points at the first.
func lineRange(e state.Evidence) (first, last int) {
	first = max(1, int(e.StartLine))
	return first, max(first, int(e.EndLine))
}

func qualitySeverity(severity state.Severity) string {
	switch severity {
	case state.SeverityCritical:
		return "blocker"
	case state.SeverityHigh:
		return "critical"
	case state.SeverityMedium:
		return "major"
	default:
		return "minor"
	}
}
