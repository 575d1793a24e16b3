package provider

import (
	"context"
	"slices"

	"github.com/clawrun/clawrun/internal/proc"
)

func describeGrok() description {
	return description{
		program: "grok", remedy: "install xAI's Grok Build CLI", variables: "XAI_API_KEY GROK_*",
		promptOnly: true, run: runGrok,
	}
}

// runGrok starts away from the checkout, where it would look for hooks, plugins and MCP servers.
func runGrok(ctx context.Context, job *job) (reply, *Error) {
	args := slices.Concat([]string{
		"--prompt-file", job.file("prompt.txt", []byte(job.awayPrompt())), "--verbatim", "--output-format", "json",
		"--no-auto-update", "--cwd", job.away(), "--disallowed-tools", "Agent", "--deny", "Bash", "--deny", "MCPTool",
		"--tools", job.choose("read_file", "read_file,grep,list_dir,search_replace"),
	}, optional("--model", job.settings.Model), optional("--reasoning-effort", string(job.settings.Effort)))
	if job.Edit {
		for _, tool := range []string{"Read", "Grep", "Edit", "Write"} {
			args = append(args, "--allow", tool+"("+job.Dir+"/**)")
		}
	}
	if failed := job.execute(ctx, proc.Command{Dir: job.away(), Args: args}); failed != nil {
		return reply{}, failed
	}
	var result struct {
		cachedUsage
		Type, Message, Text, StopReason string
	}
	lastObject(job.result.Stdout, &result)
	got := reply{text: []byte(result.Text), usage: result.total()}
	switch {
	case result.Type == "error":
		return got, suspect(failure(Failed, "request failed: %s", result.Message))
	case job.result.ExitCode == 0 && result.StopReason != "end_turn" && result.StopReason != "EndTurn":
		return got, unfinished(result.StopReason)
	default:
		return got, job.exitFailure()
	}
}
