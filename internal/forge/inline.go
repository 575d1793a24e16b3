package forge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/suggestion"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxInline is how many findings, worst first, get an inline comment. The summary has the rest.
const maxInline = 50

// thread is an inline comment of ours.
type thread struct {
	first  Comment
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
	at := report.Placement{Away: memory.Away || memory.Moved}
	if repaired, safe := p.replacement(item); safe {
		item.Replacement = repaired
		if !memory.Moved {
			at.Suggestion = memory.Suggestion
		}
	}
	return m.on(p.view().Comment(item, at))
}

// replacement returns a finding's replacement as it fits its lines, and whether it is safe to commit.
func (p *publication) replacement(item report.Item) (string, bool) {
	if item.Replacement == "" || len(item.Finding.Evidence) == 0 || p.change.Tree == nil {
		return "", false
	}
	cited := item.Finding.Evidence[0]
	content, err := p.change.Tree.Read(cited.Path)
	if err != nil {
		return "", false
	}
	start, end := lineRange(cited)
	return suggestion.Repair(cited.Path, text.Lines(content), start, end, item.Replacement)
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
			threads = append(threads, thread{first: comment, marker: m, body: body, subject: m.subject})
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
	err := p.api.AddReview(ctx, p.commit, marker{kind: reviewMarker, scope: p.scope(), subject: p.commit}.on("Findings of clawrun on the changed lines."), comments)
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
