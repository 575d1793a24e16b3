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
	tools            toolSupport
}

type toolSupport int

const (
	toolsWithFormat toolSupport = iota
	// toolsAlone is for servers that take tools or a response format, but not both at once.
	toolsAlone
	noTools
)

type responseFormat int

const (
	formatSchema responseFormat = iota
	formatObject
	formatText
)

// after returns the dialect to try after a refusal, if the refusal was about the dialect.
func (d dialect) after(refused *refusal, hasTools bool) (next dialect, plainer bool) {
	hasTools = hasTools && d.tools != noTools
	aboutTools := hasTools && attempt.Mentions(refused.detail, "tool", "function")
	switch refused.status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError, http.StatusNotImplemented:
	case http.StatusNotFound:
		if !aboutTools {
			return d, false
		}
	default:
		return d, false
	}
	switch {
	case attempt.SaysOverflow(refused.detail):
		return d, false
	case !d.completionTokens && attempt.Mentions(refused.detail, "max_tokens"):
		d.completionTokens = true
	case aboutTools && d.tools == toolsWithFormat && attempt.Mentions(refused.detail, "json", "response_format", "response format", "grammar"):
		d.tools = toolsAlone
	case aboutTools:
		d.tools = noTools
	case d.format < formatText && attempt.Mentions(refused.detail, "response_format", "json_schema", "json_object", "json schema"):
		d.format++
	case hasTools && refused.status < http.StatusInternalServerError:
		// A refusal costs nothing, and not every server says what it dislikes.
		d.tools = noTools
	default:
		return d, false
	}
	return d, true
}
