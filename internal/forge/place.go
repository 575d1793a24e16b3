package forge

import (
	"fmt"
	"path"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// draft is an inline comment that a finding should have.
type draft struct {
	subject string
	comment InlineComment
}

// drafts returns a comment for each of the worst active findings that cite a changed line.
func (p *publication) drafts() []draft {
	var drafts []draft
	for _, item := range p.report.Listed() {
		if !item.Active() {
			continue
		}
		for _, evidence := range item.Finding.Evidence {
			first, last, ok := changedLines(p.diff, evidence)
			if !ok {
				continue
			}
			comment := InlineComment{Path: path.Join(p.prefix, evidence.Path), FirstLine: first, LastLine: last, Body: p.findingBody(item)}
			drafts = append(drafts, draft{subject: subjectOf(item), comment: comment})
			break
		}
	}
	if len(drafts) > maxInline {
		p.notes = append(p.notes, fmt.Sprintf("Only the worst %d of %d findings on changed lines have an inline comment.", maxInline, len(drafts)))
	}
	return drafts[:min(len(drafts), maxInline)]
}

// changedLines returns the part of evidence that lies in one hunk, since a forge takes no other lines.
func changedLines(diff *repo.Diff, evidence state.Evidence) (first, last int, ok bool) {
	change, _ := diff.Change(evidence.Path)
	if change.Kind == repo.Deleted || evidence.StartLine <= 0 {
		return 0, 0, false
	}
	start, end := int(evidence.StartLine), int(max(evidence.StartLine, evidence.EndLine))
	for _, hunk := range change.Hunks {
		from, to := hunk.Start, hunk.Start+hunk.Count-1
		if hunk.Count == 0 {
			// A removal has no new line, but the forge's diff shows the lines on either side of it.
			from, to = hunk.Start-1, hunk.Start
		}
		if first, last = max(from, start), min(to, end); first <= last {
			return first, last, true
		}
	}
	return 0, 0, false
}
