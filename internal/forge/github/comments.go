package github

import (
	"cmp"
	"context"
	"strconv"

	rest "github.com/google/go-github/v93/github"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/lists"
)

// restComment is what go-github's two kinds of comment have in common.
type restComment interface {
	GetID() int64
	GetUser() *rest.User
	GetBody() string
	GetHTMLURL() string
	GetCreatedAt() rest.Timestamp
	GetUpdatedAt() rest.Timestamp
}

func toComment(c restComment, err error) (forge.Comment, error) {
	comment := forge.Comment{
		ID: c.GetID(), Author: c.GetUser().GetLogin(), Body: c.GetBody(), URL: c.GetHTMLURL(), CreatedAt: c.GetCreatedAt().Time, UpdatedAt: c.GetUpdatedAt().Time,
	}
	if inline, ok := c.(*rest.PullRequestComment); ok {
		// Every reply names the first comment of its thread.
		comment.Kind, comment.Thread = forge.Inline, strconv.FormatInt(cmp.Or(inline.GetInReplyTo(), inline.GetID()), 10)
	}
	return comment, err
}

func toComments[T restComment](list []T, err error) ([]forge.Comment, error) {
	comments := make([]forge.Comment, len(list))
	for i, c := range list {
		comments[i], _ = toComment(c, nil)
	}
	return comments, err
}

func (t targetAPI) Comments(ctx context.Context, kind forge.CommentKind) ([]forge.Comment, error) {
	if kind == forge.ReviewText {
		return t.reviewTexts(ctx)
	}
	if kind == forge.Inline {
		return toComments(allPages(t.Client, func(page rest.ListOptions) ([]*rest.PullRequestComment, *rest.Response, error) {
			return t.api.PullRequests.ListComments(ctx, t.Owner, t.Repo, t.PullRequest, &rest.PullRequestListCommentsOptions{ListOptions: page})
		}))
	}
	return toComments(allPages(t.Client, func(page rest.ListOptions) ([]*rest.IssueComment, *rest.Response, error) {
		return t.api.Issues.ListComments(ctx, t.Owner, t.Repo, t.PullRequest, &rest.IssueListCommentsOptions{ListOptions: page})
	}))
}

// reviewTexts counts each as edited, since GitHub does not say which were. A pending review has no time yet.
func (t targetAPI) reviewTexts(ctx context.Context) (texts []forge.Comment, _ error) {
	reviews, err := allPages(t.Client, func(page rest.ListOptions) ([]*rest.PullRequestReview, *rest.Response, error) {
		return t.api.PullRequests.ListReviews(ctx, t.Owner, t.Repo, t.PullRequest, &page)
	})
	for _, r := range reviews {
		if at := r.GetSubmittedAt().Time; r.GetBody() != "" && !at.IsZero() {
			texts = append(texts, forge.Comment{
				ID: r.GetID(), Kind: forge.ReviewText, Author: r.GetUser().GetLogin(), Body: r.GetBody(), URL: r.GetHTMLURL(), CreatedAt: at, UpdatedAt: at.Add(1),
			})
		}
	}
	return texts, err
}

func (t targetAPI) AddComment(ctx context.Context, body string) (forge.Comment, error) {
	return toComment(write(ctx, t.Client, func() (*rest.IssueComment, *rest.Response, error) {
		return t.api.Issues.CreateComment(ctx, t.Owner, t.Repo, t.PullRequest, rest.IssueCommentRequest{Body: body})
	}))
}

func (t targetAPI) Reply(ctx context.Context, to forge.Comment, _ bool, body string) error {
	first, _ := strconv.ParseInt(to.Thread, 10, 64) // toComment wrote it.
	_, err := write(ctx, t.Client, func() (*rest.PullRequestComment, *rest.Response, error) {
		return t.api.PullRequests.CreateCommentInReplyTo(ctx, t.Owner, t.Repo, t.PullRequest, body, first)
	})
	return err
}

func (t targetAPI) EditComment(ctx context.Context, kind forge.CommentKind, id int64, body string) (forge.Comment, error) {
	if kind == forge.Inline {
		return toComment(write(ctx, t.Client, func() (*rest.PullRequestComment, *rest.Response, error) {
			return t.api.PullRequests.UpdateComment(ctx, t.Owner, t.Repo, id, rest.UpdatePullRequestCommentRequest{Body: body})
		}))
	}
	return toComment(write(ctx, t.Client, func() (*rest.IssueComment, *rest.Response, error) {
		return t.api.Issues.UpdateComment(ctx, t.Owner, t.Repo, id, rest.IssueCommentRequest{Body: body})
	}))
}

func (t targetAPI) DeleteComment(ctx context.Context, id int64) error {
	_, err := write(ctx, t.Client, func() (struct{}, *rest.Response, error) {
		response, err := t.api.Issues.DeleteComment(ctx, t.Owner, t.Repo, id)
		return struct{}{}, response, err
	})
	return err
}

func (t targetAPI) AddReview(ctx context.Context, commit, body string, comments []forge.InlineComment) error {
	review := &rest.PullRequestReviewRequest{CommitID: &commit, Event: new("COMMENT"), Body: &body, Comments: lists.Map(comments, toDraft)}
	_, err := write(ctx, t.Client, func() (*rest.PullRequestReview, *rest.Response, error) {
		return t.api.PullRequests.CreateReview(ctx, t.Owner, t.Repo, t.PullRequest, review)
	})
	return err
}

func (t targetAPI) AddInline(ctx context.Context, commit string, comment forge.InlineComment) error {
	d := toDraft(comment)
	_, err := write(ctx, t.Client, func() (*rest.PullRequestComment, *rest.Response, error) {
		return t.api.PullRequests.CreateComment(ctx, t.Owner, t.Repo, t.PullRequest, rest.CreatePullRequestCommentRequest{
			Body: comment.Body, CommitID: commit, Path: comment.Path, Line: d.Line, Side: d.Side, StartLine: d.StartLine, StartSide: d.StartSide,
		})
	})
	return err
}

func toDraft(c forge.InlineComment) *rest.DraftReviewComment {
	draft := &rest.DraftReviewComment{Path: &c.Path, Body: &c.Body, Side: new("RIGHT"), Line: &c.LastLine}
	// GitHub refuses a range of one line.
	if c.FirstLine < c.LastLine {
		draft.StartSide, draft.StartLine = draft.Side, &c.FirstLine
	}
	return draft
}
