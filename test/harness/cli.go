package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// CLI runs the binary in one directory with a cleared environment. Its With methods return
// changed copies.
type CLI struct {
	// Path is the binary, Dir its working directory, and Env its whole environment.
	Path, Dir string
	Env       []string
	// Bin is the only directory on the binary's PATH.
	Bin string

	t       testing.TB
	stdin   string
	prepare []func(*exec.Cmd)
}

// NewCLI returns a command line in dir, with NAME=value entries added to [Env].
func NewCLI(t testing.TB, dir string, env ...string) *CLI {
	t.Helper()
	base, bin := Env(t)
	return &CLI{Path: Binary(t), Dir: dir, Env: append(base, env...), Bin: bin, t: t}
}

// WithEnv adds NAME=value entries. The last entry for a name wins.
func (c CLI) WithEnv(env ...string) *CLI {
	c.Env = slices.Concat(c.Env, env)
	return &c
}

// WithDir changes the working directory.
func (c CLI) WithDir(dir string) *CLI {
	c.Dir = dir
	return &c
}

// WithStdin supplies standard input, which is otherwise empty.
func (c CLI) WithStdin(input string) *CLI {
	c.stdin = input
	return &c
}

// WithName starts the binary under another name, such as clawpatch.
func (c CLI) WithName(name string) *CLI {
	c.t.Helper()
	link := filepath.Join(TempDir(c.t), name)
	Must(c.t, os.Symlink(c.Path, link))
	c.Path = link
	return &c
}

// WithPrepare lets prepare change each command before it starts, for instance its user.
func (c CLI) WithPrepare(prepare func(*exec.Cmd)) *CLI {
	c.prepare = append(slices.Clip(c.prepare), prepare)
	return &c
}

// Script puts a shell script on the binary's PATH, and returns its path.
func (c *CLI) Script(name, body string) string {
	c.t.Helper()
	path := filepath.Join(c.Bin, name)
	// A fork in a parallel test would inherit the open file, and running the script would
	// then fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	// The name may be a link to one of the machine's programs, which a write would follow.
	Must(c.t, os.RemoveAll(path))
	Must(c.t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	return path
}

// Command returns a command that has not started, for a test that manages the process itself.
func (c *CLI) Command(args ...string) *exec.Cmd {
	command := exec.Command(c.Path, args...)
	command.Dir, command.Env = c.Dir, slices.Clone(c.Env)
	if c.stdin != "" {
		command.Stdin = strings.NewReader(c.stdin)
	}
	for _, prepare := range c.prepare {
		prepare(command)
	}
	return command
}

// Run runs the binary to its end. Any exit code is a result: see [Result.WantExit].
func (c *CLI) Run(args ...string) *Result {
	c.t.Helper()
	return c.Start(args...).Wait()
}

// Start starts the binary. It is killed when the test ends, if it still runs.
func (c *CLI) Start(args ...string) *Process {
	c.t.Helper()
	return Start(c.t, c.Command(args...))
}
