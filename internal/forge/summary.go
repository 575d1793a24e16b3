package forge

import (
	"context"
	"errors"

	"github.com/clawrun/clawrun/internal/report"
)

// syncSummary leaves exactly one summary comment of ours on the pull request.
func (p *publication) syncSummary(ctx context.Context) error {
	comments, err := p.api.Comments(ctx, Conversation)
	if err != nil {
		return err
	}
	var ours []Comment
	for _, comment := range comments {
		m, _, ok := p.ownMarker(comment)
		if !ok || m.kind != summaryMarker {
			continue
		}
		// A slow run of an old commit must not replace the verdict on the head.
		if m.subject == p.pull.Head && p.commit != p.pull.Head {
			p.result.Summary = comment.URL
			return nil
		}
		ours = append(ours, comment)
	}
	summary, err := p.writeSummary(ctx, ours)
	if err != nil {
		return err
	}
	p.result.Summary = summary.URL
	// Two jobs that start together can each create one, and the second would go stale.
	for _, duplicate := range ours[min(1, len(ours)):] {
		if err := p.api.DeleteComment(ctx, duplicate.ID); err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}

func (p *publication) writeSummary(ctx context.Context, ours []Comment) (Comment, error) {
	switch body := p.summaryBody(); {
	case len(ours) == 0:
		return p.api.AddComment(ctx, body)
	case ours[0].Body == body:
		return ours[0], nil
	default:
		return p.api.EditComment(ctx, Conversation, ours[0].ID, body)
	}
}

func (p *publication) summaryBody() string {
	m := marker{kind: summaryMarker, scope: p.scope(), subject: p.commit}
	view := p.view()
	if view.Commands {
		m.data = packReport(p.report)
	}
	var folder string
	if p.options.Prefix != "" {
		folder = "> Folder: " + report.Inline(p.options.Prefix) + "\n\n"
	}
	return m.on(folder + view.Overview(p.report, p.info.MaxBodyBytes-len(m.on(folder))))
}
