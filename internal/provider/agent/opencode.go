package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

func describeOpenCode() description {
	return description{
		program: "opencode", remedy: "install it with `npm install -g opencode-ai`",
		variables: modelKeys + "OPENCODE_*", routing: "OPENAI_BASE_URL ANTHROPIC_BASE_URL", run: runOpenCode,
	}
}

// runOpenCode starts away from the checkout, whose plugins no flag turns off.
func runOpenCode(ctx context.Context, inv *invocation) (attempt.Reply, *attempt.Error) {
	inside, err := json.Marshal(inv.Dir + "/*")
	if err != nil {
		return attempt.Reply{}, attempt.Fail(attempt.Failed, "encode the directory: %w", err)
	}
	// The last rule that matches wins. An agent's rules beat the user's global ones.
	permissions := fmt.Sprintf(`{"*":"deny","read":"allow","grep":"allow","glob":"allow","edit":%q,`+
		`"external_directory":{"*":"deny",%s:"allow"}}`, inv.reviewOrEdit("deny", "allow"), inside)
	inv.file("config/opencode.json", []byte(`{"share":"disabled","snapshot":false,"lsp":false,"formatter":false,`+
		`"agent":{"clawrun":{"mode":"primary","permission":`+permissions+`}}}`))
	failed := inv.execute(ctx, proc.Command{
		Dir: inv.privateDir(), Stdin: strings.NewReader(inv.outsidePrompt()),
		Args: slices.Concat(
			[]string{"run", "--format", "json", "--pure", "--title", "clawrun", "--agent", "clawrun", "--dir", inv.privateDir()},
			optional("--model", inv.settings.Model), optional("--variant", string(inv.settings.Effort))),
		Env: []string{
			"OPENCODE_CONFIG=" + inv.scratch("config/opencode.json"), "OPENCODE_PERMISSION=" + permissions,
			"OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
			// Compaction would answer from a summary of a prompt that is too long.
			"OPENCODE_DISABLE_AUTOCOMPACT=1",
		},
	})
	if failed != nil {
		return attempt.Reply{}, failed
	}
	return readOpenCode(inv)
}

type openCodeEvent struct {
	Type string
	Part struct {
		Text, Reason string
		Cost         float64
		Tokens       struct {
			Input, Output, Reasoning int
			Cache                    struct{ Read, Write int }
		}
	}
	Error struct {
		Name string
		Data struct {
			Message, ResponseBody string
			StatusCode            int
		}
	}
}

func readOpenCode(inv *invocation) (attempt.Reply, *attempt.Error) {
	var got attempt.Reply
	var reason string
	for event := range events[openCodeEvent](inv.result.Stdout) {
		switch part := event.Part; event.Type {
		case "step_start":
			got.Text = nil
		case "text":
			got.Text = append(got.Text, part.Text...)
		case "step_finish":
			reason = part.Reason
			got.Usage.Add(attempt.Usage{
				InputTokens:  part.Tokens.Input + part.Tokens.Cache.Read + part.Tokens.Cache.Write,
				OutputTokens: part.Tokens.Output + part.Tokens.Reasoning, CostUSD: part.Cost,
				CachedTokens: part.Tokens.Cache.Read, CacheWriteTokens: part.Tokens.Cache.Write, ReasoningTokens: part.Tokens.Reasoning,
			})
		case "error":
			return got, attempt.AlreadyRetried(event.failure())
		}
	}
	if reason == "length" || reason == "content-filter" {
		return got, attempt.Unfinished(reason)
	}
	return got, inv.exitFailure()
}

func (e openCodeEvent) failure() *attempt.Error {
	data := e.Error.Data
	detail := cmp.Or(attempt.ErrorDetail([]byte(data.ResponseBody)), data.Message, e.Error.Name)
	switch {
	case e.Error.Name == "ContextOverflowError":
		return attempt.Fail(attempt.Overflow, "the prompt is too long for the model: %s", detail)
	case e.Error.Name == "ProviderAuthError":
		return attempt.Fail(attempt.Auth, "the key or login was refused: %s", detail)
	case data.StatusCode != 0:
		return attempt.StatusFailure(data.StatusCode, detail)
	default:
		return attempt.TransportFailure(errors.New(detail))
	}
}
