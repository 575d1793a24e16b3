package attempt

import (
	"net/http"
	"slices"
	"strings"
)

// TransportFailure is for a request that got no HTTP status.
func TransportFailure(cause error) *Error {
	failed := Fail(Failed, "request failed: %w", cause)
	failed.Busy, failed.Systemic = true, true
	return failed
}

// StatusFailure classifies by HTTP status. The detail only tells apart the meanings
// of one status, and must come from the error envelope, never from a model's text.
func StatusFailure(status int, detail string) *Error {
	badRequest := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	limited := status == http.StatusTooManyRequests
	var failed *Error
	switch {
	case status == http.StatusUnauthorized, badRequest && Mentions(detail, "API_KEY_INVALID", "API key not valid", "pass a valid API key"):
		return Fail(Auth, "the key or login was refused (HTTP %d): %s", status, detail)
	case status == http.StatusPaymentRequired, (badRequest || limited) && saysQuota(detail):
		return Fail(Quota, "the quota is spent (HTTP %d): %s", status, detail)
	case status == http.StatusRequestEntityTooLarge, (badRequest || status == http.StatusInternalServerError) && SaysOverflow(detail),
		// No wait helps a request that is larger than a whole minute's allowance.
		limited && Mentions(detail, "request too large"):
		return Fail(Overflow, "the prompt is too long for the model (HTTP %d): %s", status, detail)
	case limited:
		failed = Fail(RateLimit, "rate limited (HTTP %d): %s", status, detail)
		failed.Busy = true
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		failed = Fail(Failed, "request failed (HTTP %d): %s", status, detail)
		failed.Busy = true
	default:
		// A 403 is here since firewalls send it for one prompt's content.
		failed = Fail(Failed, "the request was refused (HTTP %d): %s", status, detail)
	}
	return MaybeSystemic(failed)
}

func saysQuota(detail string) bool {
	return Mentions(detail, "insufficient_quota", "budget_exceeded", "billing_hard_limit", "credit balance is too low", "API usage limits")
}

// SaysOverflow reports whether an error's detail says that the prompt is too long. It knows
// the common wordings. An endpoint that uses another is found out with a short prompt.
func SaysOverflow(detail string) bool {
	return Mentions(detail, "context_length_exceeded", "exceed_context_size", "ContextWindowExceeded",
		"maximum context length", "context window", "maximum model length", "prompt is too long",
		"exceeds the context length", "exceeds the maximum number of tokens") ||
		Mentions(detail, "context", "prompt", "input") && Mentions(detail, "token", "context length", "context size") &&
			Mentions(detail, "exceeds", "exceed context", "too long", "too large", "longer than", "larger than", "greater than",
				"reduce the length", "max_new_tokens")
}

// Mentions reports whether detail holds any of the phrases, in any case.
func Mentions(detail string, phrases ...string) bool {
	detail = strings.ToLower(detail)
	return slices.ContainsFunc(phrases, func(phrase string) bool {
		return strings.Contains(detail, strings.ToLower(phrase))
	})
}

// Unfinished is for a reply that ended for another reason than that it was complete.
func Unfinished(reason string) *Error {
	return Fail(Malformed, "malformed output: the reply was refused or cut off (%s)", reason)
}

// MaybeSystemic marks a failure that nothing ties to its question: a bad key may look just so.
func MaybeSystemic(failed *Error) *Error {
	failed.Systemic = true
	return failed
}

// AlreadyRetried keeps our retries from multiplying those that an agent made.
func AlreadyRetried(failed *Error) *Error {
	failed.Retried = true
	return failed
}
