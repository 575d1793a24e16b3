package provider

import (
	"cmp"
	"context"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
)

func describeCursor(settings config.Provider) (description, *Error) {
	if !settings.Cursor.Experimental {
		return description{}, failure(Unavailable, "this provider is experimental; set CLAWPATCH_CURSOR_EXPERIMENTAL=1 to use it")
	}
	return description{
		program: "cursor-agent", remedy: "install Cursor's CLI", variables: "CURSOR_API_KEY CURSOR_CONFIG_DIR",
		promptOnly: true, readOnly: !settings.Cursor.AllowWrite, run: runCursor,
	}, nil
}

// runCursor starts away from the checkout, since a headless run must trust its workspace.
func runCursor(ctx context.Context, job *job) (reply, *Error) {
	args := []string{"--print", "--output-format", "json", "--trust", "--workspace", job.away(), job.choose("--mode=ask", "--force")}
	// Denials hold even under --force.
	job.file(".cursor/cli.json", []byte(`{"permissions":{"allow":[],"deny":["Shell(*)"]}}`))
	failed := job.execute(ctx, proc.Command{
		Dir: job.away(), Stdin: strings.NewReader(job.awayPrompt()), Args: append(args, optional("--model", job.settings.Model)...),
	})
	if failed = cmp.Or(failed, job.exitFailure()); failed != nil {
		return reply{}, failed
	}
	var result struct {
		Result  string
		IsError bool `json:"is_error"`
		Usage   struct{ InputTokens, OutputTokens int }
	}
	lastObject(job.result.Stdout, &result)
	got := reply{text: []byte(result.Result), usage: Usage{InputTokens: result.Usage.InputTokens, OutputTokens: result.Usage.OutputTokens}}
	if result.IsError {
		return got, suspect(failure(Failed, "request failed: %s", result.Result))
	}
	return got, nil
}
