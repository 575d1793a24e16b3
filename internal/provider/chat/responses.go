package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// responses is OpenAI's Responses API. The vendor stores nothing, so each request repeats the items of earlier replies.
type responses struct{ model }

type responsesRequest struct {
	Model     string            `json:"model,omitempty"`
	Input     []json.RawMessage `json:"input"`
	Store     bool              `json:"store"`
	Include   []string          `json:"include,omitempty"`
	MaxTokens int               `json:"max_output_tokens,omitempty"`
	Tools     []responsesTool   `json:"tools,omitempty"`
	Stream    bool              `json:"stream,omitempty"`
	Reasoning struct {
		Effort config.Effort `json:"effort"`
	} `json:"reasoning,omitzero"`
	Text struct {
		Format struct {
			Type string `json:"type"`
			*schemaOption
		} `json:"format"`
	} `json:"text,omitzero"`
}

type responsesTool struct {
	Type string `json:"type"`
	functionOption
	// Strict is sent as false. Left out, it would make every parameter a required one.
	Strict bool `json:"strict"`
}

func (responses) path() string { return "responses" }

func (p responses) encode(request attempt.Request, spoken dialect) ([]byte, error) {
	body := responsesRequest{Model: p.name, MaxTokens: spoken.maxTokens, Stream: spoken.streaming != noStream}
	body.Reasoning.Effort = spoken.effortOf(p.model)
	if len(request.Tools) > 0 && !spoken.noEncrypted {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	prompt, format := spoken.promptAndFormat(request)
	body.Text.Format.Type, body.Text.Format.schemaOption = format.Type, format.Schema
	add := func(item map[string]string) {
		encoded, _ := json.Marshal(item) // Strings always encode.
		body.Input = append(body.Input, encoded)
	}
	add(map[string]string{"role": "user", "content": prompt})
	for _, turn := range request.TurnsToSend() {
		var items []json.RawMessage
		if err := json.Unmarshal(turn.Opaque, &items); err != nil {
			return nil, fmt.Errorf("read a stored turn: %w", err)
		}
		body.Input = append(body.Input, items...)
		for _, call := range turn.Calls {
			add(map[string]string{"type": "function_call_output", "call_id": call.ID, "output": call.Result})
		}
	}
	for _, tool := range request.Tools {
		body.Tools = append(body.Tools, responsesTool{Type: "function", functionOption: functionOption(tool)})
	}
	return json.Marshal(body)
}

// responsesReply is a whole reply, which also ends a stream.
type responsesReply struct {
	Status     string
	Error      *attempt.APIError
	Incomplete struct{ Reason string } `json:"incomplete_details"`
	Output     []json.RawMessage
	Usage      struct {
		Input         int           `json:"input_tokens"`
		Output        int           `json:"output_tokens"`
		InputDetails  inputDetails  `json:"input_tokens_details"`
		OutputDetails outputDetails `json:"output_tokens_details"`
	}
}

func (responses) decodeWhole(body []byte) (outcome, error) {
	var reply responsesReply
	if json.Unmarshal(body, &reply) != nil || reply.Output == nil && reply.Error == nil {
		return outcome{}, errNotAReply
	}
	return reply.outcome()
}

func (responses) decodeStream(stream io.Reader) (outcome, error) {
	var items []json.RawMessage
	var partial outcome
	events := eventsOf(stream)
	for events.Next() {
		var event struct {
			Type, Delta string
			Item        json.RawMessage
			Response    responsesReply
		}
		data := bytes.TrimSpace(events.Event().Data)
		_ = json.Unmarshal(data, &event) // Only the last event decides, and a stream without one has broken off.
		partial.thoughtBytes += len(event.Delta)
		switch event.Type {
		case "response.output_item.done":
			items = append(items, event.Item)
		case "response.completed", "response.incomplete", "response.failed":
			if len(items) > 0 {
				event.Response.Output = items
			}
			return event.Response.outcome()
		case "error":
			return partial, refusalOf(data)
		}
	}
	return partial, cmp.Or(events.Err(), errBrokeOff)
}

func (r *responsesReply) outcome() (outcome, error) {
	used := completionUsage{Prompt: r.Usage.Input, Completion: r.Usage.Output, PromptDetails: r.Usage.InputDetails, CompletionDetails: r.Usage.OutputDetails}
	got := outcome{usage: used.counted()}
	if r.Error != nil {
		return got, refusalWithin(r.Error)
	}
	for _, raw := range r.Output {
		var item struct {
			Type, Name, Arguments string
			CallID                string `json:"call_id"`
			Content               []struct{ Text, Refusal string }
		}
		_ = json.Unmarshal(raw, &item) // An item of another shape is only sent back.
		switch item.Type {
		case "function_call":
			got.turn.Calls = append(got.turn.Calls, attempt.ToolCall{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
		case "message":
			for _, part := range item.Content {
				got.turn.Text, got.excuse = got.turn.Text+part.Text, got.excuse+part.Refusal
			}
		}
	}
	got.turn.Opaque, _ = json.Marshal(r.Output) // It was decoded from JSON.
	switch {
	case got.excuse != "" || r.Incomplete.Reason == "content_filter":
		got.ending, got.excuse = declined, cmp.Or(got.excuse, r.Incomplete.Reason)
	case r.Incomplete.Reason == "max_output_tokens":
		got.ending = outOfTokens
	case r.Status != "completed":
		got.ending = abandoned
	}
	return got, nil
}
