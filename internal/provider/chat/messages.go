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
type messages struct{ model }

func (messages) path() string { return "messages" }

func (p messages) encode(request attempt.Request, spoken dialect) ([]byte, error) {
	params := anthropic.MessageNewParams{Model: p.name, MaxTokens: int64(spoken.maxTokens), Thinking: p.thinking(spoken)}
	effort := spoken.effortOf(p.model)
	if effort == config.EffortNone || effort == config.EffortMinimal {
		effort = config.EffortLow
	}
	params.OutputConfig.Effort = anthropic.OutputConfigEffort(effort)
	prompt, format := spoken.promptAndFormat(request)
	if format.Schema != nil {
		// The SDK's own field is a map, which would lose the order of the answer's keys.
		params.OutputConfig.Format.SetExtraFields(map[string]any{"schema": request.Schema})
	}
	params.Messages = []anthropic.MessageParam{anthropic.NewUserMessage(promptBlocks(prompt, request)...)}
	for i, turn := range request.TurnsToSend() {
		// The cache is read at the turn before the last, and written at the last if another may follow.
		cached := i == len(request.Turns)-2 || i == len(request.Turns)-1 && !request.MustAnswer
		params.Messages = append(params.Messages, param.Override[anthropic.MessageParam](turn.Opaque), resultsOf(turn, cached))
	}
	for _, tool := range request.Tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.Parameters),
		}})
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

// thinking gives an older model a budget only if an effort is set, as a share of the reply's limit.
func (p messages) thinking(spoken dialect) anthropic.ThinkingConfigParamUnion {
	const leastBudget = 1024
	sixteenths := map[config.Effort]int{config.EffortLow: 1, config.EffortMedium: 4, config.EffortHigh: 8, config.EffortXHigh: 8}
	budget := spoken.maxTokens * sixteenths[p.effort] / 16
	switch {
	case spoken.thinking == adaptiveThinking:
		return anthropic.ThinkingConfigParamUnion{OfAdaptive: &anthropic.ThinkingConfigAdaptiveParam{}}
	case spoken.thinking == budgetThinking && budget >= leastBudget:
		return anthropic.ThinkingConfigParamOfEnabled(int64(budget))
	default:
		return anthropic.ThinkingConfigParamUnion{}
	}
}

func resultsOf(turn attempt.Turn, cached bool) anthropic.MessageParam {
	var results []anthropic.ContentBlockParamUnion
	for i, call := range turn.Calls {
		results = append(results, anthropic.NewToolResultBlock(call.ID, call.Result, false))
		if cached && i == len(turn.Calls)-1 {
			results[i].OfToolResult.CacheControl = anthropic.NewCacheControlEphemeralParam()
		}
	}
	return anthropic.NewUserMessage(results...)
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
		return outcomeOf(&message), refusalOf([]byte(reported.RawJSON()))
	}
	if message.StopReason == "" {
		return outcomeOf(&message), cmp.Or(events.Err(), errBrokeOff)
	}
	return outcomeOf(&message), nil
}

func outcomeOf(message *anthropic.Message) outcome {
	used := message.Usage
	got := outcome{usage: attempt.Usage{
		InputTokens:  int(used.InputTokens + used.CacheReadInputTokens + used.CacheCreationInputTokens),
		CachedTokens: int(used.CacheReadInputTokens), CacheWriteTokens: int(used.CacheCreationInputTokens),
		OutputTokens: int(used.OutputTokens), ReasoningTokens: int(used.OutputTokensDetails.ThinkingTokens),
	}}
	var blocks []anthropic.ContentBlockParamUnion
	for _, block := range message.Content {
		got.turn.Text, got.thoughtBytes = got.turn.Text+block.Text, got.thoughtBytes+len(block.Thinking)
		if block.Type == "tool_use" {
			got.turn.Calls = append(got.turn.Calls, attempt.ToolCall{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		}
		// The API sends blank text, but does not take it back.
		if block.AsAny() != nil && (block.Type != "text" || strings.TrimSpace(block.Text) != "") {
			blocks = append(blocks, block.ToParam())
		}
	}
	// The message must go back with its blocks in this order. Only a call that was cut off does not encode.
	got.turn.Opaque, _ = json.Marshal(anthropic.NewAssistantMessage(blocks...))
	switch message.StopReason {
	case anthropic.StopReasonMaxTokens:
		got.ending = outOfTokens
	case anthropic.StopReasonModelContextWindowExceeded:
		got.ending = contextFull
	case anthropic.StopReasonRefusal:
		got.ending, got.excuse = declined, fmt.Sprintf("category %s. %s", cmp.Or(message.StopDetails.Category, "unknown"), message.StopDetails.Explanation)
	case anthropic.StopReasonPauseTurn:
		got.ending = abandoned
	}
	return got
}
