package chat

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// The Messages API needs a limit. An older model refuses the first, which is then halved.
const defaultMessageTokens, xhighMessageTokens, leastMessageTokens = 32_000, 64_000, 4_000

// dialect is the form of request that an endpoint takes. Each field only ever moves on to a later value.
type dialect struct {
	api       api
	format    responseFormat
	streaming streamSupport
	thinking  thinkingSupport
	// maxTokens limits the reply, unless it is zero.
	maxTokens int
	// completionTokens spells the limit max_completion_tokens. The old spelling goes
	// first because OpenAI refuses it aloud, while Ollama ignores the new one in silence.
	completionTokens bool
	// noEncrypted is for a model of the Responses API that has no reasoning to send back.
	noTools, noEffort, noEncrypted bool
}

type api int

const (
	completionsAPI api = iota
	responsesAPI
	// completionsOnly is for a server that was found to lack the Responses API.
	completionsOnly
	messagesAPI
)

func (a api) isCompletions() bool { return a == completionsAPI || a == completionsOnly }

type responseFormat int

const (
	formatSchema responseFormat = iota
	formatObject
	formatText
)

type streamSupport int

const (
	streamWithUsage streamSupport = iota
	streamAlone
	noStream
)

// thinkingSupport is how Claude is asked to think: by its own measure, or on older models within a budget.
type thinkingSupport int

const (
	adaptiveThinking thinkingSupport = iota
	budgetThinking
	noThinking
)

func firstDialect(v vendor, settings config.Provider) dialect {
	first := dialect{api: v.api, thinking: noThinking, maxTokens: settings.Gateway.MaxTokens}
	if v.api == messagesAPI {
		limit := defaultMessageTokens
		if settings.Effort == config.EffortXHigh {
			limit = xhighMessageTokens
		}
		first.maxTokens = cmp.Or(first.maxTokens, limit)
		if settings.Effort != config.EffortNone {
			first.thinking = adaptiveThinking
		}
	}
	if settings.Gateway.NoStream {
		first.streaming = noStream
	}
	if settings.Gateway.NoSchema {
		first.format = formatText
	}
	return first
}

// and returns the plainer of two dialects in each respect.
func (d dialect) and(other dialect) dialect {
	return dialect{
		api: max(d.api, other.api), format: max(d.format, other.format), noTools: d.noTools || other.noTools,
		streaming: max(d.streaming, other.streaming), thinking: max(d.thinking, other.thinking),
		maxTokens:        cmp.Or(min(d.maxTokens, other.maxTokens), d.maxTokens, other.maxTokens),
		completionTokens: d.completionTokens || other.completionTokens,
		noEffort:         d.noEffort || other.noEffort, noEncrypted: d.noEncrypted || other.noEncrypted,
	}
}

// formatFor never puts a format beside tools in chat completions. vLLM, llama.cpp and Ollama
// take both without a word, and then enforce a grammar that allows no call.
func (d dialect) formatFor(request attempt.Request) responseFormat {
	if len(request.Schema) == 0 || request.NoFormat || len(request.Tools) > 0 && d.api.isCompletions() {
		return formatText
	}
	return d.format
}

// promptAndFormat puts the schema in one or the other.
func (d dialect) promptAndFormat(request attempt.Request) (string, formatOption) {
	switch d.formatFor(request) {
	case formatSchema:
		return request.Prompt, formatOption{"json_schema", &schemaOption{cmp.Or(request.SchemaName, "answer"), true, request.Schema}}
	case formatObject:
		return request.PromptWithSchema(), formatOption{Type: "json_object"}
	default:
		return request.PromptWithSchema(), formatOption{}
	}
}

func (d dialect) effortOf(m model) config.Effort {
	if d.noEffort {
		return ""
	}
	return m.effort
}

// afterRefusal returns the dialect to try next, which is d itself unless the refusal names a part of it.
func (d dialect) afterRefusal(refused *refusal, sent attempt.Request, m model, limitIsUsers bool) dialect {
	names := func(words ...string) bool {
		return attempt.Mentions(strings.ReplaceAll(strings.ToLower(refused.detail), "upstream", ""), words...)
	}
	aboutTools := len(sent.Tools) > 0 && names("tool", "function")
	// A complaint about a thinking block is about one conversation.
	aboutThinking := names("thinking") && !names("block")
	hasFormat := d.formatFor(sent) != formatText
	noSuchAPI := slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, refused.status) ||
		refused.isBadRequest() && names("responses api", "operation is unsupported", "api version", "api-version")
	switch {
	case d.api == completionsAPI && names("/responses", "responses api", "chatCompletion operation"):
		d.api = responsesAPI
	case d.api == responsesAPI && noSuchAPI && len(sent.Turns) == 0:
		d.api = completionsOnly
	case refused.status == http.StatusNotFound && aboutTools:
		d.noTools = true
	case !refused.isBadRequest() && refused.status != http.StatusInternalServerError && refused.status != http.StatusNotImplemented:
	case !limitIsUsers && d.maxTokens > leastMessageTokens && names("max_tokens"):
		d.maxTokens /= 2
	case limitIsUsers && !d.completionTokens && names("max_tokens"):
		d.completionTokens = true
	case d.api == responsesAPI && !d.noEncrypted && names("encrypted content is not supported"):
		d.noEncrypted = true
	case d.thinking != noThinking && aboutThinking:
		d.thinking++
	case d.effortOf(m) != "" && (names("effort") || aboutThinking):
		d.noEffort = true
	case aboutTools && hasFormat && names("json", "response_format", "response format", "grammar"):
		d.format++ // Of the two, the tools matter more.
	case d.streaming == streamWithUsage && names("stream_options", "include_usage"):
		d.streaming = streamAlone
	case d.streaming != noStream && refused.isBadRequest() && names("stream"):
		d.streaming = noStream
	case aboutTools:
		d.noTools = true
	case hasFormat && names("response_format", "text.format", "json_schema", "json_object", "json schema", "output_config", "output format", "structured output", "grammar"):
		d.format++
	}
	return d
}
