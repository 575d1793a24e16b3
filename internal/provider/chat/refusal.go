package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/provider/attempt"
)

const maxRefusalBytes = 64 << 10

// refusal is an error from the server: a status that is not a success, or an error inside a reply.
type refusal struct {
	status     int
	detail     string
	body       []byte
	retryAfter time.Duration
}

func (r *refusal) Error() string { return fmt.Sprintf("HTTP %d", r.status) }

// readRefusal hides a role's token, which AWS repeats when it refuses a signature, and which no setting holds.
func readRefusal(response *http.Response) *refusal {
	defer func() { _ = response.Body.Close() }()
	// The status is enough if the body breaks off.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes))
	if token := response.Request.Header.Get("X-Amz-Security-Token"); token != "" {
		body = bytes.ReplaceAll(body, []byte(token), []byte("[redacted]"))
	}
	detail := cmp.Or(attempt.ErrorDetail(body), strings.TrimSpace(string(body)), http.StatusText(response.StatusCode))
	return &refusal{status: response.StatusCode, detail: detail, body: body, retryAfter: retryAfter(response.Header)}
}

// refusalIn returns nil unless the body is an error's envelope.
func refusalIn(body []byte) *refusal {
	var envelope struct{ Error *attempt.APIError }
	if json.Unmarshal(body, &envelope) != nil || envelope.Error == nil {
		return nil
	}
	return refusalWithin(envelope.Error)
}

// refusalOf reads a stream's error event, which may have no envelope.
func refusalOf(event []byte) *refusal {
	var bare attempt.APIError
	_ = json.Unmarshal(event, &bare) // What cannot be read is shown as it is.
	bare.Message = cmp.Or(bare.Message, string(event))
	return cmp.Or(refusalIn(event), refusalWithin(&bare))
}

// refusalWithin is for an error that came after the status had been sent. It finds the status that was meant.
func refusalWithin(reported *attempt.APIError) *refusal {
	refused := &refusal{status: http.StatusInternalServerError, detail: reported.String()}
	labels := reported.Type + " " + reported.CodeText()
	switch status, err := strconv.Atoi(reported.CodeText()); {
	case err == nil && status >= http.StatusBadRequest && status < 600:
		refused.status = status
	case attempt.Mentions(labels, "authentication", "invalid_api_key"):
		refused.status = http.StatusUnauthorized
	case attempt.Mentions(labels, "billing"):
		refused.status = http.StatusPaymentRequired
	case attempt.Mentions(labels, "rate_limit"):
		refused.status = http.StatusTooManyRequests
	case attempt.Mentions(labels, "invalid", "badrequest", "quota", "budget", "policy"):
		refused.status = http.StatusBadRequest
	}
	return refused
}

func (r *refusal) isBadRequest() bool {
	return r.status == http.StatusBadRequest || r.status == http.StatusUnprocessableEntity
}

// isUnexplained reports whether another form or size of the request may get through.
func (r *refusal) isUnexplained() bool {
	return r.isBadRequest() && !attempt.Mentions(r.detail, "content_filter", "policy", "moderation", "guardrail", "flagged")
}

func (r *refusal) failure(v vendor) *attempt.Error {
	status, detail := r.status, r.detail
	switch {
	case status < http.StatusBadRequest:
		detail = "redirects are not followed; set " + v.urlSetting + " to the final address"
	case status == http.StatusUnauthorized:
		detail = "check " + v.keySetting + ": " + detail
	case status == http.StatusNotFound && v.urlSetting == "OPENAI_BASE_URL":
		detail = "check the model and OPENAI_BASE_URL, which often ends in /v1: " + detail
	case status == http.StatusNotFound:
		detail = "check the model and " + v.urlSetting + ": " + detail
	case v.model == "" && status == http.StatusBadRequest && attempt.Mentions(detail, "model") && !attempt.SaysOverflow(detail):
		detail = "set CLAWPATCH_MODEL: " + detail
	}
	failed := attempt.StatusFailure(status, detail)
	if status == http.StatusPaymentRequired && r.retryAfter > 0 {
		// OpenRouter sends this while the calls in flight could use up the credit.
		failed = attempt.MaybeSystemic(attempt.Fail(attempt.RateLimit, "told to wait for credit (HTTP 402): %s", detail))
		failed.Busy = true
	}
	if status == http.StatusTooManyRequests && strings.Contains(strings.Join(googlesDetail(r.body, "quotaId"), " "), "PerDay") {
		failed = attempt.Fail(attempt.Quota, "the day's quota is spent (HTTP 429): %s", detail)
	}
	failed.Raw = r.body
	if failed.Busy {
		failed.RetryAfter = r.retryAfter
		for _, delay := range googlesDetail(r.body, "retryDelay") {
			wait, _ := time.ParseDuration(delay) // What is no duration asks for no wait.
			failed.RetryAfter = max(failed.RetryAfter, wait)
		}
	}
	return failed
}

// googlesDetail returns the values of a key in Google's details of an error, which a gateway may have put in a string of its own.
func googlesDetail(body []byte, key string) (values []string) {
	for _, match := range regexp.MustCompile(key+`\\*": *\\*"([\w.-]+)`).FindAllSubmatch(body, -1) {
		values = append(values, string(match[1]))
	}
	return values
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
