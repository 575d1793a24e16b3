package agent

import (
	"cmp"
	"context"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

func describeCursor(settings config.Provider) (description, *attempt.Error) {
	if !settings.Cursor.Experimental {
		return description{}, attempt.Fail(attempt.Unavailable, "this provider is experimental; set CLAWPATCH_CURSOR_EXPERIMENTAL=1 to use it")
	}
	return description{
		program: "cursor-agent", remedy: "install Cursor's CLI", variables: "CURSOR_API_KEY CURSOR_CONFIG_DIR",
		promptOnly: true, ignoresEffort: true, readOnly: !settings.Cursor.AllowWrite, run: runCursor,
	}, nil
}

// runCursor starts away from the checkout, since a headless run must trust its workspace.
func runCursor(ctx context.Context, inv *invocation) (attempt.Reply, *attempt.Error) {
	args := []string{"--print", "--output-format", "json", "--trust", "--workspace", inv.privateDir(), inv.reviewOrEdit("--mode=ask", "--force")}
	// Denials hold even under --force.
	inv.file(".cursor/cli.json", []byte(`{"permissions":{"allow":[],"deny":["Shell(*)"]}}`))
	failed := inv.execute(ctx, proc.Command{
		Dir: inv.privateDir(), Stdin: strings.NewReader(inv.outsidePrompt()), Args: append(args, optional("--model", inv.settings.Model)...),
	})
	if failed = cmp.Or(failed, inv.exitFailure()); failed != nil {
		return attempt.Reply{}, failed
	}
	var result struct {
		Result  string
		IsError bool `json:"is_error"`
		Usage   struct{ InputTokens, OutputTokens int }
	}
	lastObject(inv.result.Stdout, &result)
	got := attempt.Reply{Text: []byte(result.Result), Usage: attempt.Usage{InputTokens: result.Usage.InputTokens, OutputTokens: result.Usage.OutputTokens}}
	if result.IsError {
		return got, attempt.MaybeSystemic(attempt.Fail(attempt.Failed, "request failed: %s", result.Result))
	}
	return got, nil
}
