package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

func describeClaude(settings config.Provider, environ config.Environ) description {
	variables := `ANTHROPIC_* CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_USE_* CLAUDE_CODE_SKIP_*
		CLAUDE_CODE_MAX_OUTPUT_TOKENS CLAUDE_CODE_CLIENT_*`
	if environ.Get("CLAUDE_CODE_USE_BEDROCK") != "" {
		variables += " AWS_*"
	}
	if environ.Get("CLAUDE_CODE_USE_VERTEX") != "" {
		variables += " CLOUD_ML_REGION VERTEX_REGION_* GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_PROJECT"
	}
	return description{
		program:   cmp.Or(settings.Claude.Bin, "claude"),
		remedy:    "install it with `npm install -g @anthropic-ai/claude-code`, or set CLAWPATCH_CLAUDE_BIN",
		variables: variables, routing: "ANTHROPIC_BASE_URL ANTHROPIC_MODEL CLAUDE_CODE_MAX_OUTPUT_TOKENS",
		run: runClaude,
	}
}

func runClaude(ctx context.Context, inv *invocation) (attempt.Reply, *attempt.Error) {
	env := []string{
		"CLAUDE_CODE_MAX_RETRIES=0", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		// Otherwise an @path in the code under review attaches that file, wherever it is.
		"CLAUDE_CODE_DISABLE_ATTACHMENTS=1",
	}
	// The project's settings can redirect the key even under --safe-mode or --bare.
	sources := "user"
	if inv.settings.Claude.AuthContext != "host" {
		sources, env = "", append(env, "CLAUDE_CONFIG_DIR="+inv.scratch("config"))
	}
	effort := inv.settings.Effort
	if effort == config.EffortNone || effort == config.EffortMinimal {
		effort = config.EffortLow
	}
	args := slices.Concat([]string{
		"--print", "--output-format", "json", "--no-session-persistence", "--safe-mode", "--setting-sources", sources,
		"--strict-mcp-config", "--mcp-config", `{"mcpServers":{}}`, "--disable-slash-commands", "--no-chrome",
		"--tools", inv.reviewOrEdit("Read,Grep,Glob", "Read,Grep,Glob,Edit,Write"),
		"--permission-mode", inv.reviewOrEdit("dontAsk", "acceptEdits"),
	}, optional("--json-schema", string(inv.Schema)), optional("--model", inv.settings.Model), optional("--effort", string(effort)))
	if failed := inv.execute(ctx, proc.Command{Args: args, Env: env, Stdin: strings.NewReader(inv.Prompt)}); failed != nil {
		return attempt.Reply{}, failed
	}
	for result := range events[claudeResult](inv.result.Stdout) {
		if result.Type == "result" {
			return result.read()
		}
	}
	return attempt.Reply{}, inv.exitFailure()
}

// cachedUsage is the usage of claude and grok, whose input leaves out cached tokens.
type cachedUsage struct {
	Cost  float64 `json:"total_cost_usd"`
	Usage struct {
		Input      int `json:"input_tokens"`
		CacheRead  int `json:"cache_read_input_tokens"`
		CacheWrite int `json:"cache_creation_input_tokens"`
		Output     int `json:"output_tokens"`
	}
}

func (c cachedUsage) total() attempt.Usage {
	return attempt.Usage{
		InputTokens: c.Usage.Input + c.Usage.CacheRead + c.Usage.CacheWrite, CachedTokens: c.Usage.CacheRead, CacheWriteTokens: c.Usage.CacheWrite,
		OutputTokens: c.Usage.Output, CostUSD: c.Cost,
	}
}

type claudeResult struct {
	cachedUsage
	Type, Subtype, Result string
	Structured            json.RawMessage `json:"structured_output"`
	IsError               bool            `json:"is_error"`
	Status                int             `json:"api_error_status"`
	TerminalReason        string          `json:"terminal_reason"`
	StopReason            string          `json:"stop_reason"`
}

func (r claudeResult) read() (attempt.Reply, *attempt.Error) {
	got := attempt.Reply{Text: r.Structured, Usage: r.total()}
	if len(r.Structured) == 0 || string(r.Structured) == "null" {
		got.Text = []byte(r.Result)
	}
	switch {
	case r.TerminalReason == "prompt_too_long":
		return got, attempt.Fail(attempt.Overflow, "the prompt is too long for the model")
	case r.Subtype == "error_max_structured_output_retries":
		return got, attempt.AlreadyRetried(attempt.Fail(attempt.Malformed, "malformed output: no reply fitted the schema"))
	case r.StopReason == "refusal" || r.StopReason == "max_tokens":
		return got, attempt.Unfinished(r.StopReason)
	case !r.IsError:
		return got, nil
	case r.Status != 0:
		return got, attempt.StatusFailure(r.Status, r.Result)
	case strings.HasPrefix(r.Result, "Not logged in"):
		return got, attempt.Fail(attempt.Auth, "not logged in; set ANTHROPIC_API_KEY, or CLAWPATCH_CLAUDE_AUTH_CONTEXT=host to use your own login")
	default:
		return got, attempt.TransportFailure(errors.New(cmp.Or(r.Result, r.Subtype)))
	}
}
