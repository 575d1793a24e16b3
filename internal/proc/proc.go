// Package proc runs programs that may hang, ignore signals, fork or print without end.
//
// A program runs in a process group of its own. No member of that group outlives
// [Run], or this process if it is killed. A descendant that moves to yet another
// group is beyond reach, but cannot hold Run up.
package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	defaultMaxOutput = 16 << 20
	defaultGrace     = 2 * time.Second
	// pipeWait bounds the wait for a pipe that an escaped descendant still holds.
	pipeWait = 2 * time.Second
)

// ErrOutputLimit reports that a program was stopped under [Command.StopAtLimit].
var ErrOutputLimit = errors.New("output limit reached")

// Command describes one run of a program.
type Command struct {
	// Path is the program. A bare name is looked for in the PATH of Env, by [LookPath].
	Path string
	// Args follow the program's name. Env is its whole environment: nothing is inherited.
	Args, Env []string
	Dir       string
	// Stdin must be an *os.File or a reader that never blocks. Nil is empty.
	Stdin io.Reader
	// Stdout, if set, gets the output directly, and Result.Stdout stays empty.
	Stdout *os.File
	// SkipLines drops the lines of stdout that start with it, before they count to MaxOutput.
	SkipLines string
	// MaxOutput is how many bytes of each stream are kept. Zero means 16 MiB.
	MaxOutput int
	// StopAtLimit stops a program whose stdout passes MaxOutput.
	StopAtLimit bool
	// Grace is the time between TERM and KILL. Zero means two seconds.
	Grace time.Duration
}

// Result is what a program left behind.
type Result struct {
	// Stdout holds the start of its stream and Stderr the end, where the cause of a failure is.
	Stdout, Stderr []byte
	// ExitCode is 128 plus the signal's number for a program that a signal ended.
	ExitCode int
	// Truncated says that some of either stream was dropped.
	Truncated bool
}

// Run runs a program to its end. An exit code other than zero is not an error.
// If ctx ends first, the error wraps its cause and the result holds the output so far.
func Run(ctx context.Context, command Command) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, fmt.Errorf("start %s: %w", command.Path, context.Cause(ctx))
	}
	path, err := resolve(command)
	if err != nil {
		return Result{}, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	limit := cmp.Or(command.MaxOutput, defaultMaxOutput)
	stdout, stderr := &headBuffer{limit: limit}, &tailBuffer{limit: limit}
	if command.StopAtLimit {
		stdout.onFull = func() { stop(ErrOutputLimit) }
	}
	program := &exec.Cmd{
		Path: path, Args: append([]string{command.Path}, command.Args...), Dir: command.Dir,
		// A nil Env would inherit ours.
		Env:   append([]string{}, command.Env...),
		Stdin: command.Stdin, Stdout: stdout, Stderr: stderr, WaitDelay: pipeWait,
	}
	if command.Stdout != nil {
		program.Stdout = command.Stdout
	} else if command.SkipLines != "" {
		program.Stdout = &lineSkipper{prefix: []byte(command.SkipLines), next: stdout}
	}
	running, err := startGroup(program)
	if err != nil {
		return Result{}, fmt.Errorf("start %s: %w", command.Path, err)
	}
	interrupted, err := running.finish(ctx, cmp.Or(command.Grace, defaultGrace))
	if skipper, ok := program.Stdout.(*lineSkipper); ok {
		skipper.flush()
	}
	result := Result{
		Stdout: stdout.data, Stderr: stderr.bytes(), ExitCode: exitCode(program.ProcessState),
		Truncated: stdout.truncated || stderr.truncated(),
	}
	switch {
	case command.StopAtLimit && stdout.truncated:
		err = ErrOutputLimit
	case interrupted:
		err = context.Cause(ctx)
	}
	if err != nil {
		return result, fmt.Errorf("run %s: %w", command.Path, err)
	}
	return result, nil
}

func exitCode(state *os.ProcessState) int {
	if state == nil {
		return -1
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
