package github

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	rest "github.com/google/go-github/v93/github"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/text"
)

const (
	maxErrorBytes   = 300
	readOnlyMessage = "the GitHub token is read-only: a pull request from a fork always gets such a token; " +
		"any other job needs the permissions `pull-requests: write` and `statuses: write`"
)

// refusal is an HTTP error from GitHub.
type refusal struct {
	status  int
	header  http.Header
	message string
}

func asRefusal(err error) (refusal, bool) {
	if e, ok := errors.AsType[*rest.RateLimitError](err); ok {
		return refusal{e.Response.StatusCode, e.Response.Header, e.Message}, true
	}
	if e, ok := errors.AsType[*rest.AbuseRateLimitError](err); ok {
		return refusal{e.Response.StatusCode, e.Response.Header, e.Message}, true
	}
	if e, ok := errors.AsType[*rest.TwoFactorAuthError](err); ok {
		return refusal{e.Response.StatusCode, e.Response.Header, e.Message}, true
	}
	if e, ok := errors.AsType[*rest.RedirectionError](err); ok {
		return refusal{status: e.StatusCode}, true
	}
	if _, ok := errors.AsType[*rest.AcceptedError](err); ok {
		return refusal{status: http.StatusAccepted}, true
	}
	e, ok := errors.AsType[*rest.ErrorResponse](err)
	if !ok {
		return refusal{}, false
	}
	message := e.Message
	for _, detail := range e.Errors {
		message += "; " + strings.TrimSpace(detail.Message+" "+detail.Field+" "+detail.Code)
	}
	return refusal{e.Response.StatusCode, e.Response.Header, message}, true
}

func (r refusal) rateLimited() bool {
	switch r.status {
	case http.StatusTooManyRequests:
		return true
	case http.StatusForbidden:
		return r.header.Get("Retry-After") != "" || r.header.Get("X-RateLimit-Remaining") == "0" ||
			strings.Contains(r.message, "rate limit")
	case http.StatusUnprocessableEntity:
		// The limit on creating content can come as a validation error.
		return strings.Contains(r.message, "submitted too quickly")
	default:
		return false
	}
}

// wait follows GitHub's order: Retry-After, else the reset of a spent limit.
func (r refusal) wait(now time.Time) (wait time.Duration, known bool) {
	if seconds, err := strconv.ParseUint(r.header.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	reset, err := strconv.ParseInt(r.header.Get("X-RateLimit-Reset"), 10, 64)
	if err != nil || r.header.Get("X-RateLimit-Remaining") != "0" {
		return 0, false
	}
	// The reset is on the server's clock.
	if date, err := http.ParseTime(r.header.Get("Date")); err == nil {
		now = date
	}
	return max(0, time.Unix(reset, 0).Sub(now)) + time.Second, true
}

// translate turns go-github's errors into forge's, in words that name the remedy.
// Any other error, such as that of a broken connection, is returned as it is.
func (c *Client) translate(err error) error {
	r, refused := asRefusal(err)
	if !refused {
		return err
	}
	said := text.Clip(text.OneLine(strings.ReplaceAll(r.message, c.token, "[token]")), maxErrorBytes)
	failure := &forge.Error{Message: strings.TrimSpace(fmt.Sprintf("GitHub answered %d %s", r.status, said))}
	switch {
	case r.rateLimited():
		wait, known := r.wait(c.now())
		return &forge.RateLimitError{Forge: forgeName, Message: failure.Message, Wait: wait, WaitKnown: known}
	case r.status == http.StatusForbidden && strings.HasPrefix(r.message, "Resource not accessible"):
		failure.Kind, failure.Message = forge.ErrReadOnly, readOnlyMessage
	case r.status == http.StatusForbidden:
		failure.Kind = forge.ErrForbidden
	case r.status == http.StatusUnauthorized:
		failure.Kind = forge.ErrUnauthorized
		failure.Message += ": " + c.unauthorizedRemedy
	case r.status == http.StatusNotFound:
		failure.Kind = forge.ErrNotFound
		failure.Message += ": check the repository, GITHUB_API_URL, and that the token has access to the repository"
	case r.status == http.StatusUnprocessableEntity && strings.Contains(r.message, "one pending review"):
		failure.Kind = forge.ErrPendingReview
	case r.status == http.StatusUnprocessableEntity:
		failure.Kind = forge.ErrRejected
	case r.status >= http.StatusInternalServerError:
		failure.Kind = forge.ErrUnavailable
	}
	return failure
}
