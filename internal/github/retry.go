package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	rest "github.com/google/go-github/v93/github"

	"github.com/clawrun/clawrun/internal/text"
)

const (
	maxAttempts = 4
	// maxWait is the longest rate limit that is waited out.
	maxWait       = 5 * time.Minute
	maxErrorBytes = 300
)

// ErrReadOnly means that GitHub refused the token a permission.
var ErrReadOnly = errors.New("the GitHub token is read-only: a pull request from a fork always gets such a token; " +
	"any other job needs the permissions `pull-requests: write` and `statuses: write`")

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

// refusedWith reports whether GitHub answered with this status for another cause than a rate limit.
func refusedWith(err error, status int) bool {
	r, ok := asRefusal(err)
	return ok && r.status == status && !r.rateLimited()
}

// halts reports whether nothing more may be sent: GitHub bans a client that goes on
// through a rate limit, or with a token that it has rejected.
func halts(err error) bool {
	r, ok := asRefusal(err)
	return ok && (r.rateLimited() || r.status == http.StatusUnauthorized)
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

// delay follows GitHub's order: Retry-After, else the reset of a spent limit, else a minute that doubles.
func (r refusal) delay(now time.Time, attempt int) time.Duration {
	if seconds, err := strconv.ParseUint(r.header.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	reset, err := strconv.ParseInt(r.header.Get("X-RateLimit-Reset"), 10, 64)
	if err != nil || r.header.Get("X-RateLimit-Remaining") != "0" {
		return time.Minute << attempt
	}
	// The reset is on the server's clock.
	if date, err := http.ParseTime(r.header.Get("Date")); err == nil {
		now = date
	}
	return max(0, time.Unix(reset, 0).Sub(now)) + time.Second
}

// retry repeats step after a rate limit, a server error or a broken connection. A
// write may have landed although its reply was lost, so a step that creates must read first.
func (c *Client) retry(ctx context.Context, action string, step func() error) error {
	for attempt := 0; ; attempt++ {
		err := step()
		if err == nil {
			return nil
		}
		wait, transient := c.backoff(err, attempt)
		switch {
		case !transient || attempt+1 == maxAttempts || ctx.Err() != nil:
			return fmt.Errorf("%s: %w", action, c.explain(err))
		case wait > maxWait:
			return fmt.Errorf("%s: GitHub's rate limit lasts another %s; publish again then: %w",
				action, wait.Round(time.Second), c.explain(err))
		}
		if err := c.sleep(ctx, wait); err != nil {
			return fmt.Errorf("%s: %w", action, err)
		}
	}
}

func (c *Client) backoff(err error, attempt int) (wait time.Duration, transient bool) {
	r, refused := asRefusal(err)
	switch {
	case refused && r.rateLimited():
		return r.delay(c.now(), attempt), true
	case refused:
		return time.Second << attempt, r.status >= http.StatusInternalServerError
	default:
		_, network := errors.AsType[net.Error](err)
		return time.Second << attempt, network || errors.Is(err, io.ErrUnexpectedEOF)
	}
}

// apiError puts a refusal in words that name the remedy.
type apiError struct {
	message string
	cause   error
}

func (e *apiError) Error() string { return e.message }

func (e *apiError) Unwrap() error { return e.cause }

func (c *Client) explain(err error) error {
	r, refused := asRefusal(err)
	if !refused {
		return err
	}
	said := text.Clip(text.OneLine(strings.ReplaceAll(r.message, c.token, "[token]")), maxErrorBytes)
	message := strings.TrimSpace(fmt.Sprintf("GitHub answered %d %s", r.status, said))
	switch {
	case r.status == http.StatusForbidden && strings.HasPrefix(r.message, "Resource not accessible"):
		return ErrReadOnly
	case r.status == http.StatusUnauthorized:
		message += ": check that GITHUB_TOKEN is set to a token that has not expired"
	case r.status == http.StatusNotFound:
		message += ": check the repository, GITHUB_API_URL, and that the token has access to the repository"
	}
	return &apiError{message: message, cause: err}
}
