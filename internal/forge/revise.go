package forge

import (
	"context"
	"errors"
	"strings"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

var commitID = text.Pattern(`/[0-9a-f]{40,64}/`)

// revise brings each earlier thread up to date whose finding has changed, moved, gone or come back.
func (p *publication) revise(ctx context.Context, threads []thread) error {
	items := make(map[string]report.Item, len(p.report.Items))
	for _, item := range p.report.Items {
		items[subjectOf(item)] = item
	}
	mayResolve := true
	for _, t := range threads {
		item, known := items[t.subject]
		body, resolved := p.revision(t, item, known)
		// A link to the same line of an earlier commit is not worth a request.
		if commitID().ReplaceAllString(body, "") == commitID().ReplaceAllString(t.marker.on(t.body), "") {
			continue
		}
		// Only a change is passed on, so that what a person did with the thread stays. The edit comes last, as the sign that it is done.
		changes := resolved != (t.marker.kind == resolvedMarker)
		if changes && mayResolve {
			err := p.retry(ctx, "resolve a thread", func() error { return p.api.Resolve(ctx, t.first, resolved) })
			if IsPassing(err) || mustStop(err) {
				return err
			}
			mayResolve = err == nil // An older Gitea cannot, and on GitHub it takes another permission.
		}
		err := p.retry(ctx, "update an inline comment", func() error {
			_, err := p.api.EditComment(ctx, Inline, t.first.ID, body)
			return err
		})
		switch {
		case errors.Is(err, ErrNotFound): // Someone deleted it meanwhile.
		case err != nil:
			return err
		case changes && resolved:
			p.result.Resolved++
		}
	}
	return nil
}

// revision returns the body that a comment should have, and whether its finding has ended.
func (p *publication) revision(t thread, item report.Item, known bool) (body string, resolved bool) {
	wasResolved, stands := t.marker.kind == resolvedMarker, known && item.Finding.Status.Unresolved() && !item.Refuted()
	memory := unpack[threadMemory](t.marker.data)
	if memory == nil {
		memory = &threadMemory{}
	}
	// Other forges move a comment along with its code, for as long as that is not edited.
	memory.Moved = !known || item.Finding.Status == state.FindingFixed || !memory.citesSameCode(item) ||
		p.info.LeavesComments && memory.Evidence.StartLine != memoryOf(item, report.Placement{}).Evidence.StartLine
	switch {
	// A report that comes with no diff was published before, and may have lost text since.
	// A run that did not read everything proves nothing by not having a finding.
	case stands && !wasResolved && p.change.Diff == nil, !known && (wasResolved || p.report.Unfinished()):
		return t.marker.on(t.body), wasResolved
	case stands:
		return p.findingBody(item, *memory), false
	}
	t.marker.kind, t.marker.subject, t.marker.data = resolvedMarker, t.subject, pack(memory)
	if !known {
		title, _, _ := strings.Cut(t.body, "\n")
		return t.marker.on(title + "\n\n**Resolved:** no longer found at " + p.commit + "."), true
	}
	why := "marked " + report.Inline(string(item.Finding.Status))
	if item.Refuted() {
		why = "refuted by a second pass"
	}
	title, _, _ := strings.Cut(t.body, "\n")
	return t.marker.on(title + "\n\n**Resolved:** " + why + "."), true
}
