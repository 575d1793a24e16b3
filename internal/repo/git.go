package repo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/text"
)

const (
	// emptyVariable is always empty in git's environment, for --config-env to point at.
	emptyVariable  = "CLAWRUN_GIT_EMPTY"
	maxStderrBytes = 600
	pipeCloseDelay = 2 * time.Second
)

// safetyFlags turn off the ways in which a repository's own config runs a command.
// That is what makes it safe to accept a checkout that another user owns.
var safetyFlags = []string{
	"--no-pager", "--no-optional-locks", "--no-replace-objects",
	"-c", "safe.directory=*",
	"-c", "core.fsmonitor=",
	"-c", "core.hooksPath=/dev/null",
	"-c", "log.showSignature=false",
	"-c", "gc.auto=0",
	"-c", "maintenance.auto=false",
}

// droppedVariables would point git at another repository, as they do inside a hook,
// or change the output that this package parses.
var droppedVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
	"GIT_NAMESPACE", "GIT_CONFIG", "GIT_EXTERNAL_DIFF", "GIT_DIFF_OPTS", "GIT_FLUSH",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
}

func gitEnviron(environ []string) []string {
	kept := slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(droppedVariables, name)
	})
	return append(kept, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", emptyVariable+"=")
}

// findGit skips relative folders in PATH, which could name a program in the checkout.
func findGit(environ []string) string {
	search := "/usr/local/bin:/usr/bin:/bin"
	for _, variable := range environ {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			search = value
		}
	}
	for _, dir := range filepath.SplitList(search) {
		program := filepath.Join(dir, "git")
		if info, err := os.Stat(program); err == nil && filepath.IsAbs(dir) && !info.IsDir() && info.Mode()&0o111 != 0 {
			return program
		}
	}
	return ""
}

// Git runs git in the root and returns its output. Hooks, the file system monitor
// and filters are off. Unlike the other methods it may write and reach a remote.
func (c *Checkout) Git(ctx context.Context, args ...string) ([]byte, error) {
	if err := c.needGit("this command"); err != nil {
		return nil, err
	}
	args, err := c.withoutFilters(ctx, args...)
	if err != nil {
		return nil, err
	}
	return output(ctx, c.command(ctx, args))
}

func (c *Checkout) command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.program, slices.Concat(safetyFlags, args)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.Root, slices.Clip(c.environ), pipeCloseDelay
	return cmd
}

// offline is a command that cannot fetch. A partial clone would fetch missing
// objects through a transport command that its own config names.
func (c *Checkout) offline(ctx context.Context, args ...string) *exec.Cmd {
	cmd := c.command(ctx, args)
	cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	return cmd
}

func (c *Checkout) read(ctx context.Context, args ...string) ([]byte, error) {
	return output(ctx, c.offline(ctx, args...))
}

// withoutFilters prepends the flags that blank every configured filter driver.
// Each command that looks at the content of the working tree needs them.
func (c *Checkout) withoutFilters(ctx context.Context, args ...string) ([]string, error) {
	c.filterMu.Lock()
	defer c.filterMu.Unlock()
	if !c.filtersRead {
		out, err := c.read(ctx, "config", "--null", "--name-only", "--get-regexp", `^filter\.`)
		if err != nil && exitCode(err) != 1 {
			return nil, err
		}
		for _, key := range splitNUL(out) {
			// -c would split a driver's name at an equals sign.
			c.filterFlags = append(c.filterFlags, "--config-env="+key+"="+emptyVariable)
		}
		c.filtersRead = true
	}
	return slices.Concat(c.filterFlags, args), nil
}

func output(ctx context.Context, cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return nil, failure(ctx, cmd, err, stderr.String())
	}
	return stdout.Bytes(), nil
}

// stream hands a command's output to consume, which reads it to the end or fails.
func stream(ctx context.Context, cmd *exec.Cmd, consume func(io.Reader) error) error {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return failure(ctx, cmd, err, "")
	}
	if err := consume(stdout); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return failure(ctx, cmd, err, stderr.String())
	}
	if err := cmd.Wait(); err != nil {
		return failure(ctx, cmd, err, stderr.String())
	}
	return nil
}

func failure(ctx context.Context, cmd *exec.Cmd, cause error, stderr string) error {
	name := "git " + subcommand(cmd.Args[1:])
	if ctx.Err() != nil {
		return fmt.Errorf("%s: %w", name, context.Cause(ctx))
	}
	reason := text.Clip(text.OneLine(stderr), maxStderrBytes)
	if reason == "" {
		reason = cause.Error()
	}
	return &Error{Message: name + " failed: " + reason, Cause: cause}
}

func subcommand(args []string) string {
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") && (i == 0 || args[i-1] != "-c" && args[i-1] != "-C") {
			return arg
		}
	}
	return ""
}

// exitCode is git's exit code, or -1 if err is not about one.
func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return -1
}

func chomp(out []byte) string { return strings.TrimSuffix(string(out), "\n") }

func splitNUL(out []byte) []string {
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}
