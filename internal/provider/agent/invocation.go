package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/provider/attempt"
	"github.com/clawrun/clawrun/internal/text"
)

// invocation is one run of an agent's program.
type invocation struct {
	attempt.Request
	agent    *Agent
	settings config.Provider

	scratchDir *scratchDir
	// setUpErr is the first failure to prepare a file. It stops the program from starting.
	setUpErr error
	result   proc.Result
}

// scratch returns a path in a private directory that lasts as long as the attempt.
func (inv *invocation) scratch(name string) string {
	if inv.scratchDir == nil && inv.setUpErr == nil {
		parent := inv.agent.environ.Get("TMPDIR")
		if !filepath.IsAbs(parent) {
			parent = "/tmp"
		}
		inv.agent.sweep.Do(func() { removeAbandonedScratch(parent) })
		inv.scratchDir, inv.setUpErr = newScratchDir(parent)
	}
	if inv.scratchDir == nil {
		return name
	}
	return filepath.Join(inv.scratchDir.path(), name)
}

// file writes a scratch file and returns its path.
func (inv *invocation) file(name string, content []byte) string {
	path := inv.scratch(name)
	if inv.setUpErr == nil {
		inv.setUpErr = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if inv.setUpErr == nil {
		inv.setUpErr = os.WriteFile(path, content, 0o600)
	}
	return path
}

// privateDir returns a directory to start in, for an agent that would obey the checkout's settings.
func (inv *invocation) privateDir() string { return inv.scratch("") }

// outsidePrompt is the prompt for an agent that starts outside the checkout.
func (inv *invocation) outsidePrompt() string {
	if inv.agent.promptOnly && !inv.Edit {
		return "All that you need is in this message. Use no tools.\n\n" + inv.PromptWithSchema()
	}
	return fmt.Sprintf("The repository is in %s, which is not your working directory. "+
		"The paths below are relative to it: give tools absolute paths.\n\n%s", inv.Dir, inv.PromptWithSchema())
}

// reviewOrEdit returns one value for a review and another for an edit.
func (inv *invocation) reviewOrEdit(review, edit string) string {
	if inv.Edit {
		return edit
	}
	return review
}

func (inv *invocation) removeScratch() {
	if inv.scratchDir != nil {
		inv.scratchDir.remove()
	}
}

// execute runs the program and keeps its result. Command.Env adds to the allowed variables.
func (inv *invocation) execute(ctx context.Context, command proc.Command) *attempt.Error {
	if inv.setUpErr != nil {
		return attempt.Fail(attempt.Unavailable, "no room for temporary files; set TMPDIR to a writable directory: %w", inv.setUpErr)
	}
	command.Path, command.Dir = inv.agent.path, cmp.Or(command.Dir, inv.Dir)
	command.Env = slices.Concat([]string(inv.agent.environ), command.Env, []string{"PWD=" + command.Dir})
	command.MaxOutput, command.StopAtLimit = cmp.Or(command.MaxOutput, maxAgentOutput), true
	var err error
	inv.result, err = proc.Run(ctx, command)
	switch {
	case errors.Is(err, proc.ErrOutputLimit):
		return attempt.Fail(attempt.Malformed, "malformed output: stopped after printing more than %d MiB", command.MaxOutput>>20)
	case errors.Is(err, os.ErrNotExist), errors.Is(err, os.ErrPermission):
		return attempt.Fail(attempt.Unavailable, "not available: %w", err)
	case err != nil:
		return attempt.Fail(attempt.Failed, "%w", err)
	}
	return nil
}

// exitFailure is for a program that left no envelope to go by. It is nil after exit code 0.
func (inv *invocation) exitFailure() *attempt.Error {
	const cannotExecute, notFound = 126, 127
	switch code := inv.result.ExitCode; code {
	case 0:
		return nil
	case cannotExecute, notFound:
		return attempt.Fail(attempt.Unavailable, "not available: %s; %s", inv.stderrSummary(), inv.agent.remedy)
	default:
		return attempt.MaybeSystemic(attempt.Fail(attempt.Failed, "exited with code %d: %s", code, inv.stderrSummary()))
	}
}

func (inv *invocation) stderrSummary() string {
	return cmp.Or(lastLines(inv.result.Stderr), "nothing on stderr")
}

func (inv *invocation) transcript() []byte {
	stdout, stderr := inv.result.Stdout, inv.result.Stderr
	if len(stdout)+len(stderr) == 0 {
		return nil
	}
	return fmt.Appendf(nil, "stderr:\n%s\nstdout:\n%s", tail(stderr, attempt.MaxSavedBytes/4), tail(stdout, attempt.MaxSavedBytes/2))
}

// tail returns about the last limit bytes. It cuts between lines or words where it
// can, since half a secret would escape redaction.
func tail(output []byte, limit int) []byte {
	if len(output) <= limit {
		return output
	}
	output = output[len(output)-limit:]
	return output[bytes.IndexAny(output, "\n \"")+1:]
}

// lastLines returns the last three lines of output, where a program says why it stopped.
func lastLines(output []byte) string {
	lines := text.Lines(bytes.TrimSpace(tail(output, 4096)))
	return strings.Join(lines[max(0, len(lines)-3):], " ")
}

// events yields each line of output that is a JSON object.
func events[T any](output []byte) iter.Seq[T] {
	return func(yield func(T) bool) {
		for line := range bytes.Lines(output) {
			var event T
			if bytes.HasPrefix(line, []byte("{")) && json.Unmarshal(line, &event) == nil && !yield(event) {
				return
			}
		}
	}
}

// optional returns a flag with its value, or nothing for an empty value.
func optional(flag, value string) []string {
	if value == "" {
		return nil
	}
	return []string{flag, value}
}

// lastObject decodes the last JSON object that starts a line of output, and may span several.
func lastObject[T any](output []byte, into *T) bool {
	start := bytes.LastIndex(output, []byte("\n{")) + 1
	return json.NewDecoder(bytes.NewReader(output[start:])).Decode(into) == nil
}
