package history

import (
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	maxExcerpts      = 500
	maxExcerptLines  = 24
	maxExcerptWidth  = 400
	excerptSurrounds = 3
)

// AddExcerpts shows the code of the worst findings, but never that of a likely secret file.
func (h *Findings) AddExcerpts(items []report.Item) {
	byPath := map[string][]*report.Item{}
	for i := range items[:min(len(items), maxExcerpts)] {
		if finding := &items[i].Finding; mayShowCode(finding) {
			byPath[findings.CitedPath(finding)] = append(byPath[findings.CitedPath(finding)], &items[i])
		}
	}
	for path, citing := range byPath {
		content, err := h.snapshot.Read(path)
		if err != nil {
			continue
		}
		// A private key is recognised only as a whole, so the file is redacted before it is cut.
		lines := text.Lines([]byte(h.session.Redact(text.Decode(content))))
		for _, item := range citing {
			item.Excerpt = excerptOf(lines, item.Finding.Evidence[0])
		}
	}
}

func mayShowCode(finding *state.Finding) bool {
	path := findings.CitedPath(finding)
	isCredential := finding.Category == state.CategorySecurity && slices.Contains(finding.Lanes, findings.BuiltinLane)
	return path != "" && finding.Evidence[0].StartLine != 0 && !mapper.LikelySecret(path) &&
		finding.Status != state.FindingFixed && !isCredential
}

// excerptOf returns nil if the cited lines are not there.
func excerptOf(lines []string, cited state.Evidence) *report.Excerpt {
	first := max(1, int(cited.StartLine)-excerptSurrounds)
	last := min(len(lines), int(max(cited.StartLine, cited.EndLine))+excerptSurrounds, first+maxExcerptLines-1)
	if first > last {
		return nil
	}
	excerpt := &report.Excerpt{Start: first}
	for _, line := range lines[first-1 : last] {
		// A copy lets go of the file.
		excerpt.Lines = append(excerpt.Lines, strings.Clone(text.Clip(line, maxExcerptWidth)))
	}
	return excerpt
}
