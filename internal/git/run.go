package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"

	"github.com/clawrun/clawrun/internal/proc"
)

const (
	maxOutputBytes = 512 << 20
	pipeCloseDelay = 2 * time.Second
)

var errNotInstalled = errors.New("git is not in PATH; install git")

// Run runs git to its end and returns its output. If git ran and failed, the error is an [*Error].
func (r Runner) Run(ctx context.Context, args ...string) ([]byte, error) {
	return r.RunWithInput(ctx, nil, args...)
}

// RunWithInput is Run with a standard input, which must never block.
func (r Runner) RunWithInput(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
	if !r.Installed() {
		return nil, errNotInstalled
	}
	run := r.runInOurGroup
	if r.inOwnProcessGroup {
		run = r.runInOwnGroup
	}
	result, err := run(ctx, stdin, args)
	if err == nil && result.Truncated {
		err = fmt.Errorf("it printed over %d MiB", maxOutputBytes>>20)
	}
	if err := r.failure(ctx, args, result, err); err != nil {
		return nil, err
	}
	return result.Stdout, nil
}

// runInOurGroup keeps the terminal, on which ssh may ask for a passphrase, and saves
// the second process that watches a group.
func (r Runner) runInOurGroup(ctx context.Context, stdin io.Reader, args []string) (proc.Result, error) {
	var stdout, stderr bytes.Buffer
	cmd := r.command(ctx, args)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &stdout, &stderr
	code, err := exitOf(cmd.Run())
	return proc.Result{Stdout: stdout.Bytes(), Stderr: stderr.Bytes(), ExitCode: code}, err
}

func (r Runner) runInOwnGroup(ctx context.Context, stdin io.Reader, args []string) (proc.Result, error) {
	return proc.Run(ctx, proc.Command{
		Path: r.program, Args: r.arguments(args), Env: r.environment(), Dir: r.dir, Stdin: stdin, MaxOutput: maxOutputBytes,
	})
}

func (r Runner) command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.program, r.arguments(args)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.dir, r.environment(), pipeCloseDelay
	return cmd
}

// exitOf separates an exit code from a failure to run.
func exitOf(err error) (int, error) {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// Stream hands git's output to consume, which must read it to the end or fail.
func (r Runner) Stream(ctx context.Context, consume func(io.Reader) error, args ...string) error {
	var stderr bytes.Buffer
	cmd := r.command(ctx, args)
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return r.failure(ctx, args, proc.Result{}, err)
	}
	consumeErr := consume(stdout)
	if consumeErr != nil {
		_ = cmd.Process.Kill()
	}
	code, err := exitOf(cmd.Wait())
	// If git gave a reason, that explains the output which could not be read.
	if consumeErr != nil && (code == 0 || stderr.Len() == 0) {
		err = consumeErr
	}
	return r.failure(ctx, args, proc.Result{Stderr: stderr.Bytes(), ExitCode: code}, err)
}

// Process is a git that keeps answering requests, such as cat-file --batch.
type Process struct {
	Requests io.Writer
	Replies  *bufio.Reader
	cmd      *exec.Cmd
}

// Start starts a process that lives until ctx ends. The caller must stop it.
func (r Runner) Start(ctx context.Context, args ...string) (*Process, error) {
	cmd := r.command(ctx, args)
	// In a group of its own it outlives the first Ctrl-C, after which a run finishes its work in hand.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, r.failure(ctx, args, proc.Result{}, err)
	}
	replies, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, r.failure(ctx, args, proc.Result{}, err)
	}
	return &Process{Requests: requests, Replies: bufio.NewReader(replies), cmd: cmd}, nil
}

// Stop ends the process.
func (p *Process) Stop() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}
