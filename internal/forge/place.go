package forge

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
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
	subject string
	comment InlineComment
}

// drafts returns a comment for each of the worst findings that the settings put inline and that have a changed line.
func (p *publication) drafts() []draft {
	var drafts []draft
	wanted := 0
	for _, item := range p.report.Listed() {
		if !p.goesInline(item) {
			continue
		}
		comment, at, ok := p.place(item)
		if !ok {
			continue
		}
		if wanted++; wanted <= maxInline {
			comment.Body = p.findingBody(item, memoryOf(item, at))
			drafts = append(drafts, draft{subject: subjectOf(item), comment: comment})
		}
	}
	if wanted > maxInline {
		p.notes = append(p.notes, fmt.Sprintf("Only the worst %d of %d findings on changed lines have an inline comment.", maxInline, wanted))
	}
	return drafts
}

// WouldComment reports whether a finding of a change's report is one that gets an inline comment.
func WouldComment(rule config.InlineRule, r *report.Report, diff *repo.Diff, item report.Item) bool {
	p := publication{Publisher: &Publisher{}, report: r, change: Change{Diff: diff}}
	p.options.Inline = rule
	_, _, hasPlace := p.place(item)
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
func (p *publication) place(item report.Item) (InlineComment, report.Placement, bool) {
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
		return InlineComment{
			Path: path.Join(p.options.Prefix, change.Path), OldPath: path.Join(p.options.Prefix, cmp.Or(change.OldPath, change.Path)),
			FirstLine: first, LastLine: last, OldLine: oldLine(change, last),
		}, at, true
	}
	return InlineComment{}, report.Placement{}, false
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
		if first, last = max(from, start), min(to, end); first <= last {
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
	segments := strings.Split(path.Join(p.options.Prefix, e.Path), "/")
	for i, segment := range segments {
		segments[i] = url.PathEscape(segment)
	}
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
