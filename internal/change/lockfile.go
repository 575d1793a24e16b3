package change

import (
	"fmt"

	"github.com/clawrun/clawrun/internal/lockfile"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/text"
)

const maxSummaryBytes = 6000

// summarize gives a lockfile's edit rows that say what it does to packages, in place of its lines.
func (e *edit) summarize(old []string) *Gap {
	summary, omitted := lockfile.Summarize(old, e.lines, maxSummaryBytes)
	e.rows, e.hidden, e.isSummary = nil, map[int]bool{}, true
	for number := range e.lines {
		e.hidden[number+1] = true
	}
	at := 1
	for _, line := range summary {
		row := prompt.Row{Kind: prompt.Added, Number: line.Line, At: line.Line, Text: text.Visible(line.Text)}
		if line.Removed {
			row.Kind, row.At = prompt.Removed, at
		}
		e.rows, at = append(e.rows, row), row.After()
	}
	reason := "a lockfile's hashes"
	if omitted > 0 {
		reason += fmt.Sprintf(" and %d lesser differences", omitted)
	}
	e.notes = append(e.notes, "a summary, without "+reason)
	return &Gap{Path: e.path, Reason: reason, ChangedLines: max(0, e.change.CountLines()-len(e.rows)), ByRule: true}
}
