package git

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/text"
)

const maxMessageBytes = 600

// Error says that git ran and failed.
type Error struct {
	// Command is the subcommand, such as fetch.
	Command  string
	ExitCode int
	// Message is git's standard error, shortened to one line. It may be empty.
	Message string
}

func (e *Error) Error() string {
	if e.Message == "" {
		return fmt.Sprintf("git %s failed: exit status %d", e.Command, e.ExitCode)
	}
	return fmt.Sprintf("git %s failed: %s", e.Command, e.Message)
}

// ExitCode returns git's exit code, or -1 if err is not about one.
func ExitCode(err error) int {
	if failed, ok := errors.AsType[*Error](err); ok {
		return failed.ExitCode
	}
	return -1
}

// failure returns nil if git succeeded. err is a failure to run it or to read its output.
func (r Runner) failure(ctx context.Context, args []string, result proc.Result, err error) error {
	switch {
	case err == nil && result.ExitCode == 0 && (!r.strict || len(result.Stderr) == 0):
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("git %s: %w", subcommand(args), context.Cause(ctx))
	case err != nil:
		return fmt.Errorf("git %s failed: %w", subcommand(args), err)
	}
	message := text.Clip(text.OneLine(text.Decode(result.Stderr)), maxMessageBytes)
	return &Error{Command: subcommand(args), ExitCode: result.ExitCode, Message: message}
}

func subcommand(args []string) string {
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") && (i == 0 || args[i-1] != "-c" && args[i-1] != "-C") {
			return arg
		}
	}
	return ""
}
