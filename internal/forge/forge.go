// Package forge decides what a report puts on a pull request, whichever service hosts it, and
// reads what people answer. A subpackage for each service, such as forge/github, talks to its API.
//
// It keeps no state. Every step reads what the forge holds and writes only the
// difference, so any step may be repeated after a crash or a lost reply.
package forge

import (
	"context"
	"time"
)

// Kind names a forge's software. Gitea stands for Forgejo too.
type Kind string

// The kinds.
const (
	GitHub Kind = "github"
	GitLab Kind = "gitlab"
	Gitea  Kind = "gitea"
)

// Values lists every kind.
func (Kind) Values() []Kind { return []Kind{GitHub, GitLab, Gitea} }

// Target is where a report goes.
type Target struct {
	// Owner holds slashes for a project in a subgroup of GitLab.
	Owner, Repo string
	// PullRequest is 0 outside a pull request, where only a commit status is set.
	PullRequest int
	// HeadSHA is the pull request's head when the job was triggered, if known.
	HeadSHA string
	// BaseBranch is the one that the review compares with. If it is empty, it is the one that the forge names first.
	BaseBranch string
	// MergeRef is set if the job knows no HeadSHA, but that it runs on the forge's test merge.
	MergeRef bool
	// MergeQueue is set for a commit that a merge queue made of the pull request. That gets
	// only a status, and the pull request is only read for its dismissals.
	MergeQueue bool
}

// API is one forge's API, bound to one [Target]. Its methods do not retry, and
// they report a refusal as an [*Error] or a [*RateLimitError].
type API interface {
	Info() Info
	// For returns the API of another pull request in the repository.
	For(number int) API
	// Login returns the name that our comments appear under.
	Login(ctx context.Context) (string, error)
	Pull(ctx context.Context) (Pull, error)
	// Pulls returns those of the repository's pull requests that changed in any way at or after a time.
	Pulls(ctx context.Context, which PullFilter, since time.Time) ([]Pull, error)
	// PullsAt returns the open pull requests that would show a status on the commit. It may return others too.
	PullsAt(ctx context.Context, commit string) ([]Pull, error)
	Parents(ctx context.Context, commit string) ([]string, error)
	// Role returns that of a comment's author.
	Role(ctx context.Context, comment Comment) (Role, error)

	// Comments returns everyone's comments of one kind, oldest first.
	Comments(ctx context.Context, kind CommentKind) ([]Comment, error)
	// AddComment adds to the conversation.
	AddComment(ctx context.Context, body string) (Comment, error)
	// Reply adds to the thread of a comment that has one. moved says that the thread's code has left its line.
	Reply(ctx context.Context, to Comment, moved bool, body string) error
	// Resolve resolves or reopens the thread that a comment starts.
	Resolve(ctx context.Context, first Comment, resolved bool) error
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

// PullFilter selects pull requests by their state, in the words of GitHub and Gitea.
type PullFilter string

// AllPulls includes those that were closed or merged.
const (
	OpenPulls PullFilter = "open"
	AllPulls  PullFilter = "all"
)

// Info describes a forge.
type Info struct {
	// Name is how messages refer to it, such as "GitHub".
	Name string
	// MaxBodyBytes is its limit on a comment.
	MaxBodyBytes int
	// FilePath stands between a repository's address and a commit in the address of a
	// file, and RangeMark between the two line numbers that follow #L.
	FilePath, RangeMark string
	Suggestions         SuggestionStyle
	// LeavesComments is set if a comment keeps its line number when a push moves its code.
	LeavesComments bool
	// NoErrorState is set if a status of [StatusError] is read back as [StatusFailure].
	NoErrorState bool
}

// Role is what someone may do in a repository.
type Role int

// A writer may push, and a maintainer may also manage the repository.
const (
	Reader Role = iota
	Writer
	Maintainer
)

// SuggestionStyle is how a forge learns which lines a suggestion replaces.
type SuggestionStyle int

// A forge has no suggestions, or replaces the comment's lines, or reads the lines from the fence.
const (
	NoSuggestions SuggestionStyle = iota
	SuggestByRange
	SuggestByOffsets
)

// Pull is a pull request as it stands.
type Pull struct {
	Number int
	// Head and Base are commits. GitLab gives no Base in a list.
	Head, Base         string
	Branch, BaseBranch string
	// Title and Description are untrusted text.
	Title, Description, Author string
	// RepoURL is the page of the repository that it is to be merged into.
	RepoURL                   string
	Open, Merged, Draft, Fork bool
	UpdatedAt                 time.Time
}

// Intent is what the author says that the change is for.
func (p Pull) Intent() string {
	if p.Description == "" {
		return p.Title
	}
	return p.Title + "\n\n" + p.Description
}

// CommentKind says where on a pull request a comment stands.
type CommentKind int

// A comment is in the conversation, or inline on the diff, or is the text of a review.
const (
	Conversation CommentKind = iota
	Inline
	ReviewText
)

// Comment is a comment that the forge holds.
type Comment struct {
	ID                int64
	Kind              CommentKind
	Author, Body, URL string
	AuthorID          int64
	// Thread is shared by the comments of one thread. It is empty for one that takes no reply.
	Thread string
	// Place is shared by threads that the forge shows as one, and where a reply goes to the first. It may be empty.
	Place string
	// UpdatedAt may be zero for a comment that was never edited.
	CreatedAt, UpdatedAt time.Time
}

// Edited reports whether a comment may have been changed, which other people than its author can do.
func (c Comment) Edited() bool { return c.UpdatedAt.After(c.CreatedAt) }

func (c Comment) writtenAt() time.Time {
	if c.Edited() {
		return c.UpdatedAt
	}
	return c.CreatedAt
}

// InlineComment is a comment to post on lines of the new side of the diff.
type InlineComment struct {
	// Path is relative to the repository's root, and OldPath is the file's name at the base.
	Path, OldPath       string
	FirstLine, LastLine int
	// OldLine is the number that LastLine had at the base, or 0 if the change added it.
	OldLine int
	Body    string
}

// StatusState is the outcome that a commit status shows.
type StatusState string

// StatusFailure is a failing verdict, and StatusError a review that did not finish.
const (
	StatusPending StatusState = "pending"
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
