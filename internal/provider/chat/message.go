package chat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// message is a message of a chat completion, in either direction.
type message struct {
	Role       string          `json:"role"`
	Content    attempt.Content `json:"content"`
	Refusal    string          `json:"refusal,omitempty"`
	ToolCalls  []toolCall      `json:"tool_calls,omitempty"`
	ToolCallID string          `json:"tool_call_id,omitempty"`
	reasoning
}

// reasoning is what a thinking model must be sent again with the results of its calls.
type reasoning struct {
	// Text is DeepSeek's and Kimi's, and Details is OpenRouter's.
	Text    string            `json:"reasoning_content,omitempty"`
	Details []json.RawMessage `json:"reasoning_details,omitempty"`
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	} `json:"function"`
	// Extra holds Gemini's thought signature.
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// arguments is JSON in a string. Some servers send the JSON itself.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(a)) != nil {
		*a = arguments(data)
	}
	return nil
}

// echoed is the content of Turn.Opaque.
type echoed struct {
	reasoning
	// Extras is by the call's position.
	Extras map[int]json.RawMessage `json:"extras,omitempty"`
}

// turn returns the look-ups that a reply asks for. A call without an id gets one that its place
// in the conversation makes unique, of the nine letters and digits that Mistral's models insist on.
func (m *message) turn(earlierTurns int) *attempt.Turn {
	turn := &attempt.Turn{Text: string(m.Content)}
	echo := echoed{reasoning: m.reasoning, Extras: map[int]json.RawMessage{}}
	for i, call := range m.ToolCalls {
		turn.Calls = append(turn.Calls, attempt.ToolCall{
			ID: cmp.Or(call.ID, fmt.Sprintf("t%04dc%03d", earlierTurns, i)), Name: call.Function.Name, Arguments: string(call.Function.Arguments),
		})
		if len(call.Extra) > 0 {
			echo.Extras[i] = call.Extra
		}
	}
	if opaque, err := json.Marshal(echo); err == nil && string(opaque) != "{}" {
		turn.Opaque = opaque
	}
	return turn
}

func conversation(prompt string, turns []attempt.Turn) []message {
	messages := []message{{Role: "user", Content: attempt.Content(prompt)}}
	for _, turn := range turns {
		var echo echoed
		_ = json.Unmarshal(turn.Opaque, &echo) // Most turns have nothing to echo.
		asked := message{Role: "assistant", Content: attempt.Content(turn.Text), reasoning: echo.reasoning}
		var results []message
		for i, call := range turn.Calls {
			sent := toolCall{ID: call.ID, Type: "function", Extra: echo.Extras[i]}
			sent.Function.Name, sent.Function.Arguments = call.Name, arguments(objectOrEmpty(call.Arguments))
			asked.ToolCalls = append(asked.ToolCalls, sent)
			results = append(results, message{Role: "tool", ToolCallID: call.ID, Content: attempt.Content(call.Result)})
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
