package proc

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// sentinelScript kills its own group when its stdin closes, which the kernel does
// however we die. Pdeathsig would reach only the child, and only on Linux.
// The one line that it reads is the program's pid: see [group.signal].
const sentinelScript = `trap '' HUP INT QUIT TERM; read -r pid; read -r _; kill -s KILL -- ${pid:+"-$pid"} 0`

// group is a program and the sentinel that leads its process group. The sentinel
// starts first, so that the program is never unwatched.
type group struct {
	sentinel, program *exec.Cmd
}

func startGroup(program *exec.Cmd) (*group, error) {
	sentinel := &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", sentinelScript}, Env: []string{}, Dir: "/",
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	lifeline, err := sentinel.StdinPipe()
	if err == nil {
		err = children.start(sentinel)
	}
	if err != nil {
		return nil, fmt.Errorf("start the shell that watches it: %w", err)
	}
	program.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: sentinel.Process.Pid}
	if err := children.start(program); err != nil {
		_ = sentinel.Process.Kill()
		return nil, errors.Join(err, children.reap(sentinel))
	}
	// This fails only if the program has already killed its whole group.
	_, _ = fmt.Fprintln(lifeline, program.Process.Pid)
	return &group{sentinel: sentinel, program: program}, nil
}

// finish waits for the program or for ctx, ends the group, and only then reaps:
// until that moment no other process can be given the ids that we signal.
func (g *group) finish(ctx context.Context, grace time.Duration) (interrupted bool, err error) {
	exited := make(chan error, 1)
	go func() { exited <- awaitExit(g.program.Process.Pid) }()
	select {
	case err = <-exited:
	case <-ctx.Done():
		interrupted = true
		g.signal(syscall.SIGTERM)
		select {
		case err = <-exited:
		case <-time.After(grace):
			g.signal(syscall.SIGKILL)
			err = <-exited
		}
	}
	g.signal(syscall.SIGKILL)
	return interrupted, errors.Join(err, children.reap(g.program), children.reap(g.sentinel))
}

// signal also reaches a program that has made itself a group leader, as timeout(1) does.
func (g *group) signal(signal syscall.Signal) {
	// An error means that no such group is left.
	_ = syscall.Kill(-g.sentinel.Process.Pid, signal)
	_ = syscall.Kill(-g.program.Process.Pid, signal)
}

// children holds the pids that Run will reap itself, and ReapOrphans must not.
var children registry

type registry struct {
	// starting is shared from a fork until its pid is recorded. A sweep takes it alone.
	starting sync.RWMutex
	pids     sync.Map
}

func (r *registry) start(command *exec.Cmd) error {
	r.starting.RLock()
	defer r.starting.RUnlock()
	if err := command.Start(); err != nil {
		return err
	}
	r.pids.Store(command.Process.Pid, struct{}{})
	return nil
}

// reap returns an error only if the wait itself failed.
func (r *registry) reap(command *exec.Cmd) error {
	defer r.pids.Delete(command.Process.Pid)
	err := command.Wait()
	if _, exited := errors.AsType[*exec.ExitError](err); exited || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}
