// Package forge decides what a report puts on a pull request, whichever service hosts it.
// A subpackage for each service, such as forge/github, talks to its API.
//
// It keeps no state. Every step reads what the forge holds and writes only the
// difference, so any step may be repeated after a crash or a lost reply.
package forge

import "context"

// Target is where a report goes.
type Target struct {
	Owner, Repo string
	// PullRequest is 0 outside a pull request, where only a commit status is set.
	PullRequest int
	// HeadSHA is the pull request's head when the job was triggered, if known.
	HeadSHA string
}

// API is one forge's API, bound to one [Target]. Its methods do not retry, and
// they report a refusal as an [*Error] or a [*RateLimitError].
type API interface {
	Info() Info
	// Login returns the name that our comments appear under.
	Login(ctx context.Context) (string, error)
	// Head returns the commit at the head of the pull request.
	Head(ctx context.Context) (string, error)
	Parents(ctx context.Context, commit string) ([]string, error)

	// Comments returns everyone's comments of one kind, oldest first.
	Comments(ctx context.Context, kind CommentKind) ([]Comment, error)
	// AddComment adds to the conversation.
	AddComment(ctx context.Context, body string) (Comment, error)
	EditComment(ctx context.Context, kind CommentKind, id int64, body string) (Comment, error)
	// DeleteComment removes a comment from the conversation.
	DeleteComment(ctx context.Context, id int64) error
	// AddReview posts inline comments with one notification. If it fails with [ErrRejected], none was posted.
	AddReview(ctx context.Context, commit, body string, comments []InlineComment) error
	AddInline(ctx context.Context, commit string, comment InlineComment) error

	// Statuses returns the latest status under each name.
	Statuses(ctx context.Context, commit string) ([]Status, error)
	SetStatus(ctx context.Context, commit string, status Status) error
}

// Info describes a forge.
type Info struct {
	// Name is how messages refer to it, such as "GitHub".
	Name string
	// MaxBodyBytes is its limit on a comment.
	MaxBodyBytes int
}

// CommentKind says where on a pull request a comment stands.
type CommentKind int

// A comment is in the conversation, or inline on the diff.
const (
	Conversation CommentKind = iota
	Inline
)

// Comment is a comment that the forge holds.
type Comment struct {
	ID                int64
	Author, Body, URL string
}

// InlineComment is a comment to post on lines of the new side of the diff.
type InlineComment struct {
	// Path is relative to the repository's root.
	Path                string
	FirstLine, LastLine int
	Body                string
}

// StatusState is the outcome that a commit status shows.
type StatusState string

// StatusFailure is a failing verdict, and StatusError a review that did not finish.
const (
	StatusSuccess StatusState = "success"
	StatusFailure StatusState = "failure"
	StatusError   StatusState = "error"
)

// Status is a commit status.
type Status struct {
	Name             string
	State            StatusState
	Description, URL string
}
