package harness

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

// Result is what a finished command left. Its Want methods end the test with the whole output
// when they do not hold, and return the result so that they can be chained.
type Result struct {
	Stdout, Stderr string
	// ExitCode is -1 for a process that a signal killed.
	ExitCode int
	// State is nil for a command that ran in a container.
	State *os.ProcessState

	t    testing.TB
	args []string
}

// NewResult wraps the outcome of a command that ran elsewhere.
func NewResult(t testing.TB, args []string, stdout, stderr string, exitCode int) *Result {
	return &Result{Stdout: stdout, Stderr: stderr, ExitCode: exitCode, t: t, args: args}
}

// String describes the command and all of its output, for a failure message.
func (r *Result) String() string {
	return fmt.Sprintf("%q exited %d\n--- stdout\n%s--- stderr\n%s", r.args, r.ExitCode, r.Stdout, r.Stderr)
}

// WantExit requires an exit code.
func (r *Result) WantExit(code int) *Result {
	r.t.Helper()
	if r.ExitCode != code {
		r.t.Fatalf("want exit %d, but %s", code, r)
	}
	return r
}

// WantStdout requires each text on stdout.
func (r *Result) WantStdout(texts ...string) *Result {
	r.t.Helper()
	return r.want("stdout", r.Stdout, texts)
}

// WantStderr requires each text on stderr.
func (r *Result) WantStderr(texts ...string) *Result {
	r.t.Helper()
	return r.want("stderr", r.Stderr, texts)
}

// WantAbsent requires that no text is on either stream.
func (r *Result) WantAbsent(texts ...string) *Result {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Stdout, text) || strings.Contains(r.Stderr, text) {
			r.t.Fatalf("want no %q, but %s", text, r)
		}
	}
	return r
}

func (r *Result) want(name, stream string, texts []string) *Result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(stream, text) {
			r.t.Fatalf("want %q on %s, but %s", text, name, r)
		}
	}
	return r
}

// JSON decodes stdout, which must be one JSON value.
func JSON[T any](r *Result) T {
	r.t.Helper()
	var value T
	if err := json.Unmarshal([]byte(r.Stdout), &value); err != nil {
		r.t.Fatalf("decode stdout: %v: %s", err, r)
	}
	return value
}
