package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

const geminiSettings = `{"general":{"maxAttempts":1,"enableAutoUpdate":false},"experimental":{"enableAgents":false},
"tools":{"core":["read_file","list_directory","glob","grep_search"%s]}}`

func describeGemini() description {
	return description{
		program: "gemini", remedy: "install it with `npm install -g @google/gemini-cli`",
		variables: `GEMINI_API_KEY GEMINI_MODEL GEMINI_CLI_HOME GOOGLE_API_KEY GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL
			GOOGLE_GENAI_* GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION GOOGLE_APPLICATION_CREDENTIALS`,
		routing: "GEMINI_MODEL GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL", promptOnly: true, ignoresEffort: true, run: runGemini,
	}
}

// runGemini starts away from the checkout, whose .gemini/.env loads even when it is
// not trusted. The workspace that gemini is told to trust holds only our settings.
// Only an edit is shown the checkout, since nothing keeps GEMINI.md from loading then.
func runGemini(ctx context.Context, inv *invocation) (attempt.Reply, *attempt.Error) {
	if inv.Edit && strings.Contains(inv.Dir, ",") {
		return attempt.Reply{}, attempt.Fail(attempt.Unavailable, "gemini splits the path %s at its comma; move the checkout", inv.Dir)
	}
	inv.file(".gemini/settings.json", fmt.Appendf(nil, geminiSettings, inv.reviewOrEdit("", `,"replace","write_file"`)))
	failed := inv.execute(ctx, proc.Command{
		Dir: inv.privateDir(), Stdin: strings.NewReader(inv.outsidePrompt()),
		Env: []string{"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true"},
		Args: slices.Concat([]string{
			"--prompt", "", "--output-format", "json", "--extensions", "none",
			"--approval-mode", inv.reviewOrEdit("default", "auto_edit"),
		}, optional("--include-directories", inv.reviewOrEdit("", inv.Dir)), optional("--model", inv.settings.Model)),
	})
	if failed != nil {
		return attempt.Reply{}, failed
	}
	return readGemini(inv)
}

type geminiResult struct {
	Response string
	Error    *attempt.APIError
	Stats    struct {
		Models map[string]struct {
			Tokens struct{ Prompt, Cached, Candidates, Thoughts int }
		}
	}
}

func readGemini(inv *invocation) (attempt.Reply, *attempt.Error) {
	const exitNoLogin = 41
	var result geminiResult
	// A failure's envelope is on stderr, after stack traces.
	if !lastObject(inv.result.Stdout, &result) {
		lastObject(inv.result.Stderr, &result)
	}
	got := attempt.Reply{Text: []byte(result.Response)}
	for _, model := range result.Stats.Models {
		got.Usage.Add(attempt.Usage{
			InputTokens: model.Tokens.Prompt, CachedTokens: model.Tokens.Cached,
			OutputTokens: model.Tokens.Candidates + model.Tokens.Thoughts, ReasoningTokens: model.Tokens.Thoughts,
		})
	}
	if inv.result.ExitCode == exitNoLogin {
		return got, attempt.Fail(attempt.Auth, "not logged in; set GEMINI_API_KEY, or run gemini once to log in")
	}
	if result.Error == nil {
		return got, inv.exitFailure()
	}
	if status, err := strconv.Atoi(result.Error.CodeText()); err == nil && status >= http.StatusBadRequest {
		return got, attempt.StatusFailure(status, cmp.Or(attempt.ErrorDetail([]byte(result.Error.Message)), result.Error.Message))
	}
	return got, attempt.TransportFailure(errors.New(result.Error.Message))
}
