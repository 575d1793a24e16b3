package gc

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/git"
)

const gitTimeout = 10 * time.Minute

// plumbing runs git on one repository. A scratch tree's config is whatever an agent left, so
// no command here reads a work tree, which rules out filters, and commands that write run
// only in repositories that we laid out. A warning is an error.
type plumbing struct {
	runner git.Runner
	dir    string
}

func newPlumbing(environ config.Environ) plumbing {
	return plumbing{runner: git.Isolated(environ).Strict()}
}

func (g plumbing) at(gitDir string) plumbing { return plumbing{runner: g.runner, dir: gitDir} }

func (g plumbing) withEnv(variable string) plumbing {
	return plumbing{runner: g.runner.WithEnv(variable), dir: g.dir}
}

func (g plumbing) run(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	if info, err := os.Stat(g.dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the repository %q is not there", g.dir)
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	out, err := g.runner.In(g.dir).WithFlags("--git-dir="+g.dir, "--work-tree="+g.dir).RunWithInput(ctx, stdin, args...)
	return string(out), err
}

// lines runs git with input as the lines of its standard input.
func (g plumbing) lines(ctx context.Context, input []string, args ...string) ([]string, error) {
	var stdin strings.Builder
	for _, line := range input {
		stdin.WriteString(line + "\n")
	}
	out, err := g.run(ctx, strings.NewReader(stdin.String()), args...)
	return git.Split(out, "\n"), err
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
