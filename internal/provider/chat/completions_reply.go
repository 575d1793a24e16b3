package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// completion is a whole chat completion, or one chunk of a stream.
type completion struct {
	Error       *attempt.APIError
	Fingerprint string `json:"system_fingerprint"`
	Choices     []struct {
		FinishReason   string `json:"finish_reason"`
		Error          *attempt.APIError
		Message, Delta *receivedMessage
	}
	Usage *completionUsage
}

type receivedMessage struct {
	Content   attempt.Content
	Refusal   string
	ToolCalls []toolCall `json:"tool_calls"`
	// Thoughts is the name that Ollama and OpenRouter give to reasoning that is not sent back.
	Thoughts string `json:"reasoning"`
	reasoning
}

// reasoning is what a thinking model must be sent again with the results of its calls.
type reasoning struct {
	// Text is DeepSeek's and Kimi's, and Details is OpenRouter's.
	Text    string            `json:"reasoning_content,omitempty"`
	Details []reasoningDetail `json:"reasoning_details,omitempty"`
}

type reasoningDetail struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitempty"`
	Format    string `json:"format,omitempty"`
	Index     int    `json:"index"`
	Text      string `json:"text,omitempty"`
	Summary   string `json:"summary,omitempty"`
	Data      string `json:"data,omitempty"`
	Signature string `json:"signature,omitempty"`
}

type toolCall struct {
	// Index says which call a piece in a stream belongs to.
	Index    *int   `json:"index,omitempty"`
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

type completionUsage struct {
	Prompt     int     `json:"prompt_tokens"`
	Completion int     `json:"completion_tokens"`
	Total      int     `json:"total_tokens"`
	Cost       float64 `json:"cost"`
	// CacheHits is DeepSeek's.
	CacheHits         int           `json:"prompt_cache_hit_tokens"`
	PromptDetails     inputDetails  `json:"prompt_tokens_details"`
	CompletionDetails outputDetails `json:"completion_tokens_details"`
}

type inputDetails struct {
	Cached  int `json:"cached_tokens"`
	Written int `json:"cache_write_tokens"`
}

type outputDetails struct {
	Reasoning int `json:"reasoning_tokens"`
}

// counted takes the output from the total, since Gemini and xAI leave reasoning out of completion_tokens.
func (u *completionUsage) counted() attempt.Usage {
	output := max(0, u.Completion, u.Total-u.Prompt, u.CompletionDetails.Reasoning)
	return attempt.Usage{
		InputTokens: max(0, u.Prompt), CachedTokens: max(0, u.PromptDetails.Cached, u.CacheHits), CacheWriteTokens: max(0, u.PromptDetails.Written),
		OutputTokens: output, ReasoningTokens: max(u.CompletionDetails.Reasoning, output-u.Completion), CostUSD: max(0, u.Cost),
	}
}

func (completions) decodeWhole(body []byte) (outcome, error) {
	var reply assembly
	err := reply.add(body)
	if err == nil && !reply.hasChoice {
		err = attempt.Fail(attempt.Malformed, "malformed output: the response holds no choice")
	}
	return reply.outcome(), err
}

func (completions) decodeStream(stream io.Reader) (outcome, error) {
	var reply assembly
	events := eventsOf(stream)
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if bytes.HasPrefix(data, []byte("[DONE]")) {
			return reply.outcome(), nil
		}
		if len(data) == 0 || events.Event().Type == "ping" {
			continue
		}
		if err := reply.add(data); errors.Is(err, errNotAReply) && reply.hasChoice {
			return reply.outcome(), cmp.Or(events.Err(), errBrokeOff)
		} else if err != nil {
			return reply.outcome(), err
		}
	}
	if reply.finish == "" {
		return reply.outcome(), cmp.Or(events.Err(), errBrokeOff)
	}
	return reply.outcome(), nil
}

// assembly joins the chunks of a reply. A whole reply is a single chunk.
type assembly struct {
	text, refusal, reasoning strings.Builder
	details                  []reasoningDetail
	calls                    []toolCall
	thoughtBytes             int
	finish, fingerprint      string
	usage                    attempt.Usage
	hasChoice                bool
}

