package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/proc"
)

func describeOpenCode() description {
	return description{
		program: "opencode", remedy: "install it with `npm install -g opencode-ai`",
		variables: modelKeys + "OPENCODE_*", routing: "OPENAI_BASE_URL ANTHROPIC_BASE_URL", run: runOpenCode,
	}
}

// runOpenCode starts away from the checkout, whose plugins no flag turns off.
func runOpenCode(ctx context.Context, job *job) (reply, *Error) {
	inside, err := json.Marshal(job.Dir + "/*")
	if err != nil {
		return reply{}, failure(Failed, "encode the directory: %w", err)
	}
	// The last rule that matches wins. An agent's rules beat the user's global ones.
	permissions := fmt.Sprintf(`{"*":"deny","read":"allow","grep":"allow","glob":"allow","edit":%q,`+
		`"external_directory":{"*":"deny",%s:"allow"}}`, job.choose("deny", "allow"), inside)
	job.file("config/opencode.json", []byte(`{"share":"disabled","snapshot":false,"lsp":false,"formatter":false,`+
		`"agent":{"clawrun":{"mode":"primary","permission":`+permissions+`}}}`))
	failed := job.execute(ctx, proc.Command{
		Dir: job.away(), Stdin: strings.NewReader(job.awayPrompt()),
		Args: slices.Concat(
			[]string{"run", "--format", "json", "--pure", "--title", "clawrun", "--agent", "clawrun", "--dir", job.away()},
			optional("--model", job.settings.Model), optional("--variant", string(job.settings.Effort))),
		Env: []string{
			"OPENCODE_CONFIG=" + job.scratch("config/opencode.json"), "OPENCODE_PERMISSION=" + permissions,
			"OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
			// Compaction would answer from a summary of a prompt that is too long.
			"OPENCODE_DISABLE_AUTOCOMPACT=1",
		},
	})
	if failed != nil {
		return reply{}, failed
	}
	return readOpenCode(job)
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

func readOpenCode(job *job) (reply, *Error) {
	var got reply
	var reason string
	for event := range events[openCodeEvent](job.result.Stdout) {
		switch part := event.Part; event.Type {
		case "step_start":
			got.text = nil
		case "text":
			got.text = append(got.text, part.Text...)
		case "step_finish":
			reason = part.Reason
			got.usage.add(Usage{
				InputTokens:  part.Tokens.Input + part.Tokens.Cache.Read + part.Tokens.Cache.Write,
				OutputTokens: part.Tokens.Output + part.Tokens.Reasoning, CostUSD: part.Cost,
			})
		case "error":
			return got, alreadyRetried(event.failure())
		}
	}
	if reason == "length" || reason == "content-filter" {
		return got, unfinished(reason)
	}
	return got, job.exitFailure()
}

func (e openCodeEvent) failure() *Error {
	data := e.Error.Data
	detail := cmp.Or(errorDetail([]byte(data.ResponseBody)), data.Message, e.Error.Name)
	switch {
	case e.Error.Name == "ContextOverflowError":
		return failure(Overflow, "the prompt is too long for the model: %s", detail)
	case e.Error.Name == "ProviderAuthError":
		return failure(Auth, "the key or login was refused: %s", detail)
	case data.StatusCode != 0:
		return statusFailure(data.StatusCode, detail)
	default:
		return transportFailure(errors.New(detail))
	}
}
