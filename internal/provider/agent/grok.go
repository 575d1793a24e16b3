package agent

import (
	"context"
	"slices"

	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

func describeGrok() description {
	return description{
		program: "grok", remedy: "install xAI's Grok Build CLI", variables: "XAI_API_KEY GROK_*",
		promptOnly: true, run: runGrok,
	}
}

// runGrok starts away from the checkout, where it would look for hooks, plugins and MCP servers.
func runGrok(ctx context.Context, inv *invocation) (attempt.Reply, *attempt.Error) {
	args := slices.Concat([]string{
		"--prompt-file", inv.file("prompt.txt", []byte(inv.outsidePrompt())), "--verbatim", "--output-format", "json",
		"--no-auto-update", "--cwd", inv.privateDir(), "--disallowed-tools", "Agent", "--deny", "Bash", "--deny", "MCPTool",
		"--tools", inv.reviewOrEdit("read_file", "read_file,grep,list_dir,search_replace"),
	}, optional("--model", inv.settings.Model), optional("--reasoning-effort", string(inv.settings.Effort)))
	if inv.Edit {
		for _, tool := range []string{"Read", "Grep", "Edit", "Write"} {
			args = append(args, "--allow", tool+"("+inv.Dir+"/**)")
		}
	}
	if failed := inv.execute(ctx, proc.Command{Dir: inv.privateDir(), Args: args}); failed != nil {
		return attempt.Reply{}, failed
	}
	var result struct {
		cachedUsage
		Type, Message, Text, StopReason string
	}
	lastObject(inv.result.Stdout, &result)
	got := attempt.Reply{Text: []byte(result.Text), Usage: result.total()}
	switch {
	case result.Type == "error":
		return got, attempt.MaybeSystemic(attempt.Fail(attempt.Failed, "request failed: %s", result.Message))
	case inv.result.ExitCode == 0 && result.StopReason != "end_turn" && result.StopReason != "EndTurn":
		return got, attempt.Unfinished(result.StopReason)
	default:
		return got, inv.exitFailure()
	}
}
