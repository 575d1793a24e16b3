package chat

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// completion is a chat completion, with what compatible servers add or vary.
type completion struct {
	Error       *attempt.APIError
	Fingerprint string `json:"system_fingerprint"`
	Choices     []struct {
		FinishReason string `json:"finish_reason"`
		Message      message
	}
	Usage struct {
		Prompt     int     `json:"prompt_tokens"`
		Completion int     `json:"completion_tokens"`
		Cost       float64 `json:"cost"`
	}
}

// looksTruncated is for Ollama, which drops what does not fit its context and answers
// anyway. The count then stops at the context's size, or is far too low for code.
func looksTruncated(promptBytes, tokens int) bool {
	const contextStep, implausibleBytesPerToken = 2048, 8
	return tokens > 0 && (tokens%contextStep == 0 || promptBytes/tokens >= implausibleBytesPerToken)
}

func readCompletion(body []byte, request attempt.Request) (attempt.Reply, *attempt.Error) {
	promptBytes := request.Bytes()
	if len(body) > maxResponseBytes {
		return attempt.Reply{}, attempt.Fail(attempt.Malformed, "malformed output: the response is longer than %d MiB", maxResponseBytes>>20)
	}
	var parsed completion
	// A field of an unexpected type is skipped, and missed below if it matters.
	if err := json.Unmarshal(body, &parsed); err != nil && len(parsed.Choices) == 0 {
		return attempt.Reply{}, attempt.MaybeSystemic(attempt.Fail(attempt.Malformed, "malformed output: not a chat completion; check OPENAI_BASE_URL: %w", err))
	}
	got := attempt.Reply{Usage: attempt.Usage{InputTokens: parsed.Usage.Prompt, OutputTokens: parsed.Usage.Completion, CostUSD: parsed.Usage.Cost}}
	if parsed.Error != nil {
		if status, err := strconv.Atoi(parsed.Error.CodeText()); err == nil {
			return got, attempt.StatusFailure(status, parsed.Error.String())
		}
		return got, attempt.MaybeSystemic(attempt.Fail(attempt.Failed, "request failed: %s", parsed.Error))
	}
	if len(parsed.Choices) == 0 {
		return got, attempt.Fail(attempt.Malformed, "malformed output: the response holds no choice")
	}
	choice := parsed.Choices[0]
	switch {
	case parsed.Fingerprint == "fp_ollama" && looksTruncated(promptBytes, parsed.Usage.Prompt):
		return got, attempt.Fail(attempt.Overflow, "Ollama read only %d tokens of a %d-byte prompt; raise OLLAMA_CONTEXT_LENGTH",
			parsed.Usage.Prompt, promptBytes)
	case choice.FinishReason == "length":
		return got, attempt.Fail(attempt.Malformed, "malformed output: the reply is cut off at the token limit; raise CLAWPATCH_GATEWAY_MAX_TOKENS")
	case choice.Message.Refusal != "" || choice.FinishReason == "content_filter":
		return got, attempt.Fail(attempt.Malformed, "malformed output: the model refused: %s", cmp.Or(choice.Message.Refusal, choice.FinishReason))
	case choice.FinishReason == "error" || choice.FinishReason == "abort":
		return got, attempt.Fail(attempt.Malformed, "malformed output: the server gave up part way")
	case len(choice.Message.ToolCalls) > 0:
		got.Turn = choice.Message.turn(len(request.Turns))
		return got, nil
	case strings.TrimSpace(string(choice.Message.Content)) == "":
		return got, attempt.Fail(attempt.Malformed, "malformed output: the reply is empty")
	}
	got.Text = []byte(choice.Message.Content)
	return got, nil
}
