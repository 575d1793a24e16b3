package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// revise brings each earlier thread up to date whose finding has changed, moved, gone or come back.
func (p *publication) revise(ctx context.Context) error {
	items := make(map[string]report.Item, len(p.report.Items))
	for _, item := range p.report.Items {
		items[subjectOf(item)] = item
	}
	mayResolve := true
	for _, t := range p.threads {
		item, known := items[t.marker.subject]
		body, resolved := p.revision(t, item, known)
		if body == "" {
			continue
		}
		// Only a change is passed on, so that what a person did with the thread stays. The edit comes last, as the sign that it is done.
		changes := resolved != (t.marker.kind == resolvedMarker)
		if changes && mayResolve {
			err := p.retry(ctx, "resolve a thread", func() error { return p.api.Resolve(ctx, t.Comment, resolved) })
			if IsPassing(err) || mustStop(err) {
				return err
			}
			mayResolve = err == nil // An older Gitea cannot, and on GitHub it takes another permission.
		}
		err := p.retry(ctx, "update an inline comment", func() error {
			_, err := p.api.EditComment(ctx, Inline, t.ID, body)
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

// revision returns the new body that a comment needs, if any, and whether its finding has ended.
func (p *publication) revision(t thread, item report.Item, known bool) (body string, resolved bool) {
	wasResolved, resolved := t.marker.kind == resolvedMarker, !known || !findings.NeedsAttention(&item.Finding)
	switch {
	// A report proves nothing by not having a finding if it is incomplete, or was shortened to fit the summary.
	case !known && (wasResolved || p.isRepeat || p.report.Unfinished()):
		return "", wasResolved
	case !known:
		title, _, _ := strings.Cut(t.visible, "\n")
		title, _, _ = strings.Cut(title, " · ")
		t.marker.kind, t.marker.data = resolvedMarker, pack(threadMemory{Moved: true})
		return t.marker.on(fmt.Sprintf("%s\n\n**Resolved.** No longer found at %.10s.", title, p.commit)), true
	}
	memory := cmp.Or(unpack[threadMemory](t.marker.data), &threadMemory{})
	// Other forges move a comment along with its code, for as long as that is not edited.
	memory.Moved = item.Finding.Status == state.FindingFixed || !memory.citesSameCode(item) ||
		p.info.LeavesComments && memory.Evidence.StartLine != memoryOf(item, report.Placement{}).Evidence.StartLine
	if memory.Shown == p.gist(item, *memory) {
		return "", resolved
	}
	return p.findingBody(item, *memory), resolved
}

// gist changes when a comment must. Its words alone are no reason: those that a summary remembered may be cut short.
func (p *publication) gist(item report.Item, memory threadMemory) string {
	f, place, reportedOn := item.Finding, "", ""
	if memory.Moved && findings.NeedsAttention(&f) && len(f.Evidence) > 0 {
		place = PlaceOf(f.Evidence[0].Path, int(f.Evidence[0].StartLine))
	}
	if len(f.Sightings) > 0 {
		reportedOn = f.Sightings[len(f.Sightings)-1].Commit
	}
	return text.ShortDigest(fmt.Sprintf("%.10s %.100s", f.Title, f.Note()) +
		fmt.Sprintln(f.Severity, f.Status, item.Refuted(), p.report.Blocks(item), p.report.IsAdvisory(), memory.Moved, place, reportedOn))
}
