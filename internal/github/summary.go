package github

import (
	"context"
	"net/http"
	"strings"

	rest "github.com/google/go-github/v93/github"

	"github.com/clawrun/clawrun/internal/report"
)

// syncSummary leaves exactly one summary comment of ours on the pull request.
func (p *publication) syncSummary(ctx context.Context) error {
	comments, err := allPages(func(page rest.ListOptions) ([]*rest.IssueComment, *rest.Response, error) {
		return p.api.Issues.ListComments(ctx, p.Owner, p.Repo, p.PullRequest, &rest.IssueListCommentsOptions{ListOptions: page})
	})
	if err != nil {
		return err
	}
	var ours []*rest.IssueComment
	for _, comment := range comments {
		m, _, ok := p.ownMarker(comment.User, comment.GetBody())
		if !ok || m.kind != summaryMarker {
			continue
		}
		// A slow run of an old commit must not replace the verdict on the head.
		if m.subject == p.head && p.commit != p.head {
			p.result.Summary = comment.GetHTMLURL()
			return nil
		}
		ours = append(ours, comment)
	}
	summary, err := p.writeSummary(ctx, ours)
	if err != nil {
		return err
	}
	p.result.Summary = summary.GetHTMLURL()
	// Two jobs that start together can each create one, and the second would go stale.
	for _, duplicate := range ours[min(1, len(ours)):] {
		_, err := write(ctx, p.Client, func() (struct{}, *rest.Response, error) {
			response, err := p.api.Issues.DeleteComment(ctx, p.Owner, p.Repo, duplicate.GetID())
			return struct{}{}, response, err
		})
		if err != nil && !refusedWith(err, http.StatusNotFound) {
			return err
		}
	}
	return nil
}

func (p *publication) writeSummary(ctx context.Context, ours []*rest.IssueComment) (*rest.IssueComment, error) {
	request := rest.IssueCommentRequest{Body: p.summaryBody()}
	if len(ours) > 0 && ours[0].GetBody() == request.Body {
		return ours[0], nil
	}
	return write(ctx, p.Client, func() (*rest.IssueComment, *rest.Response, error) {
		if len(ours) == 0 {
			return p.api.Issues.CreateComment(ctx, p.Owner, p.Repo, p.PullRequest, request)
		}
		return p.api.Issues.UpdateComment(ctx, p.Owner, p.Repo, ours[0].GetID(), request)
	})
}

func (p *publication) summaryBody() string {
	m := marker{kind: summaryMarker, scope: p.scope, subject: p.commit}
	var notes strings.Builder
	if p.prefix != "" {
		notes.WriteString("> Folder: " + report.Inline(p.prefix) + "\n\n")
	}
	for _, note := range p.notes {
		notes.WriteString("> " + note + "\n\n")
	}
	return m.on(notes.String() + report.Overview(p.report, maxBodyBytes-len(m.on(""))-notes.Len()))
}
