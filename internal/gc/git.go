package gc

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/text"
)

const (
	gitTimeout      = 10 * time.Minute
	maxGitOutput    = 512 << 20
	maxMessageBytes = 300
)

// git runs plumbing on one repository. A scratch tree's config is whatever an agent left, so
// no command here reads a work tree, which rules out filters; hooks, the monitor and every
// transport are off; and commands that write run only in repositories that we laid out.
type git struct {
	env []string
	dir string
}

func newGit(environ config.Environ) git {
	path := environ.Get("PATH")
	if path == "" {
		path = "/usr/local/bin:/usr/bin:/bin"
	}
	return git{env: []string{
		"PATH=" + proc.AbsolutePath(path), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1", "GIT_GRAFT_FILE=/nonexistent",
	}}
}

func (g git) at(gitDir string) git { return git{env: g.env, dir: gitDir} }

func (g git) withEnv(variable string) git {
	return git{env: append(slices.Clip(g.env), variable), dir: g.dir}
}

// run fails on a warning too: git only warns of a broken ref, and goes on without it.
func (g git) run(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	flags := []string{
		"--no-pager", "--no-optional-locks", "--no-replace-objects", "--git-dir=" + g.dir, "--work-tree=" + g.dir,
		"-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
	}
	if info, err := os.Stat(g.dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the repository %q is not there", g.dir)
	}
	result, err := proc.Run(ctx, proc.Command{
		Path: "git", Args: append(flags, args...), Env: g.env, Dir: g.dir, Stdin: stdin, MaxOutput: maxGitOutput,
	})
	switch {
	case err != nil:
		return "", fmt.Errorf("git %s: %w", args[0], err)
	case result.Truncated:
		return "", fmt.Errorf("git %s printed over %d MiB", args[0], maxGitOutput>>20)
	case result.ExitCode != 0 || len(result.Stderr) > 0:
		message := text.Clip(text.OneLine(text.Decode(result.Stderr)), maxMessageBytes)
		return "", &gitError{command: args[0], code: result.ExitCode, message: message}
	}
	return string(result.Stdout), nil
}

// lines runs git with input as the lines of its standard input.
func (g git) lines(ctx context.Context, input []string, args ...string) ([]string, error) {
	var stdin strings.Builder
	for _, line := range input {
		stdin.WriteString(line + "\n")
	}
	out, err := g.run(ctx, strings.NewReader(stdin.String()), args...)
	return split(out, "\n"), err
}

type gitError struct {
	command, message string
	code             int
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git %s (exit %d): %s", e.command, e.code, e.message)
}

func split(out, terminator string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, terminator), terminator)
}

func relativeTo(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
