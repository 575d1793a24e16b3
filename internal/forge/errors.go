package forge

import (
	"errors"
	"time"
)

// The kinds of [Error], for errors.Is.
var (
	// ErrReadOnly means that the token lacks a permission, as that of a fork's pull request does.
	ErrReadOnly = errors.New("the token is read-only")
	// ErrUnauthorized means that the token is wrong or has expired.
	ErrUnauthorized = errors.New("the token is not accepted")
	// ErrForbidden is any other denial of access.
	ErrForbidden = errors.New("access is denied")
	ErrNotFound  = errors.New("not found")
	// ErrRejected means that the content is not acceptable, such as a comment on a line outside the diff.
	ErrRejected = errors.New("the content is not accepted")
	// ErrPendingReview means that the token's account has begun a review, and so can post no inline comment.
	ErrPendingReview = errors.New("the account has a pending review")
	// ErrUnavailable is a failure of the forge's own, which may pass.
	ErrUnavailable = errors.New("the forge is unavailable")
)

// ErrMissedFindings means that a review could not be published, since it knew nothing of findings that block the pull request.
var ErrMissedFindings = errors.New("the earlier findings could not be read before the review; review again")

// Error is a forge's refusal of a request, for another cause than a rate limit.
type Error struct {
	// Kind is one of this package's Err values, or nil if none fits.
	Kind error
	// Message names the cause and the remedy. It holds no secret.
	Message string
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Kind }

// RateLimitError means that the forge takes no more requests for now.
type RateLimitError struct {
	// Forge is the forge's name.
	Forge, Message string
	// Wait is how long the limit lasts. It is valid only if WaitKnown is set.
	Wait      time.Duration
	WaitKnown bool
}

func (e *RateLimitError) Error() string { return e.Message }

// mustStop reports whether nothing more may be sent: a forge may ban a client that
// goes on through a rate limit, or with a token that it has rejected.
func mustStop(err error) bool {
	_, limited := errors.AsType[*RateLimitError](err)
	return limited || errors.Is(err, ErrUnauthorized)
}
