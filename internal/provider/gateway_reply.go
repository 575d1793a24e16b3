package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const maxRefusalBytes = 64 << 10

// dialect is the form of request that an endpoint takes. The zero value is tried first.
type dialect struct {
	format responseFormat
	// completionTokens spells the limit max_completion_tokens. The old spelling goes
	// first because OpenAI refuses it aloud, while Ollama ignores the new one in silence.
	completionTokens bool
}

type responseFormat int

const (
	formatSchema responseFormat = iota
	formatObject
	formatText
)

// after returns the dialect to try after a refusal, if the refusal was about the dialect.
func (d dialect) after(refused *refusal) (next dialect, plainer bool) {
	switch refused.status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError, http.StatusNotImplemented:
	default:
		return d, false
	}
	switch {
	case saysOverflow(refused.detail):
		return d, false
	case !d.completionTokens && mentions(refused.detail, "max_tokens"):
		d.completionTokens = true
	case d.format < formatText && mentions(refused.detail, "response_format", "json_schema", "json_object", "json schema"):
		d.format++
	default:
		return d, false
	}
	return d, true
}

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
	detail := cmp.Or(errorDetail(body), strings.TrimSpace(string(body)), http.StatusText(response.StatusCode))
	return nil, &refusal{status: response.StatusCode, detail: detail, body: body, retryAfter: retryAfter(response.Header)}
}

func (r *refusal) failure(model string) *Error {
	detail := r.detail
	switch {
	case r.status < http.StatusBadRequest:
		detail = "redirects are not followed; set OPENAI_BASE_URL to the final address"
	case r.status == http.StatusUnauthorized:
		detail = "check GATEWAY_API_KEY or OPENAI_API_KEY: " + detail
	case r.status == http.StatusNotFound:
		detail = "check the model and OPENAI_BASE_URL, which often ends in /v1: " + detail
	case model == "" && r.status == http.StatusBadRequest && mentions(detail, "model") && !saysOverflow(detail):
		detail = "set CLAWPATCH_MODEL: " + detail
	}
	failed := statusFailure(r.status, detail)
	failed.raw = r.body
	if failed.busy {
		failed.retryAfter = r.retryAfter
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

// apiError is the inside of an error envelope. Some servers send only a string.
type apiError struct {
	Message, Type, Param string
	// Code is a word or an HTTP status.
	Code json.RawMessage
}

func (e *apiError) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &e.Message) == nil {
		return nil
	}
	type fields apiError
	return json.Unmarshal(data, (*fields)(e))
}

func (e *apiError) code() string {
	return strings.TrimSuffix(strings.Trim(string(e.Code), `"`), "null")
}

func (e *apiError) String() string {
	if labels := strings.Fields(e.Type + " " + e.code() + " " + e.Param); len(labels) > 0 {
		return e.Message + " [" + strings.Join(labels, ", ") + "]"
	}
	return e.Message
}

// errorDetail returns "" for a body that is no error envelope.
func errorDetail(body []byte) string {
	var envelope struct{ Error *apiError }
	if json.Unmarshal(body, &envelope) == nil && envelope.Error != nil {
		return envelope.Error.String()
	}
	var bare apiError
	if json.Unmarshal(body, &bare) == nil && bare.Message != "" {
		return bare.String()
	}
	return ""
}

// completion is a chat completion, with what compatible servers add or vary.
type completion struct {
	Error       *apiError
	Fingerprint string `json:"system_fingerprint"`
	Choices     []struct {
		FinishReason string `json:"finish_reason"`
		Message      struct {
			Content content
			Refusal string
		}
	}
	Usage struct {
		Prompt     int     `json:"prompt_tokens"`
		Completion int     `json:"completion_tokens"`
		Cost       float64 `json:"cost"`
	}
}

// content is a message's text, which is sent as a string or as a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(c)) == nil {
		return nil
	}
	var parts []struct{ Type, Text string }
	err := json.Unmarshal(data, &parts)
	var joined strings.Builder
	for _, part := range parts {
		if part.Type == "text" {
			joined.WriteString(part.Text)
		}
	}
	*c = content(joined.String())
	return err
}

// looksTruncated is for Ollama, which drops what does not fit its context and answers
// anyway. The count then stops at the context's size, or is far too low for code.
func looksTruncated(promptBytes, tokens int) bool {
	const contextStep, implausibleBytesPerToken = 2048, 8
	return tokens > 0 && (tokens%contextStep == 0 || promptBytes/tokens >= implausibleBytesPerToken)
}

func readCompletion(body []byte, promptBytes int) (reply, *Error) {
	if len(body) > maxResponseBytes {
		return reply{}, failure(Malformed, "malformed output: the response is longer than %d MiB", maxResponseBytes>>20)
	}
	var parsed completion
	// A field of an unexpected type is skipped, and missed below if it matters.
	if err := json.Unmarshal(body, &parsed); err != nil && len(parsed.Choices) == 0 {
		return reply{}, suspect(failure(Malformed, "malformed output: not a chat completion; check OPENAI_BASE_URL: %w", err))
	}
	got := reply{usage: Usage{InputTokens: parsed.Usage.Prompt, OutputTokens: parsed.Usage.Completion, CostUSD: parsed.Usage.Cost}}
	if parsed.Error != nil {
		if status, err := strconv.Atoi(parsed.Error.code()); err == nil {
			return got, statusFailure(status, parsed.Error.String())
		}
		return got, suspect(failure(Failed, "request failed: %s", parsed.Error))
	}
	if len(parsed.Choices) == 0 {
		return got, failure(Malformed, "malformed output: the response holds no choice")
	}
	choice := parsed.Choices[0]
	switch {
	case parsed.Fingerprint == "fp_ollama" && looksTruncated(promptBytes, parsed.Usage.Prompt):
		return got, failure(Overflow, "Ollama read only %d tokens of a %d-byte prompt; raise OLLAMA_CONTEXT_LENGTH",
			parsed.Usage.Prompt, promptBytes)
	case choice.FinishReason == "length":
		return got, failure(Malformed, "malformed output: the reply is cut off at the token limit; raise CLAWPATCH_GATEWAY_MAX_TOKENS")
	case choice.Message.Refusal != "" || choice.FinishReason == "content_filter":
		return got, failure(Malformed, "malformed output: the model refused: %s", cmp.Or(choice.Message.Refusal, choice.FinishReason))
	case choice.FinishReason == "error" || choice.FinishReason == "abort":
		return got, failure(Malformed, "malformed output: the server gave up part way")
	case strings.TrimSpace(string(choice.Message.Content)) == "":
		return got, failure(Malformed, "malformed output: the reply is empty")
	}
	got.text = []byte(choice.Message.Content)
	return got, nil
}
