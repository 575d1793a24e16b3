package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
)

// commandPath is where the reviewer program posts a bare prompt.
const commandPath = "/command"

// object is a JSON object on its way out.
type object = map[string]any

// chatRequest is the part of a chat completion request that the model reads.
type chatRequest struct {
	Model    string        `json:"model"`
	Stream   bool          `json:"stream"`
	Messages []chatMessage `json:"messages"`
	Tools    []struct {
		Function struct{ Name string } `json:"function"`
	} `json:"tools"`
	ToolChoice     string `json:"tool_choice"`
	ResponseFormat struct {
		JSONSchema struct {
			Name   string          `json:"name"`
			Schema json.RawMessage `json:"schema"`
		} `json:"json_schema"`
	} `json:"response_format"`
}

func (m *Model) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", m.serveChat)
	mux.HandleFunc("POST "+commandPath, m.serveCommand)
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"object": "list", "data": []object{{"id": "scripted", "object": "model"}}})
	})
	return mux
}

func (m *Model) serveChat(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+ModelKey {
		writeError(w, http.StatusUnauthorized, "the API key is not the scripted model's")
		return
	}
	// The server notices that a caller hung up only once the body has been read to its end.
	var request chatRequest
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	var results []ToolResult
	if err == nil {
		results, err = toolResults(request.Messages)
	}
	if err != nil {
		writeError(w, http.StatusBadRequest, err.Error())
		return
	}
	var texts, tools []string
	for _, tool := range request.Tools {
		tools = append(tools, tool.Function.Name)
	}
	for _, message := range request.Messages {
		if message.Role != "tool" && len(message.ToolCalls) == 0 {
			texts = append(texts, message.Content)
		}
	}
	format := request.ResponseFormat.JSONSchema
	reply := m.answer(r.Context(), Call{
		Prompt: strings.Join(texts, "\n"), Model: request.Model, SchemaName: format.Name, Schema: format.Schema, Header: r.Header,
		Tools: tools, MustAnswer: request.ToolChoice == "none", Results: results,
	})
	maps.Copy(w.Header(), reply.Header)
	if reply.Status != 0 {
		writeError(w, reply.Status, reply.Content)
		return
	}
	writeCompletion(w, request, reply)
}

// writeCompletion reports 100 tokens in and 10 out for every call, so that sums are easy to check.
func writeCompletion(w http.ResponseWriter, request chatRequest, reply Reply) {
	message := object{"role": "assistant", "content": reply.Content}
	choice := object{"index": 0, "finish_reason": cmp.Or(reply.FinishReason, "stop")}
	if len(reply.ToolCalls) > 0 {
		message["tool_calls"] = encodeToolCalls(reply.ToolCalls, len(request.Messages))
		choice["finish_reason"] = cmp.Or(reply.FinishReason, "tool_calls")
	}
	input := cmp.Or(reply.InputTokens, 100)
	completion := object{
		"id": "scripted", "created": 1, "model": request.Model, "choices": []object{choice},
		"usage": object{"prompt_tokens": input, "completion_tokens": 10, "total_tokens": input + 10},
	}
	if !request.Stream {
		completion["object"], choice["message"] = "chat.completion", message
		writeJSON(w, http.StatusOK, completion)
		return
	}
	completion["object"], choice["delta"] = "chat.completion.chunk", message
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", JSONReply(completion).Content)
}

func (m *Model) serveCommand(w http.ResponseWriter, r *http.Request) {
	prompt, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	reply := m.answer(r.Context(), Call{Prompt: string(prompt), SchemaName: r.Header.Get("Schema-Name"), Header: r.Header})
	w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
	fmt.Fprint(w, reply.Content)
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, object{"error": object{"message": message, "type": "scripted"}})
}

func writeJSON(w http.ResponseWriter, status int, value object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, JSONReply(value).Content)
}
