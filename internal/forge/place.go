package forge

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// contextLines is how many unchanged lines a forge's diff shows on each side of a change.
const contextLines = 3

// maxOffset is how far a suggestion can reach on GitLab, which would replace fewer lines without a word.
const maxOffset = 100

// draft is an inline comment that a finding should have.
type draft struct {
	item    report.Item
	comment InlineComment
	at      report.Placement
	// hunk is the one that the comment stands in.
	hunk repo.Hunk
}

// drafts returns a comment, with no body yet, for each of the worst findings that the settings put inline and that have a changed line.
func (p *publication) drafts() (drafts []draft) {
	for _, item := range p.report.Listed() {
		if d, ok := p.place(item); ok && p.goesInline(item) {
			drafts = append(drafts, d)
		}
	}
	if len(drafts) > maxInline {
		p.notes = append(p.notes, fmt.Sprintf("Only the worst %d of %d findings on changed lines have an inline comment.", maxInline, len(drafts)))
	}
	return drafts[:min(len(drafts), maxInline)]
}

// spread moves each draft to the nearest line that has no thread. A forge that leaves comments behind shows
// all that ever stood on a line number as one thread, in which a reply could mean any of them.
func (p *publication) spread(drafts []draft) {
	taken := lists.Set(p.threads, func(t thread) string { return t.Place })
	for i := range drafts {
		d := &drafts[i]
		wanted := d.comment.LastLine
		// A later line comes first, since a comment is shown with the code above it.
		for _, line := range []int{wanted, wanted + 1, wanted + 2, wanted - 1, wanted + 3, wanted - 2, wanted - 3} {
			isShown := line == wanted || line >= max(1, d.hunk.Start-contextLines) && line < d.hunk.Start+d.hunk.Count
			if place := PlaceOf(d.comment.Path, line); isShown && !taken[place] {
				taken[place], d.comment.LastLine, d.at.Away = true, line, d.at.Away || line != wanted
				break
			}
		}
	}
}

// PlaceOf is the [Comment.Place] of a line on the new side of the diff.
func PlaceOf(path string, line int) string { return fmt.Sprint(path, ":", line) }

// WouldComment reports whether a finding of a change's report is one that gets an inline comment.
func WouldComment(rule config.InlineRule, r *report.Report, diff *repo.Diff, item report.Item) bool {
	p := publication{Publisher: &Publisher{}, report: r, change: Reviewed{Diff: diff}}
	p.options.Inline = rule
	_, hasPlace := p.place(item)
	return hasPlace && p.goesInline(item)
}

func (p *publication) goesInline(item report.Item) bool {
	switch f := item.Finding; p.options.Inline {
	case config.InlineNone:
		return false
	case config.InlineAll:
		return item.Active()
	case config.InlineBlocking:
		return p.report.Blocks(item)
	default:
		return p.report.Blocks(item) || item.Active() && f.Severity.Rank() <= state.SeverityMedium.Rank() && f.Confidence != state.ConfidenceLow
	}
}

// place finds the changed lines for a finding's comment: those of its first evidence, else its cause, else other evidence.
func (p *publication) place(item report.Item) (_ draft, ok bool) {
	places := slices.Clone(item.Finding.Evidence)
	if item.Cause != nil && len(places) > 0 {
		places = slices.Insert(places, 1, *item.Cause)
	}
	for i, evidence := range places {
		change, _ := p.change.Diff.Change(evidence.Path)
		first, last, hunk, ok := changedLines(change, evidence)
		if !ok || slices.Contains(p.merged, evidence.Path) {
			continue
		}
		at := report.Placement{Away: i > 0}
		if start, end := lineRange(evidence); i == 0 && item.Replacement != "" {
			switch p.info.Suggestions {
			case SuggestByRange:
				if start >= hunk.Start-contextLines && end < hunk.Start+hunk.Count+contextLines {
					first, last, at.Suggestion = start, end, "suggestion"
				}
			case SuggestByOffsets:
				if max(last-start, end-last) <= maxOffset {
					at.Suggestion = fmt.Sprintf("suggestion:-%d+%d", last-start, end-last)
				}
			case NoSuggestions:
			}
		}
		return draft{item: item, at: at, hunk: hunk, comment: InlineComment{
			Path: path.Join(p.options.Prefix, change.Path), OldPath: path.Join(p.options.Prefix, cmp.Or(change.OldPath, change.Path)),
			FirstLine: first, LastLine: last, OldLine: oldLine(change, last),
		}}, true
	}
	return draft{}, false
}

func lineRange(e state.Evidence) (start, end int) {
	return int(e.StartLine), int(max(e.StartLine, e.EndLine))
}

// changedLines returns the part of evidence that lies in one hunk, since a forge takes no other lines.
func changedLines(change repo.Change, evidence state.Evidence) (first, last int, in repo.Hunk, ok bool) {
	if change.Kind == repo.Deleted || evidence.StartLine <= 0 {
		return 0, 0, in, false
	}
	start, end := lineRange(evidence)
	for _, hunk := range change.Hunks {
		from, to := hunk.Start, hunk.Start+hunk.Count-1
		if hunk.Count == 0 {
			// A removal has no new line, but the forge's diff shows the lines on either side of it.
			from, to = hunk.Start-1, hunk.Start
		}
		first, last = max(from, start), min(to, end)
		if first <= last {
			return first, last, hunk, true
		}
	}
	return 0, 0, in, false
}

// oldLine returns the number that a line had at the base, or 0 if the change added it.
func oldLine(change repo.Change, line int) int {
	old := line
	for _, hunk := range change.Hunks {
		switch {
		case hunk.Start+hunk.Count <= line:
			old += len(hunk.Removed) - hunk.Count
		case hunk.Start <= line:
			return 0
		}
	}
	return old
}

// link returns the address of a place in the reviewed commit, fit to stand in a Markdown link.
func (p *publication) link(e state.Evidence) string {
	if change, _ := p.change.Diff.Change(e.Path); p.pull.RepoURL == "" || change.Kind == repo.Deleted {
		return ""
	}
	segments := lists.Map(strings.Split(path.Join(p.options.Prefix, e.Path), "/"), url.PathEscape)
	address := p.pull.RepoURL + p.info.FilePath + p.report.Commit + "/" + strings.ReplaceAll(strings.Join(segments, "/"), "&", "%26")
	switch start, end := lineRange(e); {
	case start <= 0:
		return address
	case start == end:
		return fmt.Sprintf("%s#L%d", address, start)
	default:
		return fmt.Sprintf("%s#L%d%s%d", address, start, p.info.RangeMark, end)
	}
}
