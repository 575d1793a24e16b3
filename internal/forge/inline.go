package forge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/suggestion"
	"github.com/clawrun/clawrun/internal/text"
)

// maxInline is how many findings, worst first, get an inline comment. The summary has the rest.
const maxInline = 50

// thread is an inline comment of ours.
type thread struct {
	Comment
	marker marker
	// visible is what people see of it.
	visible string
}

// subjectOf does not depend on lines or commits, so a rebase leaves it alone.
func subjectOf(item report.Item) string { return text.DigestOf(item.Finding.ID) }

func (p *publication) findingBody(item report.Item, memory threadMemory) string {
	memory.Shown, memory.Finding = p.gist(item, memory), nil
	if item.Active() && item.Finding.Change == p.ChangeName() {
		memory.Finding = new(abridge(item.Finding, maxTitleBytes))
	}
	m := marker{kind: findingMarker, scope: p.scope(), subject: subjectOf(item), data: pack(memory)}
	if !findings.NeedsAttention(&item.Finding) {
		m.kind = resolvedMarker
	}
	at := report.Placement{Away: memory.Away, Moved: memory.Moved}
	if repaired, safe := p.replacement(item); safe {
		item.Replacement = repaired
		if !memory.Moved {
			at.Suggestion = memory.Suggestion
		}
	}
	return m.on(report.View{Link: p.link, Commands: p.options.CommandsPerHour > 0}.Comment(p.report, item, at))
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

// postThreads starts a thread for each finding that should have one, and reads them all.
func (p *publication) postThreads(ctx context.Context) error {
	wanted, refused := p.drafts(), map[string]bool{}
	// sent holds the comments whose request went out, whether or not its reply came back.
	sent := map[string]bool{}
	err := p.retry(ctx, "post inline comments", func() error {
		if err := p.readThreads(ctx); err != nil {
			return err
		}
		missing := slices.DeleteFunc(slices.Clone(wanted), func(d draft) bool {
			_, found := p.threadOf(subjectOf(d.item))
			return found || refused[d.item.Finding.ID]
		})
		if len(missing) == 0 {
			return nil
		}
		for _, d := range missing {
			sent[d.item.Finding.ID] = true
		}
		if err := p.post(ctx, missing, refused); err != nil {
			return err
		}
		return p.readThreads(ctx) // No forge says where a review's comments are.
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
	return nil
}

func (p *publication) threadOf(subject string) (_ thread, found bool) {
	if i := slices.IndexFunc(p.threads, func(t thread) bool { return t.marker.subject == subject }); i >= 0 {
		return p.threads[i], true
	}
	return thread{}, false
}

func (p *publication) readThreads(ctx context.Context) error {
	comments, err := p.api.Comments(ctx, Inline)
	p.threads = nil
	for _, comment := range comments {
		if m, visible, ok := p.ownMarker(comment); ok && (m.kind == findingMarker || m.kind == resolvedMarker) {
			p.threads = append(p.threads, thread{comment, m, visible})
		}
	}
	return err
}

// post sends the comments as one review, which notifies people once. A forge refuses a whole review
// for one line that its own diff lacks, so after that they go one by one, and refused collects the rest.
func (p *publication) post(ctx context.Context, drafts []draft, refused map[string]bool) error {
	if p.info.LeavesComments {
		p.spread(drafts)
	}
	comments := make([]InlineComment, len(drafts))
	for i, d := range drafts {
		comments[i] = d.comment
		comments[i].Body = p.findingBody(d.item, memoryOf(d.item, d.at))
	}
	err := p.api.AddReview(ctx, p.commit, marker{kind: reviewMarker, scope: p.scope(), subject: p.commit}.on("Findings of clawrun on the changed lines."), comments)
	if !errors.Is(err, ErrRejected) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	for i, d := range drafts {
		if err := p.api.AddInline(ctx, p.commit, comments[i]); errors.Is(err, ErrRejected) {
			refused[d.item.Finding.ID] = true
		} else if err != nil {
			return err
		}
	}
	return nil
}
