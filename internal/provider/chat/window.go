package chat

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// padding lengthens a prompt by some tokens in any tokenizer.
const padding = "\n0 1 2 3 4 5 6 7"

// window is what is known of the context of a server that cuts a long prompt and answers anyway.
//
// Ollama keeps at least half a context of such a prompt, and always the same number of tokens.
// So a count below half the context shows a whole prompt, and so does one that grows with the prompt.
type window struct {
	// cutTo is the count of a prompt that was cut, once one has been.
	cutTo atomic.Int64
	// longestWhole is the highest count of a prompt that was not. The context is larger.
	longestWhole atomic.Int64
}

// checkWindow returns an overflow unless the model is known to have read the whole prompt.
func (c *call) checkWindow(ctx context.Context, sent attempt.Request, got outcome) *attempt.Error {
	size := c.settings.ContextTokens
	if size == 0 && !got.byOllama {
		return nil
	}
	if size == 0 {
		size = c.ollamaContext(ctx)
	}
	read := got.usage.InputTokens
	cut := attempt.Fail(attempt.Overflow, "the model kept only part of a %d-byte prompt, of which it counted %d tokens; "+
		"give it more context (for Ollama, OLLAMA_CONTEXT_LENGTH)", sent.Bytes(), read)
	switch cutTo := int(c.window.cutTo.Load()); {
	case read == 0:
		return attempt.Fail(attempt.Unavailable, "the server counts no tokens, so a cut prompt cannot be told from a whole one")
	// To make room for a long reply, Ollama forgets the start of the prompt.
	case size > 0 && read+got.usage.OutputTokens > size, read == cutTo:
		return cut
	case read < size/2, size == 0 && read < max(cutTo, int(c.window.longestWhole.Load())/2):
		return nil
	}
	longer, brief := sent, c.spoken
	longer.Prompt, brief.maxTokens = sent.Prompt+padding, 1
	again, err := c.exchange(ctx, longer, brief)
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.failure(c.vendor)
	}
	if err != nil {
		return failureOf(err, nil)
	}
	if again.usage.InputTokens <= read {
		c.window.cutTo.Store(int64(again.usage.InputTokens))
		return cut
	}
	c.window.longestWhole.Store(max(int64(read), c.window.longestWhole.Load()))
	return nil
}

// ollamaContext asks Ollama for the context of the loaded model. It returns 0 if there is no telling.
func (c *call) ollamaContext(ctx context.Context) int {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	listing, err := c.transport.send(ctx, http.MethodGet, "../api/ps", nil, nil)
	if err != nil {
		return 0
	}
	defer listing.close()
	var loaded struct {
		Models []struct {
			Name    string
			Context int `json:"context_length"`
		}
	}
	_ = json.NewDecoder(io.LimitReader(listing, maxRefusalBytes)).Decode(&loaded) // Anything else lists no model.
	for _, model := range loaded.Models {
		if strings.EqualFold(model.Name, c.vendor.model) || strings.EqualFold(model.Name, c.vendor.model+":latest") {
			return model.Context
		}
	}
	return 0
}
