package gitea

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	rest "code.gitea.io/sdk/gitea"

	"github.com/clawrun/clawrun/internal/forge"
)

func (a *api) toComment(c *rest.Comment, response *rest.Response, err error) (forge.Comment, error) {
	if err != nil {
		return forge.Comment{}, a.translate(response, err)
	}
	return forge.Comment{ID: c.ID, Author: nameOf(c.Poster), Body: c.Body, URL: c.HTMLURL, CreatedAt: c.Created, UpdatedAt: c.Updated}, nil
}

func (a *api) Comments(ctx context.Context, kind forge.CommentKind) ([]forge.Comment, error) {
	if kind == forge.Inline {
		return a.inlineComments(ctx)
	}
	if kind == forge.ReviewText {
		return a.reviewTexts(ctx)
	}
	// This list has no pages.
	all, response, err := a.with(ctx).ListIssueComments(a.owner, a.repo, a.number, rest.ListIssueCommentOptions{ListOptions: rest.ListOptions{Page: -1}})
	comments := make([]forge.Comment, len(all))
	for i, c := range all {
		comments[i], _ = a.toComment(c, nil, nil)
	}
	return comments, a.translate(response, err)
}

func (a *api) reviews(ctx context.Context) ([]*rest.PullReview, error) {
	return allPages(a, func(page rest.ListOptions) ([]*rest.PullReview, *rest.Response, error) {
		return a.with(ctx).ListPullReviews(a.owner, a.repo, a.number, rest.ListPullReviewsOptions{ListOptions: page})
	})
}

func (a *api) commentsOf(ctx context.Context, review *rest.PullReview) ([]*rest.PullReviewComment, error) {
	comments, response, err := a.with(ctx).ListPullReviewComments(a.owner, a.repo, a.number, review.ID)
	return comments, a.translate(response, err)
}

// inlineComments reads each review, since Gitea lists inline comments nowhere else. Nobody else sees a pending one.
func (a *api) inlineComments(ctx context.Context) ([]forge.Comment, error) {
	reviews, err := a.reviews(ctx)
	var comments []forge.Comment
	for _, review := range reviews {
		if review.State == rest.ReviewStatePending || review.CodeCommentsCount == 0 {
			continue
		}
		all, err := a.commentsOf(ctx, review)
		if err != nil {
			return nil, err
		}
		for _, c := range all {
			comments = append(comments, forge.Comment{
				ID: c.ID, Kind: forge.Inline, Author: nameOf(c.Reviewer), Body: c.Body, URL: c.HTMLURL, CreatedAt: c.Created, UpdatedAt: c.Updated,
				// A reply joins the review that it answers, while the diff shows together all that stands on a line.
				Thread: fmt.Sprintf("%d:%d:%d:%s", review.ID, c.OldLineNum, c.LineNum, c.Path), Place: forge.PlaceOf(c.Path, int(c.LineNum)-int(c.OldLineNum)),
			})
		}
	}
	slices.SortFunc(comments, func(a, b forge.Comment) int { return cmp.Compare(a.ID, b.ID) })
	return comments, err
}

// reviewTexts counts each as edited, since the client does not say which were.
func (a *api) reviewTexts(ctx context.Context) (texts []forge.Comment, _ error) {
	reviews, err := a.reviews(ctx)
	for _, r := range reviews {
		if r.Body != "" && r.State != rest.ReviewStatePending {
			texts = append(texts, forge.Comment{
				ID: r.ID, Kind: forge.ReviewText, Author: nameOf(r.Reviewer), Body: r.Body, URL: r.HTMLURL, CreatedAt: r.Submitted, UpdatedAt: r.Submitted.Add(1),
			})
		}
	}
	return texts, err
}

func (a *api) AddComment(ctx context.Context, body string) (forge.Comment, error) {
	return a.toComment(a.with(ctx).CreateIssueComment(a.owner, a.repo, a.number, rest.CreateIssueCommentOption{Body: body}))
}

