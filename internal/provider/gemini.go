package provider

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
)

const geminiSettings = `{"general":{"maxAttempts":1,"enableAutoUpdate":false},"experimental":{"enableAgents":false},
"tools":{"core":["read_file","list_directory","glob","grep_search"%s]}}`

func describeGemini() description {
	return description{
		program: "gemini", remedy: "install it with `npm install -g @google/gemini-cli`",
		variables: `GEMINI_API_KEY GEMINI_MODEL GEMINI_CLI_HOME GOOGLE_API_KEY GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL
			GOOGLE_GENAI_* GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION GOOGLE_APPLICATION_CREDENTIALS`,
		routing: "GEMINI_MODEL GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL", promptOnly: true, run: runGemini,
	}
}

// runGemini starts away from the checkout, whose .gemini/.env loads even when it is
// not trusted. The workspace that gemini is told to trust holds only our settings.
// Only an edit is shown the checkout, since nothing keeps GEMINI.md from loading then.
func runGemini(ctx context.Context, job *job) (reply, *Error) {
	if job.Edit && strings.Contains(job.Dir, ",") {
		return reply{}, failure(Unavailable, "gemini splits the path %s at its comma; move the checkout", job.Dir)
	}
	job.file(".gemini/settings.json", fmt.Appendf(nil, geminiSettings, job.choose("", `,"replace","write_file"`)))
	failed := job.execute(ctx, proc.Command{
		Dir: job.away(), Stdin: strings.NewReader(job.awayPrompt()),
		Env: []string{"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true"},
		Args: slices.Concat([]string{
			"--prompt", "", "--output-format", "json", "--extensions", "none",
			"--approval-mode", job.choose("default", "auto_edit"),
		}, optional("--include-directories", job.choose("", job.Dir)), optional("--model", job.settings.Model)),
	})
	if failed != nil {
		return reply{}, failed
	}
	return readGemini(job)
}

type geminiResult struct {
	Response string
	Error    *apiError
	Stats    struct {
		Models map[string]struct {
			Tokens struct{ Prompt, Candidates, Thoughts int }
		}
	}
}

func readGemini(job *job) (reply, *Error) {
	const exitNoLogin = 41
	var result geminiResult
	// A failure's envelope is on stderr, after stack traces.
	if !lastObject(job.result.Stdout, &result) {
		lastObject(job.result.Stderr, &result)
	}
	got := reply{text: []byte(result.Response)}
	for _, model := range result.Stats.Models {
		got.usage.add(Usage{InputTokens: model.Tokens.Prompt, OutputTokens: model.Tokens.Candidates + model.Tokens.Thoughts})
	}
	if job.result.ExitCode == exitNoLogin {
		return got, failure(Auth, "not logged in; set GEMINI_API_KEY, or run gemini once to log in")
	}
	if result.Error == nil {
		return got, job.exitFailure()
	}
	if status, err := strconv.Atoi(result.Error.code()); err == nil && status >= http.StatusBadRequest {
		return got, statusFailure(status, cmp.Or(errorDetail([]byte(result.Error.Message)), result.Error.Message))
	}
	return got, transportFailure(errors.New(result.Error.Message))
}
