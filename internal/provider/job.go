package provider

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
	"github.com/clawrun/clawrun/internal/text"
)

// job is one attempt by an agent.
type job struct {
	Request
	agent    *agent
	settings config.Provider

	scratchDir *scratchDir
	// setUpErr is the first failure to prepare a file. It stops the program from starting.
	setUpErr error
	result   proc.Result
}

// scratch returns a path in a private directory that lasts as long as the attempt.
func (j *job) scratch(name string) string {
	if j.scratchDir == nil && j.setUpErr == nil {
		parent := j.agent.environ.Get("TMPDIR")
		if !filepath.IsAbs(parent) {
			parent = "/tmp"
		}
		j.agent.sweep.Do(func() { removeAbandonedScratch(parent) })
		j.scratchDir, j.setUpErr = newScratchDir(parent)
	}
	if j.scratchDir == nil {
		return name
	}
	return filepath.Join(j.scratchDir.path(), name)
}

// file writes a scratch file and returns its path.
func (j *job) file(name string, content []byte) string {
	path := j.scratch(name)
	if j.setUpErr == nil {
		j.setUpErr = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if j.setUpErr == nil {
		j.setUpErr = os.WriteFile(path, content, 0o600)
	}
	return path
}

// away returns a directory to start in, for an agent that would obey the checkout's settings.
func (j *job) away() string { return j.scratch("") }

// awayPrompt is the prompt for an agent that starts there.
func (j *job) awayPrompt() string {
	if j.agent.promptOnly && !j.Edit {
		return "All that you need is in this message. Use no tools.\n\n" + j.promptWithSchema()
	}
	return fmt.Sprintf("The repository is in %s, which is not your working directory. "+
		"The paths below are relative to it: give tools absolute paths.\n\n%s", j.Dir, j.promptWithSchema())
}

// choose returns one value for a review and another for an edit.
func (j *job) choose(review, edit string) string {
	if j.Edit {
		return edit
	}
	return review
}

func (j *job) removeScratch() {
	if j.scratchDir != nil {
		j.scratchDir.remove()
	}
}

// execute runs the program and keeps its result. Command.Env adds to the allowed variables.
func (j *job) execute(ctx context.Context, command proc.Command) *Error {
	if j.setUpErr != nil {
		return failure(Unavailable, "no room for temporary files; set TMPDIR to a writable directory: %w", j.setUpErr)
	}
	command.Path, command.Dir = j.agent.path, cmp.Or(command.Dir, j.Dir)
	command.Env = slices.Concat([]string(j.agent.environ), command.Env, []string{"PWD=" + command.Dir})
	command.MaxOutput, command.StopAtLimit = cmp.Or(command.MaxOutput, maxAgentOutput), true
	var err error
	j.result, err = proc.Run(ctx, command)
	switch {
	case errors.Is(err, proc.ErrOutputLimit):
		return failure(Malformed, "malformed output: stopped after printing more than %d MiB", command.MaxOutput>>20)
	case errors.Is(err, os.ErrNotExist), errors.Is(err, os.ErrPermission):
		return failure(Unavailable, "not available: %w", err)
	case err != nil:
		return failure(Failed, "%w", err)
	}
	return nil
}

// exitFailure is for a program that left no envelope to go by. It is nil after exit code 0.
func (j *job) exitFailure() *Error {
	const cannotExecute, notFound = 126, 127
	switch code := j.result.ExitCode; code {
	case 0:
		return nil
	case cannotExecute, notFound:
		return failure(Unavailable, "not available: %s; %s", j.stderrSummary(), j.agent.remedy)
	default:
		return suspect(failure(Failed, "exited with code %d: %s", code, j.stderrSummary()))
	}
}

func (j *job) stderrSummary() string {
	return cmp.Or(lastLines(j.result.Stderr), "nothing on stderr")
}

func (j *job) transcript() []byte {
	stdout, stderr := j.result.Stdout, j.result.Stderr
	if len(stdout)+len(stderr) == 0 {
		return nil
	}
	return fmt.Appendf(nil, "stderr:\n%s\nstdout:\n%s", tail(stderr, maxFailureBytes/4), tail(stdout, maxFailureBytes/2))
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
