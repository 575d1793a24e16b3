package provider

import (
	"context"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
)

const shell = "/bin/sh"

func describeCommand(settings config.Provider) (description, *Error) {
	if strings.TrimSpace(settings.Command.Line) == "" {
		return description{}, failure(Unavailable, "set CLAWPATCH_COMMAND to a program that reads a prompt and prints the answer")
	}
	return description{program: shell, line: settings.Command.Line, remedy: "check CLAWPATCH_COMMAND", run: runCommand}, nil
}

func runCommand(ctx context.Context, job *job) (reply, *Error) {
	failed := job.execute(ctx, proc.Command{
		Args: []string{"-c", job.agent.line}, Stdin: strings.NewReader(job.promptWithSchema()), MaxOutput: answer.MaxReplyBytes,
		Env: []string{
			"CLAWPATCH_SCHEMA=" + string(job.Schema), "CLAWPATCH_SCHEMA_NAME=" + job.SchemaName,
			"CLAWPATCH_MODEL=" + job.settings.Model, "CLAWPATCH_REASONING_EFFORT=" + string(job.settings.Effort),
			"CLAWPATCH_EDIT=" + strconv.FormatBool(job.Edit),
		},
	})
	if failed != nil {
		return reply{}, failed
	}
	return reply{text: job.result.Stdout}, job.exitFailure()
}

// checkLine looks for the program that a command line starts with, and does not run it.
func (a *agent) checkLine(ctx context.Context) (string, *Error) {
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
		return "", failure(Unavailable, "not available: %w", err)
	case result.ExitCode != 0:
		return "", failure(Unavailable, "not available: %s was not found; %s", words[0], a.remedy)
	}
	return string(result.Stdout), nil
}
