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

// maxAgentOutput bounds each stream of an agent. Event streams repeat what its tools read.
const maxAgentOutput = 32 << 20

// description is all that sets one reviewer program apart from another.
type description struct {
	program string
	// remedy says how to get the program.
	remedy string
	// variables names what it needs beyond commonVariables.
	variables string
	// identity lists the settings that decide its answers, and routing the variables that do.
	identity []string
	routing  string
	readOnly bool
	// line is the operator's command line, for a program that is a shell.
	line string
	// run makes one attempt.
	run func(ctx context.Context, job *job) (reply, *Error)
}

func describe(settings config.Provider) (description, *Error) {
	switch settings.Name.Canonical() {
	case config.ProviderCodex:
		return describeCodex(settings), nil
	case config.ProviderCommand:
		return describeCommand(settings)
	default:
		return description{}, failure(Unavailable, "this provider asks no model; choose another with --provider")
	}
}

// agent runs a described program.
type agent struct {
	description
	options Options
	path    string
	environ config.Environ
}

func newAgent(options Options) (*agent, *Error) {
	described, failed := describe(options.Settings)
	if failed != nil {
		return nil, failed
	}
	environ := allowedEnviron(options.Environ, append(strings.Fields(described.variables), options.Settings.PassEnv...))
	path, err := proc.LookPath(described.program, options.Environ.Get("PATH"))
	if err != nil {
		return nil, failure(Unavailable, "not available: %w; %s", err, described.remedy)
	}
	return &agent{description: described, options: options, path: path, environ: environ}, nil
}

func (a *agent) traits() traits {
	identity := slices.Clone(a.identity)
	for name := range strings.FieldsSeq(a.routing) {
		identity = append(identity, a.environ.Get(name))
	}
	return traits{model: a.options.Settings.Model, identity: append(identity, a.line), readsCheckout: true, canEdit: !a.readOnly}
}

func (a *agent) version(ctx context.Context) (string, *Error) {
	if a.line != "" {
		return a.checkLine(ctx)
	}
	// It runs away from the checkout, whose settings some agents load even for this.
	result, err := proc.Run(ctx, proc.Command{
		Path: a.path, Args: []string{"--version"}, Env: a.environ, Dir: "/", MaxOutput: maxRefusalBytes,
	})
	switch {
	case err != nil:
		return "", failure(Unavailable, "not available: %w", err)
	case result.ExitCode != 0:
		return "", failure(Unavailable, "not available: --version exited with code %d: %s", result.ExitCode, lastLines(result.Stderr))
	}
	version, _, _ := strings.Cut(strings.TrimSpace(string(result.Stdout)+string(result.Stderr)), "\n")
	return version, nil
}

func (a *agent) call(ctx context.Context, request Request) (reply, *Error) {
	dir, err := filepath.Abs(cmp.Or(request.Dir, a.options.Dir))
	if err == nil {
		// Agents key their trust and their permissions by the real path.
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return reply{}, failure(Failed, "find the directory to work in: %w", err)
	}
	request.Dir = dir
	attempt := &job{Request: request, agent: a, settings: a.options.Settings}
	defer attempt.removeScratch()
	got, failed := a.run(ctx, attempt)
	if failed == nil && len(bytes.TrimSpace(got.text)) == 0 {
		failed = failure(Malformed, "malformed output: the reply is empty")
	}
	if failed != nil && failed.raw == nil {
		failed.raw = attempt.transcript()
	}
	return got, failed
}

// job is one attempt by an agent.
type job struct {
	Request
	agent    *agent
	settings config.Provider

	scratchDir string
	// setUpErr is the first failure to prepare a file. It stops the program from starting.
	setUpErr error
	result   proc.Result
}

// scratch returns a path in a private directory that lasts as long as the attempt.
func (j *job) scratch(name string) string {
	if j.scratchDir == "" && j.setUpErr == nil {
		j.scratchDir, j.setUpErr = os.MkdirTemp(j.agent.environ.Get("TMPDIR"), "clawrun-agent-")
	}
	return filepath.Join(j.scratchDir, name)
}

// file writes a scratch file and returns its path.
func (j *job) file(name string, content []byte) string {
	path := j.scratch(name)
	if j.setUpErr == nil {
		j.setUpErr = os.WriteFile(path, content, 0o600)
	}
	return path
}

func (j *job) removeScratch() {
	if j.scratchDir != "" {
		// What stays behind is in the temporary directory, and harms no later run.
		_ = os.RemoveAll(j.scratchDir)
	}
}

// execute runs the program and keeps its result. Command.Env adds to the allowed variables.
func (j *job) execute(ctx context.Context, command proc.Command) *Error {
	if j.setUpErr != nil {
		return failure(Unavailable, "no room for temporary files; set TMPDIR to a writable directory: %w", j.setUpErr)
	}
	command.Path, command.Env = j.agent.path, slices.Concat(j.agent.environ, command.Env)
	command.Dir = cmp.Or(command.Dir, j.Dir)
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
		return failure(Failed, "exited with code %d: %s", code, j.stderrSummary())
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
