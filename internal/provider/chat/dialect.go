package chat

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

const (
	ollamaPort = "11434"
	// The Messages API needs a limit. An older model refuses the first, which is then halved.
	defaultMessageTokens, leastMessageTokens = 32_000, 4_000
)

// dialect is the form of request that an endpoint takes. Each field starts at its richest and only gets plainer.
type dialect struct {
	format    responseFormat
	tools     toolSupport
	streaming streamSupport
	// maxTokens limits the reply, unless it is zero.
	maxTokens int
	// completionTokens spells the limit max_completion_tokens. The old spelling goes
	// first because OpenAI refuses it aloud, while Ollama ignores the new one in silence.
	completionTokens bool
	// ollama has a conversation sent as one message. Of several, Ollama drops the first if they do not fit.
	ollama bool
}

type responseFormat int

const (
	formatSchema responseFormat = iota
	formatObject
	formatText
)

type toolSupport int

const (
	toolsWithFormat toolSupport = iota
	// toolsAlone is for servers that take tools or a response format, but not both at once.
	toolsAlone
	noTools
)

type streamSupport int

const (
	streamWithUsage streamSupport = iota
	streamAlone
	noStream
)

// ollamaDialect leaves out the format beside tools, since Ollama's grammar would allow no call.
var ollamaDialect = dialect{ollama: true, tools: toolsAlone}

func firstDialect(v vendor, base *url.URL, settings config.Gateway) dialect {
	first := dialect{format: formatSchema, tools: toolsWithFormat, streaming: streamWithUsage, maxTokens: settings.MaxTokens}
	if v.speaksMessages {
		first.maxTokens = cmp.Or(first.maxTokens, defaultMessageTokens)
	}
	if settings.NoStream {
		first.streaming = noStream
	}
	if settings.NoSchema {
		first.format = formatText
	}
	if base.Port() == ollamaPort {
		first = first.and(ollamaDialect)
	}
	return first
}

// and returns the plainer of two dialects in each respect.
func (d dialect) and(other dialect) dialect {
	return dialect{
		format: max(d.format, other.format), tools: max(d.tools, other.tools), streaming: max(d.streaming, other.streaming),
		maxTokens:        cmp.Or(min(d.maxTokens, other.maxTokens), d.maxTokens, other.maxTokens),
		completionTokens: d.completionTokens || other.completionTokens, ollama: d.ollama || other.ollama,
	}
}

// fit returns the request as the dialect can carry it.
func (d dialect) fit(request attempt.Request) attempt.Request {
	switch {
	case d.tools == noTools, d.ollama && request.MustAnswer:
		return request.WithoutTools()
	case d.ollama:
		return request.InOneMessage()
	default:
		return request
	}
}

func (d dialect) formatFor(request attempt.Request) responseFormat {
	if len(request.Schema) == 0 || len(request.Tools) > 0 && d.tools == toolsAlone {
		return formatText
	}
	return d.format
}

// afterReply adds what a reply shows of its server. It asks for the request to be
// repeated if Ollama's count of tokens cannot show whether the prompt was cut.
func (d dialect) afterReply(sent attempt.Request, got outcome) (next dialect, repeat bool) {
	if !got.byOllama {
		return d, false
	}
	next, repeat = d.and(ollamaDialect), len(sent.Turns) > 0
	if got.streamed && got.usage.InputTokens == 0 && d.streaming != noStream {
		next.streaming, repeat = noStream, true
	}
	// To apply a format after thinking, Ollama makes a second request, and reports the count of that one.
	if got.thoughtBytes > 0 && d.formatFor(sent) != formatText {
		next.format, repeat = formatText, true
	}
	return next, repeat
}

// afterRefusal returns the dialect to try next, which is d itself unless the refusal names a part of it.
func (d dialect) afterRefusal(refused *refusal, sent attempt.Request, limitIsUsers bool) dialect {
	names := func(words ...string) bool {
		return attempt.Mentions(strings.ReplaceAll(strings.ToLower(refused.detail), "upstream", ""), words...)
	}
	aboutTools := len(sent.Tools) > 0 && names("tool", "function")
	hasFormat := d.formatFor(sent) != formatText
	switch {
	case refused.status == http.StatusNotFound && aboutTools:
		d.tools = noTools
	case !refused.isBadRequest() && refused.status != http.StatusInternalServerError && refused.status != http.StatusNotImplemented:
	case !limitIsUsers && d.maxTokens > leastMessageTokens && names("max_tokens"):
		d.maxTokens /= 2
	case limitIsUsers && !d.completionTokens && names("max_tokens"):
		d.completionTokens = true
	case aboutTools && hasFormat && names("json", "response_format", "response format", "grammar"):
		d.tools = toolsAlone
	case d.streaming == streamWithUsage && names("stream_options", "include_usage"):
		d.streaming = streamAlone
	case d.streaming != noStream && refused.isBadRequest() && names("stream"):
		d.streaming = noStream
	case aboutTools:
		d.tools = noTools
	case hasFormat && names("response_format", "json_schema", "json_object", "json schema", "output_config", "output format", "structured output", "grammar"):
		d.format++
	}
	return d
}
