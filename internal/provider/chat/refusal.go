package chat

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/provider/attempt"
)

const maxRefusalBytes = 64 << 10

// refusal is a response whose status is not a success.
type refusal struct {
	status     int
	detail     string
	body       []byte
	retryAfter time.Duration
}

func (r *refusal) Error() string { return fmt.Sprintf("HTTP %d", r.status) }

// refuseFailure takes failures away from the SDK, which reads their bodies without
// a limit and understands only OpenAI's own envelope.
func refuseFailure(response *http.Response, err error) (*http.Response, error) {
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer func() { _ = response.Body.Close() }()
	// The status is enough if the body breaks off.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes))
	detail := cmp.Or(attempt.ErrorDetail(body), strings.TrimSpace(string(body)), http.StatusText(response.StatusCode))
	return nil, &refusal{status: response.StatusCode, detail: detail, body: body, retryAfter: retryAfter(response.Header)}
}

func (r *refusal) failure(model string) *attempt.Error {
	detail := r.detail
	switch {
	case r.status < http.StatusBadRequest:
		detail = "redirects are not followed; set OPENAI_BASE_URL to the final address"
	case r.status == http.StatusUnauthorized:
		detail = "check GATEWAY_API_KEY or OPENAI_API_KEY: " + detail
	case r.status == http.StatusNotFound:
		detail = "check the model and OPENAI_BASE_URL, which often ends in /v1: " + detail
	case model == "" && r.status == http.StatusBadRequest && attempt.Mentions(detail, "model") && !attempt.SaysOverflow(detail):
		detail = "set CLAWPATCH_MODEL: " + detail
	}
	failed := attempt.StatusFailure(r.status, detail)
	failed.Raw = r.body
	if failed.Busy {
		failed.RetryAfter = r.retryAfter
	}
	return failed
}

// retryAfter reads seconds or a date, and OpenAI's variant in milliseconds.
func retryAfter(header http.Header) time.Duration {
	if wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return max(0, wait)
	}
	if wait, err := time.ParseDuration(header.Get("Retry-After") + "s"); err == nil {
		return max(0, wait)
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(0, time.Until(date))
	}
	return 0
}
