package chat

import (
	"encoding/json"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// completions is OpenAI's chat completions, with what compatible servers add or vary.
type completions struct {
	model
	marksCache bool
}

type completionRequest struct {
	Model               string          `json:"model,omitempty"`
	Messages            []sentMessage   `json:"messages"`
	Effort              config.Effort   `json:"reasoning_effort,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	Format              formatOption    `json:"response_format,omitzero"`
	Tools               []toolOption    `json:"tools,omitempty"`
	Stream              bool            `json:"stream,omitempty"`
	StreamOptions       json.RawMessage `json:"stream_options,omitempty"`
}

type formatOption struct {
	Type   string        `json:"type"`
	Schema *schemaOption `json:"json_schema,omitempty"`
}

type schemaOption struct {
	Name   string          `json:"name"`
	Strict bool            `json:"strict"`
	Schema json.RawMessage `json:"schema"`
}

type toolOption struct {
	Type     string         `json:"type"`
	Function functionOption `json:"function"`
}

type functionOption struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

type sentMessage struct {
	Role       string      `json:"role"`
	Content    sentContent `json:"content"`
	ToolCalls  []toolCall  `json:"tool_calls,omitempty"`
	ToolCallID string      `json:"tool_call_id,omitempty"`
	reasoning
}

// sentContent is a message's text. It is sent as a plain string unless a prefix is marked for the cache.
type sentContent struct {
	text        string
	cachedBytes int
}

func (c sentContent) MarshalJSON() ([]byte, error) {
	if c.cachedBytes == 0 {
		return json.Marshal(c.text)
	}
	type part struct {
		Type  string          `json:"type"`
		Text  string          `json:"text"`
		Cache json.RawMessage `json:"cache_control,omitempty"`
	}
	parts := []part{{"text", c.text[:c.cachedBytes], []byte(`{"type":"ephemeral"}`)}}
	if rest := c.text[c.cachedBytes:]; rest != "" {
		parts = append(parts, part{Type: "text", Text: rest})
	}
	return json.Marshal(parts)
}

func (completions) path() string { return "chat/completions" }

func (p completions) encode(request attempt.Request, spoken dialect) ([]byte, error) {
	body := completionRequest{Model: p.name, Effort: spoken.effortOf(p.model), MaxTokens: spoken.maxTokens, Stream: spoken.streaming != noStream}
	if spoken.completionTokens {
		body.MaxTokens, body.MaxCompletionTokens = 0, spoken.maxTokens
	}
	if spoken.streaming == streamWithUsage {
		body.StreamOptions = []byte(`{"include_usage":true}`)
	}
	var prompt sentContent
	prompt.text, body.Format = spoken.promptAndFormat(request)
	if p.marksCache {
		prompt.cachedBytes = request.SharedBytes
		if len(request.Tools) > 0 && prompt.cachedBytes == 0 {
			prompt.cachedBytes = len(prompt.text)
		}
	}
	body.Messages = append([]sentMessage{{Role: "user", Content: prompt}}, turnMessages(request.TurnsToSend())...)
	for _, tool := range request.Tools {
		body.Tools = append(body.Tools, toolOption{"function", functionOption(tool)})
	}
	return json.Marshal(body)
}

func turnMessages(turns []attempt.Turn) []sentMessage {
	var messages []sentMessage
	for _, turn := range turns {
		var echo echoed
		_ = json.Unmarshal(turn.Opaque, &echo) // Most turns have nothing to echo.
		asked := sentMessage{Role: "assistant", Content: sentContent{text: turn.Text}, reasoning: echo.reasoning}
		var results []sentMessage
		for i, call := range turn.Calls {
			sent := toolCall{ID: call.ID, Type: "function", Extra: echo.Extras[i]}
			sent.Function.Name, sent.Function.Arguments = call.Name, arguments(objectOrEmpty(call.Arguments))
			asked.ToolCalls = append(asked.ToolCalls, sent)
			results = append(results, sentMessage{Role: "tool", ToolCallID: call.ID, Content: sentContent{text: call.Result}})
		}
		messages = append(append(messages, asked), results...)
	}
	return messages
}

// objectOrEmpty replaces broken arguments, for which servers refuse the whole conversation.
func objectOrEmpty(arguments string) string {
	if strings.HasPrefix(strings.TrimSpace(arguments), "{") && json.Valid([]byte(arguments)) {
		return arguments
	}
	return "{}"
}
