package chat

import (
	"net/http"

	"github.com/clawrun/clawrun/internal/provider/attempt"
)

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
	case attempt.SaysOverflow(refused.detail):
		return d, false
	case !d.completionTokens && attempt.Mentions(refused.detail, "max_tokens"):
		d.completionTokens = true
	case d.format < formatText && attempt.Mentions(refused.detail, "response_format", "json_schema", "json_object", "json schema"):
		d.format++
	default:
		return d, false
	}
	return d, true
}
