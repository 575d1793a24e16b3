package agent

import (
	"context"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

const shell = "/bin/sh"

func describeCommand(settings config.Provider) (description, *attempt.Error) {
	if strings.TrimSpace(settings.Command.Line) == "" {
		return description{}, attempt.Fail(attempt.Unavailable, "set CLAWPATCH_COMMAND to a program that reads a prompt and prints the answer")
	}
	return description{program: shell, line: settings.Command.Line, remedy: "check CLAWPATCH_COMMAND", run: runCommand}, nil
}

func runCommand(ctx context.Context, inv *invocation) (attempt.Reply, *attempt.Error) {
	failed := inv.execute(ctx, proc.Command{
		Args: []string{"-c", inv.agent.line}, Stdin: strings.NewReader(inv.PromptWithSchema()), MaxOutput: answer.MaxReplyBytes,
		Env: []string{
			"CLAWPATCH_SCHEMA=" + string(inv.Schema), "CLAWPATCH_SCHEMA_NAME=" + inv.SchemaName,
			"CLAWPATCH_MODEL=" + inv.settings.Model, "CLAWPATCH_REASONING_EFFORT=" + string(inv.settings.Effort),
			"CLAWPATCH_EDIT=" + strconv.FormatBool(inv.Edit),
		},
	})
	if failed != nil {
		return attempt.Reply{}, failed
	}
	return attempt.Reply{Text: inv.result.Stdout}, inv.exitFailure()
}

// checkLine looks for the program that a command line starts with, and does not run it.
func (a *Agent) checkLine(ctx context.Context) (string, *attempt.Error) {
	words, err := shellquote.Split(a.line)
	if err != nil || len(words) == 0 || strings.ContainsAny(words[0], "=$~`(){};|&<>*") {
		// Only running it would tell.
		return "a shell command", nil
	}
	result, err := proc.Run(ctx, proc.Command{
		Path: shell, Args: []string{"-c", `command -v -- "$0"`, words[0]}, Env: a.environ, Dir: a.options.Dir,
	})
	switch {
	case err != nil:
		return "", attempt.Fail(attempt.Unavailable, "not available: %w", err)
	case result.ExitCode != 0:
		return "", attempt.Fail(attempt.Unavailable, "not available: %s was not found; %s", words[0], a.remedy)
	}
	return string(result.Stdout), nil
}
