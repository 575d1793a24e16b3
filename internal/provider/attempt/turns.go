package attempt

import (
	"fmt"
	"slices"
	"strings"
)

const answerNow = "\n\nNo more look-ups are possible. Give your answer now."

// asText returns the request with its first turns as text after the prompt.
func (r Request) asText(turns int) Request {
	var prompt strings.Builder
	prompt.WriteString(r.Prompt)
	for _, turn := range r.Turns[:turns] {
		for _, call := range turn.Calls {
			fmt.Fprintf(&prompt, "\n\nYou looked up %q with %q, and got:\n%s", call.Name, call.Arguments, call.Result)
		}
	}
	r.Prompt, r.Turns = prompt.String(), r.Turns[turns:]
	return r
}

// Continued returns the request for an endpoint that takes only its own turns. The others' go as text.
func (r Request) Continued(isOwn func(Turn) bool) Request {
	for i, turn := range slices.Backward(r.Turns) {
		switch {
		case isOwn(turn):
		case r.MustAnswer && i == len(r.Turns)-1:
			return r.WithoutTools()
		default:
			return r.asText(i + 1)
		}
	}
	return r
}

// WithoutTools returns the request for a model that is offered no tools. It keeps what has been looked up.
func (r Request) WithoutTools() Request {
	if len(r.Tools) > 0 && len(r.Turns) > 0 {
		r = r.asText(len(r.Turns))
		r.Prompt += answerNow
	}
	r.Tools, r.Turns, r.MustAnswer = nil, nil, false
	return r
}

// TurnsToSend returns the turns, with the order to answer if one is due. The order ends
// the last result, since some servers refuse a user's message after a tool's. No tool_choice
// goes with it, since a change of that loses the cached prefix.
func (r Request) TurnsToSend() []Turn {
	turns := slices.Clone(r.Turns)
	if last := len(turns) - 1; r.MustAnswer && last >= 0 && len(turns[last].Calls) > 0 {
		calls := slices.Clone(turns[last].Calls)
		calls[len(calls)-1].Result += answerNow
		turns[last].Calls = calls
	}
	return turns
}

// Bytes is the size of what the model must read: the prompt and the turns.
func (r Request) Bytes() int {
	size := len(r.Prompt)
	for _, turn := range r.Turns {
		size += len(turn.Text)
		for _, call := range turn.Calls {
			size += len(call.Arguments) + len(call.Result)
		}
	}
	return size
}

// SentBytes is Bytes with the schema, and with the tools and their note if the request offers them.
func (r Request) SentBytes() int {
	size := r.Bytes() + len(r.Schema)
	if r.MustAnswer && len(r.Turns) == 0 || len(r.Tools) == 0 {
		return size
	}
	for _, tool := range r.Tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	}
	return size + len(r.ToolNote)
}
