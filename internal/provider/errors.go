package provider

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/config"
)

// ErrDrained reports that a question was given up because the run is stopping.
var ErrDrained = errors.New("not asked: the run is stopping")

// Kind says why a question got no answer.
type Kind string

// The kinds of failure.
const (
	// Unavailable means that the provider is not installed, or not set up for this request.
	Unavailable Kind = "unavailable"
	// Auth means that the key or the login was refused.
	Auth Kind = "auth"
	// Quota means that the account has no credit left.
	Quota Kind = "quota"
	// RateLimit means that calls were still refused as too many after the retries.
	RateLimit Kind = "rate-limit"
	// Timeout means that the deadline passed.
	Timeout Kind = "timeout"
	// Overflow means that the prompt is too long for the model. A shorter one may do.
	Overflow Kind = "overflow"
	// Malformed means that the reply was empty, refused, cut off or not accepted.
	Malformed Kind = "malformed"
	// Failed is any other failure.
	Failed Kind = "failed"
)

// Error is a provider's failure. Its text is one line and holds no secret.
type Error struct {
	Kind     Kind
	Provider config.ProviderName
	Message  string
	// SavedAt is the file that holds the failed reply, if one was kept.
	SavedAt string

	cause error
	// raw is what the provider sent, not yet redacted.
	raw []byte
	// busy marks a failure of the service that waiting may cure.
	busy       bool
	retryAfter time.Duration
	// retried says that the agent has already retried by itself.
	retried bool
	// suspect marks a failure that, when repeated, shows that no question will get through.
	suspect bool
	tripped bool
}

// Error implements error.
func (e *Error) Error() string {
	message := e.Message
	if e.Provider != "" {
		message = string(e.Provider) + ": " + message
	}
	if e.SavedAt != "" {
		message += " (reply saved in " + e.SavedAt + ")"
	}
	return message
}

// Unwrap returns the cause, if there is one.
func (e *Error) Unwrap() error { return e.cause }

// StopsRun reports whether other questions would fail in the same way.
func (e *Error) StopsRun() bool {
	return e.tripped || e.Kind == Unavailable || e.Kind == Auth || e.Kind == Quota
}

// trip makes a failure stop the run. An overflow ceases to be one, so that nothing more is split.
func (e *Error) trip() {
	e.tripped = true
	if e.Kind == Overflow {
		e.Kind, e.Message = Failed, "even short prompts overflow; raise the model's context or lower its output limit: "+e.Message
	}
}

func failure(kind Kind, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Kind: kind, Message: err.Error(), cause: errors.Unwrap(err)}
}

// transportFailure is for a request that got no HTTP status.
func transportFailure(cause error) *Error {
	failed := failure(Failed, "request failed: %w", cause)
	failed.busy, failed.suspect = true, true
	return failed
}

// statusFailure classifies by HTTP status. The detail only tells apart the meanings
// of one status, and must come from the error envelope, never from a model's text.
func statusFailure(status int, detail string) *Error {
	badRequest := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	limited := status == http.StatusTooManyRequests
	var failed *Error
	switch {
	case status == http.StatusUnauthorized, badRequest && mentions(detail, "API_KEY_INVALID", "API key not valid"):
		return failure(Auth, "the key or login was refused (HTTP %d): %s", status, detail)
	case status == http.StatusPaymentRequired, (badRequest || limited) && saysQuota(detail):
		return failure(Quota, "the quota is spent (HTTP %d): %s", status, detail)
	case status == http.StatusRequestEntityTooLarge, badRequest && saysOverflow(detail):
		return failure(Overflow, "the prompt is too long for the model (HTTP %d): %s", status, detail)
	case limited:
		failed = failure(RateLimit, "rate limited (HTTP %d): %s", status, detail)
		failed.busy = true
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		failed = failure(Failed, "request failed (HTTP %d): %s", status, detail)
		failed.busy = true
	default:
		// A 403 is here since firewalls send it for one prompt's content.
		failed = failure(Failed, "the request was refused (HTTP %d): %s", status, detail)
	}
	return suspect(failed)
}

func saysQuota(detail string) bool {
	return mentions(detail, "insufficient_quota", "budget_exceeded", "billing_hard_limit", "credit balance is too low")
}

func saysOverflow(detail string) bool {
	return mentions(detail, "context_length_exceeded", "exceed_context_size", "ContextWindowExceeded",
		"maximum context length", "context window", "maximum model length", "prompt is too long",
		"exceeds the context length", "exceeds the maximum number of tokens")
}

func mentions(detail string, phrases ...string) bool {
	detail = strings.ToLower(detail)
	return slices.ContainsFunc(phrases, func(phrase string) bool {
		return strings.Contains(detail, strings.ToLower(phrase))
	})
}

// unfinished is for a reply that ended for another reason than that it was complete.
func unfinished(reason string) *Error {
	return failure(Malformed, "malformed output: the reply was refused or cut off (%s)", reason)
}

// suspect marks a failure that nothing ties to its question: a bad key may look just so.
func suspect(failed *Error) *Error {
	failed.suspect = true
	return failed
}

// alreadyRetried keeps our retries from multiplying those that an agent made.
func alreadyRetried(failed *Error) *Error {
	failed.retried = true
	return failed
}
