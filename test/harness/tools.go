package harness

import (
	"fmt"
	"slices"
)

// ToolCall is a look-up that the model asks for. Arguments is sent as it is, so it may be broken JSON.
type ToolCall struct{ Name, Arguments string }

// ToolResult is a look-up of an earlier turn, with what the model was told.
type ToolResult struct {
	ToolCall
	Content string
}

// Search asks for the lines that hold a text.
func Search(query string) ToolCall {
	return ToolCall{"search", JSONReply(object{"query": query}).Content}
}

// ReadLines asks for the start of a file.
func ReadLines(path string) ToolCall {
	return ToolCall{"read_file", JSONReply(object{"path": path}).Content}
}

// ToolReply asks for look-ups in place of an answer, even if the call allows none.
func ToolReply(calls ...ToolCall) Reply { return Reply{ToolCalls: calls} }

// LookUp returns a handler that makes these look-ups, one in each turn and as long as it may,
// and then answers as [DefaultReply] does:
//
//	model.Handle("", harness.LookUp(harness.Search("Total"), harness.ReadLines("tax.go")))
//	cli.Run("ci", "--since", "main")
//	results := model.Calls()[2].Results
func LookUp(calls ...ToolCall) func(Call) Reply {
	return func(call Call) Reply {
		if call.MayLookUp() && len(call.Results) < len(calls) {
			return ToolReply(calls[len(call.Results)])
		}
		return DefaultReply(call)
	}
}

// LookUpTogether is [LookUp] with all the look-ups in one turn.
func LookUpTogether(calls ...ToolCall) func(Call) Reply {
	return func(call Call) Reply {
		if call.MayLookUp() && len(call.Results) == 0 {
			return ToolReply(calls...)
		}
		return DefaultReply(call)
	}
}

// MayLookUp reports whether the call offers tools and allows their use.
func (c Call) MayLookUp() bool { return len(c.Tools) > 0 && !c.MustAnswer }

// chatMessage is the part of a request's message that the model reads.
type chatMessage struct {
	Role       string         `json:"role"`
	Content    string         `json:"content"`
	ToolCallID string         `json:"tool_call_id"`
	ToolCalls  []chatToolCall `json:"tool_calls"`
}

type chatToolCall struct {
	ID       string   `json:"id"`
	Function ToolCall `json:"function"`
}

// toolResults pairs calls with results. Like OpenAI, it refuses a conversation in which they do not pair up.
func toolResults(messages []chatMessage) ([]ToolResult, error) {
	var results []ToolResult
	var open []chatToolCall
	for _, message := range messages {
		if message.Role != "tool" {
			if len(open) > 0 {
				break
			}
			open = slices.Clone(message.ToolCalls)
			continue
		}
		i := slices.IndexFunc(open, func(call chatToolCall) bool { return call.ID == message.ToolCallID })
		if i < 0 {
			return nil, fmt.Errorf("the result %q answers no call", message.ToolCallID)
		}
		results = append(results, ToolResult{open[i].Function, message.Content})
		open = slices.Delete(open, i, i+1)
	}
	if len(open) > 0 {
		return nil, fmt.Errorf("the call %q has no result", open[0].ID)
	}
	return results, nil
}

func encodeToolCalls(calls []ToolCall, earlier int) []object {
	var encoded []object
	for i, call := range calls {
		encoded = append(encoded, object{
			"index": i, "id": fmt.Sprintf("call_%d", earlier+i+1), "type": "function",
			"function": object{"name": call.Name, "arguments": call.Arguments},
		})
	}
	return encoded
}
