package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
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
	call := Call{Bytes: len(body), Model: request.Model, SchemaName: format.Name, Schema: format.Schema, Header: r.Header, Tools: tools, Results: results}
	var words []string
	call.Prompt, words = TakeCheckWords(strings.Join(texts, "\n"))
	if last := len(results) - 1; last >= 0 {
		results[last].Content, call.MustAnswer = strings.CutSuffix(results[last].Content, orderToAnswer)
	}
	if len(tools) > 0 {
		call.takeSchemaFromPrompt()
	}
	call.Schema = bytes.Replace(bytes.Replace(call.Schema, []byte(`,"checkWords":{"type":"string"}`), nil, 1), []byte(`,"checkWords"`), nil, 1)
	reply := m.answer(r.Context(), call)
	if reply.Status == 0 {
		reply.Content = WithCheckWords(reply.Content, words)
	}
	maps.Copy(w.Header(), reply.Header)
	if reply.Status != 0 {
		writeError(w, reply.Status, reply.Content)
		return
	}
	writeCompletion(w, request, reply)
}

const orderToAnswer = "\n\nNo more look-ups are possible. Give your answer now."

var (
	checkLine    = regexp.MustCompile(`\[check word: (\w+)\]\n`)
	checkNote    = regexp.MustCompile(`\nTo show that all of this message arrived, .*\n`)
	promptSchema = regexp.MustCompile(`\n\nEnd with one JSON object that fits this JSON Schema.*\n(.*)\n$`)
)

// TakeCheckWords returns a prompt without the lines that test whether all of it arrived, and their words.
func TakeCheckWords(prompt string) (rest string, words []string) {
	for _, match := range checkLine.FindAllStringSubmatch(prompt, -1) {
		words = append(words, match[1])
	}
	if len(words) == 0 {
		return prompt, nil
	}
	// The first note has no line break before it.
	return checkNote.ReplaceAllString("\n"+checkLine.ReplaceAllString(prompt, ""), ""), words
}

// WithCheckWords repeats the words as a model would: in the JSON object, or else after the text.
func WithCheckWords(answer string, words []string) string {
	if len(words) == 0 || strings.TrimSpace(answer) == "" {
		return answer
	}
	if start, isObject := strings.CutSuffix(answer, "}"); isObject && strings.Contains(start, ":") {
		return fmt.Sprintf(`%s,"checkWords":%q}`, start, strings.Join(words, " "))
	}
	return answer + "\n" + strings.Join(words, " ")
}

// takeSchemaFromPrompt is for a call with tools, whose schema comes at the end of the prompt and has no name.
func (c *Call) takeSchemaFromPrompt() {
	match := promptSchema.FindStringSubmatch(c.Prompt)
	if match == nil {
		return
	}
	c.Prompt, c.Schema = strings.TrimSuffix(c.Prompt, match[0]), []byte(match[1])
	switch {
	case strings.Contains(match[1], `"findings"`):
		c.SchemaName = "review"
	case c.IsVerification():
		c.SchemaName = "verification"
	case strings.Contains(match[1], `"ok"`):
		c.SchemaName = "ping"
	default:
		c.SchemaName = "reply"
	}
}

// writeCompletion reports 100 tokens in and 10 out for every call, so that sums are easy to check.
func writeCompletion(w http.ResponseWriter, request chatRequest, reply Reply) {
	message := object{"role": "assistant", "content": reply.Content}
	choice := object{"index": 0, "finish_reason": cmp.Or(reply.FinishReason, "stop")}
	if len(reply.ToolCalls) > 0 {
		message["tool_calls"] = encodeToolCalls(reply.ToolCalls, len(request.Messages))
		choice["finish_reason"] = cmp.Or(reply.FinishReason, "tool_calls")
	}
	input, output := cmp.Or(reply.InputTokens, 100), cmp.Or(reply.OutputTokens, 10)
	completion := object{
		"id": "scripted", "created": 1, "model": request.Model, "choices": []object{choice},
		"usage": object{"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output},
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