// Reply comments on the thread's line where the server has no API for replies, unless other code stands there now.
func (a *api) Reply(ctx context.Context, to forge.Comment, moved bool, body string) error {
	_, response, err := a.with(ctx).CreatePullReviewCommentReply(a.owner, a.repo, a.number, to.ID, rest.CreatePullReviewCommentReplyOptions{Body: body})
	if response == nil || response.StatusCode != http.StatusNotFound && response.StatusCode != http.StatusMethodNotAllowed {
		return a.translate(response, err)
	}
	if moved {
		return forge.ErrRejected
	}
	parts := strings.SplitN(to.Thread, ":", 4)
	comment := rest.CreatePullReviewComment{Path: parts[3], Body: body}
	comment.OldLineNum, _ = strconv.ParseInt(parts[1], 10, 64) // inlineComments wrote both numbers.
	comment.NewLineNum, _ = strconv.ParseInt(parts[2], 10, 64)
	return a.submit(ctx, rest.CreatePullReviewOptions{Comments: []rest.CreatePullReviewComment{comment}})
}

// Resolve needs Gitea 1.26.
func (a *api) Resolve(ctx context.Context, first forge.Comment, resolved bool) error {
	if resolved {
		return a.translate(a.with(ctx).ResolvePullReviewComment(a.owner, a.repo, first.ID))
	}
	return a.translate(a.with(ctx).UnresolvePullReviewComment(a.owner, a.repo, first.ID))
}

func (a *api) EditComment(ctx context.Context, _ forge.CommentKind, id int64, body string) (forge.Comment, error) {
	return a.toComment(a.with(ctx).EditIssueComment(a.owner, a.repo, id, rest.EditIssueCommentOption{Body: body}))
}

func (a *api) DeleteComment(ctx context.Context, id int64) error {
	return a.translate(a.with(ctx).DeleteIssueComment(a.owner, a.repo, id))
}

func (a *api) AddReview(ctx context.Context, commit, body string, comments []forge.InlineComment) error {
	review := rest.CreatePullReviewOptions{CommitID: commit, Body: body}
	for _, c := range comments {
		review.Comments = append(review.Comments, rest.CreatePullReviewComment{Path: c.Path, Body: c.Body, NewLineNum: int64(c.LastLine)})
	}
	return a.submit(ctx, review)
}

func (a *api) AddInline(ctx context.Context, commit string, comment forge.InlineComment) error {
	return a.AddReview(ctx, commit, "", []forge.InlineComment{comment})
}

func (a *api) submit(ctx context.Context, review rest.CreatePullReviewOptions) error {
	if err := a.discardPending(ctx); err != nil {
		return err
	}
	review.State = rest.ReviewStateComment
	_, response, err := a.with(ctx).CreatePullReview(a.owner, a.repo, a.number, review)
	return a.translate(response, err)
}

// discardPending removes what a request that was cut off left behind. Gitea collects a review's comments in
// the account's pending review, and would submit those too. A person's own draft is left alone.
func (a *api) discardPending(ctx context.Context) error {
	reviews, err := a.reviews(ctx)
	for _, review := range reviews {
		if review.State != rest.ReviewStatePending {
			continue
		}
		// An administrator of the server sees everyone's.
		login, err := a.Login(ctx)
		if err != nil {
			return err
		}
		if nameOf(review.Reviewer) != login {
			continue
		}
		comments, err := a.commentsOf(ctx, review)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(comments, func(c *rest.PullReviewComment) bool { return !strings.HasPrefix(c.Body, forge.MarkerPrefix) }) {
			return &forge.Error{Kind: forge.ErrPendingReview, Message: login + " has a pending review; submit or discard it"}
		}
		return a.translate(a.with(ctx).DeletePullReview(a.owner, a.repo, a.number, review.ID))
	}
	return err
}
