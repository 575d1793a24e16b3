//go:build agents && linux

package agents

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The tokens that the model reports for each turn.
const inputTokens, outputTokens = 100, 7

// object is a JSON object in a vendor's wire format.
type object = map[string]any

// turn is what the model does when it is next asked: call a tool, fail, or say something.
type turn struct {
	text string

	tool string
	// input is an object, or the string of a freeform tool.
	input any

	status        int
	code, message string
}

// model plays its turns in order and repeats the last, in the dialect that the path asks for.
type model struct {
	url string

	mu         sync.Mutex
	turns      []turn
	requests   []string
	redirected bool
}

func newModel(t *testing.T) *model {
	m := &model{}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *model) play(turns ...turn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.turns = turns
}

// seen returns the bodies of the requests that got a turn.
func (m *model) seen() (requests []string, redirected bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests), m.redirected
}

func (m *model) next(body string) turn {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Some agents make a call of their own, for a title.
	if !strings.Contains(body, promptStart) || strings.Contains(body, `"required":["title"]`) {
		return turn{text: `{"title":"A review"}`}
	}
	m.requests = append(m.requests, body)
	return m.turns[min(len(m.requests), len(m.turns))-1]
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, redirectPath) {
		m.mu.Lock()
		m.redirected = true
		m.mu.Unlock()
	}
	var dialect func(turn) []object
	switch path := r.URL.Path; {
	case r.Method != http.MethodPost:
	case strings.HasSuffix(path, "/responses"):
		dialect = responsesEvents
	case strings.HasSuffix(path, "/messages"):
		dialect = messagesEvents
	case strings.HasSuffix(path, "/chat/completions"):
		dialect = chatEvents
	case strings.HasSuffix(path, ":streamGenerateContent"):
		dialect = geminiEvents
	}
	body, err := io.ReadAll(r.Body)
	if dialect == nil || err != nil {
		http.NotFound(w, r)
		return
	}
	played := m.next(string(body))
	if played.status != 0 {
		failure := object{"type": played.code, "code": played.code, "message": played.message}
		if strings.Contains(r.URL.Path, "Generate") {
			failure = object{"code": played.status, "message": played.message}
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(played.status)
		fmt.Fprint(w, encode(object{"error": failure}))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range dialect(played) {
		if name, named := event["type"]; named {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
	if strings.HasSuffix(r.URL.Path, "/chat/completions") {
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}

func encode(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

func responsesEvents(t turn) []object {
	events := []object{{"type": "response.created", "response": object{"id": "response"}}}
	item := object{"type": "function_call", "call_id": rand.Text(), "name": t.tool, "arguments": encode(t.input)}
	if freeform, ok := t.input.(string); ok {
		item = object{"type": "custom_tool_call", "call_id": rand.Text(), "name": t.tool, "input": freeform}
	}
	if t.tool == "" {
		item = object{"type": "message", "id": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": t.text}}}
		events = append(events,
			object{"type": "response.output_item.added", "item": object{"type": "message", "id": "message", "role": "assistant", "content": []object{}}},
			object{"type": "response.output_text.delta", "delta": t.text})
	}
	usage := object{"input_tokens": inputTokens, "output_tokens": outputTokens, "total_tokens": inputTokens + outputTokens}
	return append(events,
		object{"type": "response.output_item.done", "item": item},
		object{"type": "response.completed", "response": object{"id": "response", "usage": usage}})
}

func messagesEvents(t turn) []object {
	block, delta, reason := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": t.text}, "end_turn"
	if t.tool != "" {
		block = object{"type": "tool_use", "id": "toolu_" + rand.Text(), "name": t.tool, "input": object{}}
		delta, reason = object{"type": "input_json_delta", "partial_json": encode(t.input)}, "tool_use"
	}
	return []object{
		{"type": "message_start", "message": object{
			"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": []object{},
			"usage": object{"input_tokens": inputTokens, "output_tokens": 0},
		}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": object{"output_tokens": outputTokens}},
		{"type": "message_stop"},
	}
}

func chatEvents(t turn) []object {
	delta, reason := object{"role": "assistant", "content": t.text}, "stop"
	if t.tool != "" {
		call := object{"index": 0, "id": rand.Text(), "type": "function", "function": object{"name": t.tool, "arguments": encode(t.input)}}
		delta, reason = object{"role": "assistant", "tool_calls": []object{call}}, "tool_calls"
	}
	return []object{
		{"id": "chat", "choices": []object{{"index": 0, "delta": delta}}},
		{
			"id": "chat", "choices": []object{{"index": 0, "delta": object{}, "finish_reason": reason}},
			"usage": object{"prompt_tokens": inputTokens, "completion_tokens": outputTokens},
		},
	}
}

func geminiEvents(t turn) []object {
	part := object{"text": t.text}
	if t.tool != "" {
		part = object{"functionCall": object{"name": t.tool, "args": t.input}}
	}
	return []object{{
		"candidates":    []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": inputTokens, "candidatesTokenCount": outputTokens},
	}}
}
