package forge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxInline is how many findings, worst first, get an inline comment. The summary has the rest.
const maxInline = 50

// thread is an inline comment of ours.
type thread struct {
	id     int64
	marker marker
	// body is what people see of it.
	body string
	// subject is that of the finding that it stands for now, which a new wording may have given another id.
	subject string
}

// subjectOf does not depend on lines or commits, so a rebase leaves it alone.
func subjectOf(item report.Item) string { return text.DigestOf(item.Finding.ID) }

func (p *publication) findingBody(item report.Item, memory threadMemory) string {
	m := marker{kind: findingMarker, scope: p.scope(), subject: subjectOf(item), data: pack(memory)}
	return m.on(p.view().Comment(item, report.Placement{Away: memory.Away, Suggestion: memory.Suggestion}))
}

func (p *publication) syncInline(ctx context.Context) error {
	var threads []thread
	wanted, refused := p.drafts(), map[string]bool{}
	missing := func() []draft {
		return slices.DeleteFunc(slices.Clone(wanted), func(d draft) bool { return refused[d.subject] || hasThread(threads, d.subject) })
	}
	// sent holds the comments whose request went out, whether or not its reply came back.
	sent := map[string]bool{}
	err := p.retry(ctx, "post inline comments", func() (err error) {
		if threads, err = p.threads(ctx); err != nil {
			return err
		}
		drafts := missing()
		for _, d := range drafts {
			sent[d.subject] = true
		}
		return p.post(ctx, drafts, refused)
	})
	switch {
	case errors.Is(err, ErrPendingReview):
		p.notes = append(p.notes, "There are no new inline comments, because "+report.Inline(p.login)+
			" has a pending review on this pull request. Submit or discard it, and review again.")
	case err != nil:
		return err
	default:
		p.result.Posted = len(sent) - len(refused)
	}
	if len(refused) > 0 {
		p.notes = append(p.notes, fmt.Sprintf("Inline comments that %s refused: %d. Their findings are above.", p.info.Name, len(refused)))
	}
	return p.revise(ctx, threads)
}

func hasThread(threads []thread, subject string) bool {
	return slices.ContainsFunc(threads, func(t thread) bool { return t.subject == subject })
}

func (p *publication) threads(ctx context.Context) ([]thread, error) {
	comments, err := p.api.Comments(ctx, Inline)
	var threads []thread
	for _, comment := range comments {
		if m, body, ok := p.ownMarker(comment); ok && (m.kind == findingMarker || m.kind == resolvedMarker) {
			threads = append(threads, thread{id: comment.ID, marker: m, body: body, subject: m.subject})
		}
	}
	p.matchReworded(threads)
	return threads, err
}

// matchReworded gives a comment whose finding is absent to a finding on the same code that has no comment.
// Without the state, other words or other lines give a finding another id. A wrong match loses
// only a notification, since the comment is rewritten.
func (p *publication) matchReworded(threads []thread) {
	if p.change.Tree == nil {
		return
	}
	reported := map[string]bool{}
	for _, item := range p.report.Items {
		reported[subjectOf(item)] = true
	}
	index := anchor.NewIndex(p.change.Tree, nil)
	for i := range threads {
		t := &threads[i]
		memory := unpack[threadMemory](t.marker.data)
		if reported[t.subject] || memory == nil || memory.Anchor == nil {
			continue
		}
		there, holds := index.Locate(state.Finding{Evidence: []state.Evidence{memory.Evidence}, Anchor: memory.Anchor})
		for _, item := range p.report.Items {
			here := memoryOf(item, report.Placement{}).Evidence
			start, end := lineRange(here)
			sameCode := holds && here.Path == there.Path && start <= there.End && there.Start <= end
			// A comment that was resolved is taken up again only by the same kind of problem.
			if sameCode && !item.Existing && !hasThread(threads, subjectOf(item)) && (t.marker.kind == findingMarker || memory.Category == item.Finding.Category) {
				t.subject = subjectOf(item)
				break
			}
		}
	}
}

// post sends the comments as one review, which notifies people once. A forge refuses a whole review
// for one line that its own diff lacks, so after that they go one by one, and refused collects the rest.
func (p *publication) post(ctx context.Context, drafts []draft, refused map[string]bool) error {
	if len(drafts) == 0 {
		return nil
	}
	comments := make([]InlineComment, len(drafts))
	for i, d := range drafts {
		comments[i] = d.comment
	}
	err := p.api.AddReview(ctx, p.commit, "Findings of clawrun on the changed lines.", comments)
	if !errors.Is(err, ErrRejected) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	for _, d := range drafts {
		if err := p.api.AddInline(ctx, p.commit, d.comment); errors.Is(err, ErrRejected) {
			refused[d.subject] = true
		} else if err != nil {
			return err
		}
	}
	return nil
}

// revise edits each earlier comment whose finding has changed, gone or come back.
func (p *publication) revise(ctx context.Context, threads []thread) error {
	items := make(map[string]report.Item, len(p.report.Items))
	for _, item := range p.report.Items {
		items[subjectOf(item)] = item
	}
	for _, t := range threads {
		item, known := items[t.subject]
		body, resolves := p.revision(t, item, known)
		if body == t.marker.on(t.body) {
			continue
		}
		err := p.retry(ctx, "update an inline comment", func() error {
			_, err := p.api.EditComment(ctx, Inline, t.id, body)
			return err
		})
		switch {
		case errors.Is(err, ErrNotFound): // Someone deleted it meanwhile.
		case err != nil:
			return err
		case resolves:
			p.result.Resolved++
		}
	}
	return nil
}

// revision returns the body that a comment should have, and whether that newly marks it resolved.
func (p *publication) revision(t thread, item report.Item, known bool) (body string, resolves bool) {
	var why string
	switch stands := known && item.Finding.Status.Unresolved() && !item.Refuted(); {
	// A report that comes with no diff was published before, and may have lost text since.
	case stands && p.change.Diff == nil && t.marker.kind == findingMarker:
		return t.marker.on(t.body), false
	case stands:
		memory := unpack[threadMemory](t.marker.data)
		if memory == nil || !memory.citesSameCode(item) {
			memory = new(memoryOf(item, report.Placement{Away: true}))
		}
		return p.findingBody(item, *memory), false
	// A run that did not read everything proves nothing by not having a finding.
	case t.marker.kind == resolvedMarker, !known && p.report.Unfinished():
		return t.marker.on(t.body), false
	case !known:
		why = "no longer found at " + p.commit
	case item.Refuted():
		why = "refuted by a second pass"
	default:
		why = "marked " + report.Inline(string(item.Finding.Status))
	}
	t.marker.kind, t.marker.subject = resolvedMarker, t.subject
	notice := "**Resolved:** " + why + "."
	body = t.marker.on(notice + "\n\n<details><summary>The finding</summary>\n\n" + t.body + "\n\n</details>")
	if len(body) > p.info.MaxBodyBytes {
		body = t.marker.on(notice)
	}
	return body, true
}