func (a *assembly) add(data []byte) error {
	var chunk completion
	// A field of an unexpected type is skipped, and missed later if it matters.
	if err := json.Unmarshal(data, &chunk); err != nil && (!json.Valid(data) || !bytes.HasPrefix(data, []byte("{"))) {
		return fmt.Errorf("%w: %w", errNotAReply, err)
	}
	a.fingerprint = cmp.Or(chunk.Fingerprint, a.fingerprint)
	if chunk.Usage != nil && *chunk.Usage != (completionUsage{}) {
		a.usage = chunk.Usage.counted()
	}
	if chunk.Error != nil {
		return refusalWithin(chunk.Error)
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	if choice.Error != nil {
		return refusalWithin(choice.Error)
	}
	a.hasChoice, a.finish = true, cmp.Or(choice.FinishReason, a.finish)
	if message := cmp.Or(choice.Delta, choice.Message); message != nil {
		a.addMessage(message, choice.Delta != nil)
	}
	return checkSize(a.text.Len(), len(a.calls))
}

func (a *assembly) addMessage(message *receivedMessage, isPiece bool) {
	a.text.WriteString(string(message.Content))
	a.refusal.WriteString(message.Refusal)
	a.reasoning.WriteString(message.Text)
	a.thoughtBytes += max(len(message.Text), len(message.Thoughts))
	for _, detail := range message.Details {
		a.addDetail(detail)
	}
	for _, call := range message.ToolCalls {
		if open := a.continued(call); open != nil && isPiece {
			open.Function.Name = cmp.Or(open.Function.Name, call.Function.Name)
			open.Function.Arguments += call.Function.Arguments
			if len(call.Extra) > 0 {
				open.Extra = call.Extra
			}
		} else {
			a.calls = append(a.calls, call)
		}
	}
}

// continued returns the call that a piece adds to, or nil if it starts one. The index alone
// does not tell: Gemini leaves it out, or gives every call the same.
func (a *assembly) continued(piece toolCall) *toolCall {
	for i, open := range slices.Backward(a.calls) {
		switch {
		case piece.Index != nil && open.Index != nil && *piece.Index != *open.Index:
		case piece.Function.Name != "" && (piece.ID != "" && piece.ID != open.ID ||
			open.Function.Name != "" && piece.Function.Name != open.Function.Name || json.Valid([]byte(open.Function.Arguments))):
			return nil
		default:
			return &a.calls[i]
		}
	}
	return nil
}

// addDetail joins the pieces of one thought, since its signature covers the whole.
func (a *assembly) addDetail(piece reasoningDetail) {
	if count := len(a.details); count > 0 {
		if last := &a.details[count-1]; last.Type == piece.Type && last.Index == piece.Index && last.Data == "" && last.Signature == "" {
			last.Text, last.Summary, last.Data, last.Signature = last.Text+piece.Text, last.Summary+piece.Summary, piece.Data, piece.Signature
			return
		}
	}
	a.details = append(a.details, piece)
}

func (a *assembly) outcome() outcome {
	got := outcome{turn: attempt.Turn{Text: a.text.String()}, usage: a.usage, thoughtBytes: a.thoughtBytes, byOllama: a.fingerprint == "fp_ollama"}
	switch {
	case a.finish == "length":
		got.ending = outOfTokens
	case a.finish == "model_length":
		got.ending = contextFull
	case a.refusal.Len() > 0 || a.finish == "content_filter":
		got.ending, got.excuse = declined, cmp.Or(a.refusal.String(), a.finish)
	case a.finish == "error" || a.finish == "abort":
		got.ending = abandoned
	default:
		got.ending = complete
	}
	echo := echoed{reasoning{a.reasoning.String(), a.details}, map[int]json.RawMessage{}}
	for _, call := range a.calls {
		if len(call.Extra) > 0 {
			echo.Extras[len(got.turn.Calls)] = call.Extra
		}
		for _, arguments := range eachObject(string(call.Function.Arguments)) {
			got.turn.Calls = append(got.turn.Calls, attempt.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: arguments})
		}
	}
	if opaque, err := json.Marshal(echo); err == nil && string(opaque) != "{}" {
		got.turn.Opaque = opaque
	}
	return got
}

// eachObject takes apart the arguments of several calls that a server sent as those of one.
func eachObject(arguments string) []string {
	var objects []string
	for decoder := json.NewDecoder(strings.NewReader(arguments)); decoder.More(); {
		var object json.RawMessage
		if decoder.Decode(&object) != nil || object[0] != '{' {
			return []string{arguments}
		}
		objects = append(objects, string(object))
	}
	if len(objects) < 2 {
		return []string{arguments}
	}
	return objects
}
