package attempt

import (
	"errors"
	"fmt"
	"time"

	"github.com/clawrun/clawrun/internal/config"
)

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

	// The fields below are for the retry policy.

	// Raw is what the provider sent, not yet redacted. It is cleared before the error is returned.
	Raw []byte
	// Busy marks a failure of the service that waiting may cure.
	Busy       bool
	RetryAfter time.Duration
	// Retried rules out a retry: the agent has made its own, or the same request would end the same way.
	Retried bool
	// OnlyThought marks a reply that was all reasoning, as when a server enforces the format there.
	OnlyThought bool
	// Systemic marks a failure that, when repeated, shows that no question will get through.
	Systemic bool

	cause    error
	stopsRun bool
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
	return e.stopsRun || e.Kind == Unavailable || e.Kind == Auth || e.Kind == Quota
}

// IsDown reports whether the service is away or out of quota, so that another might answer.
func (e *Error) IsDown() bool {
	return e.Busy || e.Kind == Quota || e.Kind == RateLimit || e.Kind == Timeout && e.Systemic
}

// StopRun makes a failure stop the run. An overflow ceases to be one, so that nothing more is split.
func (e *Error) StopRun() {
	e.stopsRun = true
	if e.Kind == Overflow {
		e.Kind, e.Message = Failed, "even short prompts overflow; raise the model's context or lower its output limit: "+e.Message
	}
}

// Fail returns a failure of the given kind. The format may wrap a cause with %w.
func Fail(kind Kind, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Kind: kind, Message: err.Error(), cause: errors.Unwrap(err)}
}
