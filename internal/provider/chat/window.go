package chat

import (
	"context"
	"errors"

	"github.com/clawrun/clawrun/internal/provider/attempt"
)

const (
	// fitsAnyBytes is a prompt that fits 4,096 tokens, at bytesPerToken for the densest code.
	fitsAnyBytes, bytesPerToken = 8 << 10, 2
	// leastKeptTokens is half the smallest context. A lower count of a long prompt is made up.
	leastKeptTokens = 1024
	// padding lengthens a prompt by some tokens in any tokenizer.
	padding = "\n0 1 2 3 4 5 6 7"
	// leastReplyTokens is the lowest limit that the Responses API takes.
	leastReplyTokens = 16
)

// checkWindow returns an overflow unless an answer shows that the model had the whole prompt.
// Some servers cut a long one and answer anyway.
//
// The proof is the prompt's check words, which ask nothing of the server. For a model that repeats
// none, it is the server's count of tokens. With neither, only a short prompt is believed.
func (c *call) checkWindow(ctx context.Context, sent attempt.Request, words checkWords, got outcome) *attempt.Error {
	stated, read := c.settings.ContextTokens, got.usage.InputTokens
	cut := attempt.Fail(attempt.Overflow, "the model kept only part of a %d-byte prompt; "+
		"give it more context (for Ollama, OLLAMA_CONTEXT_LENGTH)", sent.Bytes())
	repeated, short := words.countIn(got.turn.Text), sent.Bytes() <= max(fitsAnyBytes, stated*bytesPerToken)
	switch {
	// To make room for a long reply, a server forgets the start of the prompt.
	case stated > 0 && read+got.usage.OutputTokens > stated:
		return cut
	case repeated == len(words):
		return nil
	case repeated > 0 && !short:
		return cut
	case short && (read < leastKeptTokens || repeated == 0 && !got.byOllama):
		return nil
	case read < leastKeptTokens:
		return attempt.Fail(attempt.Overflow, "nothing shows that the model kept all of a %d-byte prompt, since the server "+
			"does not count its tokens; set CLAWPATCH_GATEWAY_CONTEXT_TOKENS", sent.Bytes())
	case read < stated/2: // A server that cuts keeps at least half its context.
		return nil
	}
	// With a little more, the count of a whole prompt grows by as little, and that of a cut one does not.
	brief := c.spoken
	sent.Prompt, brief.maxTokens = sent.Prompt+padding, leastReplyTokens
	again, err := c.exchange(ctx, sent, brief)
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.failure(c.vendor)
	}
	if err != nil {
		return failureOf(err, nil)
	}
	if growth := again.usage.InputTokens - read; growth <= 0 || growth > 2*len(padding) {
		return cut
	}
	return nil
}
