package harness

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Process is a running program whose output is collected.
type Process struct {
	t       testing.TB
	command *exec.Cmd

	monitor        monitor
	stdout, stderr bytes.Buffer
	ended          bool
}

// Start starts any command. It is killed when the test ends, if it still runs.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, command: command}
	command.Stdout, command.Stderr = collector{&p.monitor, &p.stdout}, collector{&p.monitor, &p.stderr}
	// A child that outlives the process must not hold up Wait by keeping a pipe open.
	command.WaitDelay = 5 * time.Second
	Must(t, command.Start())
	go func() {
		_ = command.Wait() // the exit status is in ProcessState
		p.monitor.change(func() { p.ended = true })
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill() // fails if the process has ended
		p.monitor.await(func() bool { return p.ended })
	})
	return p
}

// PID returns the process id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.command.Process.Signal(signal); err != nil {
		p.t.Fatalf("send %v: %v\n%s", signal, err, p.Stderr())
	}
}

// Kill sends SIGKILL and waits for the process to end.
func (p *Process) Kill() *Result {
	p.t.Helper()
	p.Signal(syscall.SIGKILL)
	return p.Wait()
}

// KillUnlessEnded is Kill for a test that races with the process's own end.
func (p *Process) KillUnlessEnded() *Result {
	p.t.Helper()
	if err := p.command.Process.Kill(); !errors.Is(err, os.ErrProcessDone) {
		Must(p.t, err)
	}
	return p.Wait()
}

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	p.monitor.Lock()
	defer p.monitor.Unlock()
	return !p.ended
}

// Stderr returns what the process has written to stderr so far.
func (p *Process) Stderr() string {
	p.monitor.Lock()
	defer p.monitor.Unlock()
	return p.stderr.String()
}

// WaitStderr waits for a whole line on stderr that contains text, and returns the first.
// It fails at once if the process ends without one.
func (p *Process) WaitStderr(text string) string {
	p.t.Helper()
	return p.waitLine(&p.stderr, text)
}

// WaitStdout is [Process.WaitStderr] for stdout.
func (p *Process) WaitStdout(text string) string {
	p.t.Helper()
	return p.waitLine(&p.stdout, text)
}

func (p *Process) waitLine(stream *bytes.Buffer, text string) string {
	p.t.Helper()
	var found string
	p.monitor.await(func() bool {
		for line := range strings.Lines(stream.String()) {
			if strings.HasSuffix(line, "\n") && strings.Contains(line, text) {
				found = strings.TrimSuffix(line, "\n")
				return true
			}
		}
		return p.ended
	})
	if found == "" {
		p.t.Fatalf("%v printed no line with %q; stderr:\n%s", p.command.Args, text, p.Stderr())
	}
	return found
}

// Wait waits for the process to end.
func (p *Process) Wait() *Result {
	p.t.Helper()
	if !p.monitor.await(func() bool { return p.ended }) {
		// A Go program answers SIGQUIT with the stacks that show where it hangs.
		p.Signal(syscall.SIGQUIT)
		p.monitor.await(func() bool { return p.ended })
		p.t.Fatalf("%v did not end in %s; stderr:\n%s", p.command.Args, Patience, p.Stderr())
	}
	ended := p.command.ProcessState
	result := NewResult(p.t, p.command.Args[1:], p.stdout.String(), p.stderr.String(), ended.ExitCode())
	result.State = ended
	return result
}

// collector appends to a buffer that a monitor guards.
type collector struct {
	monitor *monitor
	buffer  *bytes.Buffer
}

func (c collector) Write(data []byte) (int, error) {
	c.monitor.change(func() { c.buffer.Write(data) })
	return len(data), nil
}
