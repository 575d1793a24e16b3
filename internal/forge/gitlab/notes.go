package gitlab

import (
	"context"
	"errors"
	"fmt"

	rest "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/clawrun/clawrun/internal/forge"
)

func (a *api) toComment(note *rest.Note, _ *rest.Response, err error) (forge.Comment, error) {
	if err != nil {
		return forge.Comment{}, a.translate(err)
	}
	comment := forge.Comment{ID: note.ID, Author: note.Author.Username, AuthorID: note.Author.ID, Body: note.Body}
	if a.request != nil {
		comment.URL = fmt.Sprintf("%s#note_%d", a.request.WebURL, note.ID)
	}
	if note.CreatedAt != nil {
		comment.CreatedAt = *note.CreatedAt
	}
	if note.UpdatedAt != nil {
		comment.UpdatedAt = *note.UpdatedAt
	}
	return comment, nil
}

// Comments leaves out GitLab's own notes, and internal ones, which a reply or a summary could give away.
func (a *api) Comments(ctx context.Context, kind forge.CommentKind) ([]forge.Comment, error) {
	if kind == forge.ReviewText {
		return nil, nil // It is a note like any other.
	}
	// A note's address starts with the merge request's.
	if _, err := a.mergeRequest(ctx); err != nil {
		return nil, err
	}
	discussions, err := allPages(a, func(page rest.ListOptions) ([]*rest.Discussion, *rest.Response, error) {
		return a.client.Discussions.ListMergeRequestDiscussions(a.project, a.number, &rest.ListMergeRequestDiscussionsOptions{ListOptions: page}, rest.WithContext(ctx))
	})
	var comments []forge.Comment
	for _, discussion := range discussions {
		for _, note := range discussion.Notes {
			if note.System || note.Internal || (discussion.Notes[0].Type == rest.DiffNote) != (kind == forge.Inline) {
				continue
			}
			comment, _ := a.toComment(note, nil, nil)
			comment.Kind, comment.Thread = kind, discussion.ID
			comments = append(comments, comment)
		}
	}
	return comments, err
}

func (a *api) AddComment(ctx context.Context, body string) (forge.Comment, error) {
	return a.toComment(a.client.Notes.CreateMergeRequestNote(a.project, a.number, &rest.CreateMergeRequestNoteOptions{Body: &body}, rest.WithContext(ctx)))
}

func (a *api) Reply(ctx context.Context, to forge.Comment, _ bool, body string) error {
	_, _, err := a.client.Discussions.AddMergeRequestDiscussionNote(a.project, a.number, to.Thread,
		&rest.AddMergeRequestDiscussionNoteOptions{Body: &body}, rest.WithContext(ctx))
	return a.translate(err)
}

func (a *api) Resolve(ctx context.Context, first forge.Comment, resolved bool) error {
	_, _, err := a.client.Discussions.ResolveMergeRequestDiscussion(a.project, a.number, first.Thread,
		&rest.ResolveMergeRequestDiscussionOptions{Resolved: &resolved}, rest.WithContext(ctx))
	return a.translate(err)
}

func (a *api) EditComment(ctx context.Context, _ forge.CommentKind, id int64, body string) (forge.Comment, error) {
	return a.toComment(a.client.Notes.UpdateMergeRequestNote(a.project, a.number, id, &rest.UpdateMergeRequestNoteOptions{Body: &body}, rest.WithContext(ctx)))
}

func (a *api) DeleteComment(ctx context.Context, id int64) error {
	_, err := a.client.Notes.DeleteMergeRequestNote(a.project, a.number, id, rest.WithContext(ctx))
	return a.translate(err)
}

// AddReview is not supported: publishing draft notes would also publish any that a person has under the token's name.
func (*api) AddReview(context.Context, string, string, []forge.InlineComment) error {
	return errors.ErrUnsupported
}

func (a *api) AddInline(ctx context.Context, commit string, comment forge.InlineComment) error {
	request, err := a.mergeRequest(ctx)
	if err != nil {
		return err
	}
	if request.DiffRefs.HeadSha != commit {
		a.request = nil // GitLab makes the diff of a push in the background.
		return &forge.Error{Kind: forge.ErrUnavailable, Message: "GitLab's diff of the merge request is not that of " + commit}
	}
	position := &rest.PositionOptions{
		PositionType: new("text"), BaseSHA: &request.DiffRefs.BaseSha, StartSHA: &request.DiffRefs.StartSha, HeadSHA: &commit,
		OldPath: &comment.OldPath, NewPath: &comment.Path, NewLine: new(int64(comment.LastLine)),
	}
	// An unchanged line must be named on both sides, and an added one only on the new.
	if comment.OldLine != 0 {
		position.OldLine = new(int64(comment.OldLine))
	}
	_, _, err = a.client.Discussions.CreateMergeRequestDiscussion(a.project, a.number,
		&rest.CreateMergeRequestDiscussionOptions{Body: &comment.Body, Position: position}, rest.WithContext(ctx))
	return a.translate(err)
}
