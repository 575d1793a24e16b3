package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// messagesVersion is older than the SDK's, which Bedrock takes only for its newest models.
const messagesVersion = "2023-06-01"

// messages is Anthropic's Messages API.
type messages struct {
	model  string
	effort config.Effort
}

func (messages) path() string { return "messages" }

func (p messages) encode(request attempt.Request, spoken dialect) ([]byte, error) {
	params := anthropic.MessageNewParams{Model: p.model, MaxTokens: int64(spoken.maxTokens)}
	params.OutputConfig.Effort = anthropic.OutputConfigEffort(p.effort)
	if p.effort == config.EffortNone || p.effort == config.EffortMinimal {
		params.OutputConfig.Effort = anthropic.OutputConfigEffortLow
	}
	prompt := request.PromptWithSchema()
	if spoken.formatFor(request) == formatSchema {
		prompt = request.Prompt
		// The SDK's own field is a map, which would lose the order of the answer's keys.
		params.OutputConfig.Format.SetExtraFields(map[string]any{"schema": request.Schema})
	}
	params.Messages = []anthropic.MessageParam{anthropic.NewUserMessage(promptBlocks(prompt, request)...)}
	for _, turn := range request.TurnsToSend() {
		params.Messages = append(params.Messages, turnParams(turn)...)
	}
	if last := params.Messages[len(params.Messages)-1].OfUser.Content; len(request.Turns) > 0 && !request.MustAnswer && len(last) > 0 {
		last[len(last)-1].OfToolResult.CacheControl = anthropic.NewCacheControlEphemeralParam()
	}
	for _, tool := range request.Tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.Parameters),
		}})
	}
	if request.MustAnswer {
		params.ToolChoice.OfNone = new(anthropic.NewToolChoiceNoneParam())
	}
	if spoken.streaming != noStream {
		params.SetExtraFields(map[string]any{"stream": true})
	}
	return params.MarshalJSON()
}

// promptBlocks marks for the cache only what may be sent again, since writing to it costs extra.
func promptBlocks(prompt string, request attempt.Request) []anthropic.ContentBlockParamUnion {
	var blocks []anthropic.ContentBlockParamUnion
	for i, text := range []string{prompt[:request.SharedBytes], prompt[request.SharedBytes:]} {
		if strings.TrimSpace(text) == "" {
			continue
		}
		block := anthropic.NewTextBlock(text)
		if i == 0 || len(request.Tools) > 0 {
			block.OfText.CacheControl = anthropic.NewCacheControlEphemeralParam()
		}
		blocks = append(blocks, block)
	}
	return blocks
}

// thought is a block of reasoning, which must be sent back as it came. Turn.Opaque holds a list of them.
type thought struct {
	Text      string `json:"text,omitempty"`
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
}

// turnParams returns the model's message and ours with the results.
func turnParams(turn attempt.Turn) []anthropic.MessageParam {
	var asked, results []anthropic.ContentBlockParamUnion
	var thoughts []thought
	_ = json.Unmarshal(turn.Opaque, &thoughts) // Most turns have none.
	for _, t := range thoughts {
		if t.Redacted != "" {
			asked = append(asked, anthropic.NewRedactedThinkingBlock(t.Redacted))
		} else {
			asked = append(asked, anthropic.NewThinkingBlock(t.Signature, t.Text))
		}
	}
	if strings.TrimSpace(turn.Text) != "" {
		asked = append(asked, anthropic.NewTextBlock(turn.Text))
	}
	for _, call := range turn.Calls {
		asked = append(asked, anthropic.NewToolUseBlock(call.ID, json.RawMessage(objectOrEmpty(call.Arguments)), call.Name))
		results = append(results, anthropic.NewToolResultBlock(call.ID, call.Result, false))
	}
	return []anthropic.MessageParam{anthropic.NewAssistantMessage(asked...), anthropic.NewUserMessage(results...)}
}

func (messages) decodeWhole(body []byte) (outcome, error) {
	if refused := refusalIn(body); refused != nil {
		return outcome{}, refused
	}
	var message anthropic.Message
	if err := json.Unmarshal(body, &message); err != nil {
		return outcome{}, fmt.Errorf("%w: %w", errNotAReply, err)
	}
	if !message.JSON.Content.Valid() {
		return outcome{}, errNotAReply
	}
	return outcomeOf(&message), nil
}

func (messages) decodeStream(stream io.Reader) (outcome, error) {
	var message anthropic.Message
	events := ssestream.NewStream[anthropic.MessageStreamEventUnion](eventsOf(stream), nil)
	for events.Next() {
		if err := message.Accumulate(events.Current()); err != nil {
			return outcomeOf(&message), fmt.Errorf("%w: %w", errNotAReply, err)
		}
		if events.Current().Type == "message_stop" {
			return outcomeOf(&message), nil
		}
	}
	if reported, ok := errors.AsType[*anthropic.Error](events.Err()); ok {
		return outcomeOf(&message), cmp.Or(refusalIn([]byte(reported.RawJSON())), refusalWithin(&attempt.APIError{Message: reported.RawJSON()}))
	}
	if message.StopReason == "" {
		return outcomeOf(&message), cmp.Or(events.Err(), errBrokeOff)
	}
	return outcomeOf(&message), nil
}

func refusalIn(body []byte) *refusal {
	var envelope struct{ Error *attempt.APIError }
	if json.Unmarshal(body, &envelope) != nil || envelope.Error == nil {
		return nil
	}
	return refusalWithin(envelope.Error)
}

func outcomeOf(message *anthropic.Message) outcome {
	used := message.Usage
	got := outcome{usage: attempt.Usage{
		InputTokens:  int(used.InputTokens + used.CacheReadInputTokens + used.CacheCreationInputTokens),
		CachedTokens: int(used.CacheReadInputTokens), CacheWriteTokens: int(used.CacheCreationInputTokens),
		OutputTokens: int(used.OutputTokens), ReasoningTokens: int(used.OutputTokensDetails.ThinkingTokens),
	}}
	var thoughts []thought
	for _, block := range message.Content {
		switch block.Type {
		case "text":
			got.turn.Text += block.Text
		case "tool_use":
			got.turn.Calls = append(got.turn.Calls, attempt.ToolCall{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		case "thinking", "redacted_thinking":
			thoughts = append(thoughts, thought{block.Thinking, block.Signature, block.Data})
			got.thoughtBytes += len(block.Thinking)
		}
	}
	if len(thoughts) > 0 {
		got.turn.Opaque, _ = json.Marshal(thoughts) // Strings always encode.
	}
	switch message.StopReason {
	case anthropic.StopReasonMaxTokens:
		got.ending = outOfTokens
	case anthropic.StopReasonModelContextWindowExceeded:
		got.ending = contextFull
	case anthropic.StopReasonRefusal:
		got.ending, got.excuse = declined, cmp.Or(message.StopDetails.Explanation, "refusal")
	case anthropic.StopReasonPauseTurn:
		got.ending = abandoned
	}
	return got
}
