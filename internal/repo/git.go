package repo

import (
	"context"
	"strings"

	"github.com/clawrun/clawrun/internal/git"
)

// Runner returns a runner in the root, with filters off. It reaches no remote until it is told to.
func (c *Checkout) Runner(ctx context.Context) (git.Runner, error) {
	if err := c.needGit("this command"); err != nil {
		return git.Runner{}, err
	}
	c.filterMu.Lock()
	defer c.filterMu.Unlock()
	if c.withoutFilters == nil {
		runner, err := c.git.WithoutFilters(ctx)
		if err != nil {
			return git.Runner{}, GitError(ctx, err)
		}
		c.withoutFilters = &runner
	}
	return *c.withoutFilters, nil
}

// Git runs one command with the checkout's [Checkout.Runner], and returns its output.
func (c *Checkout) Git(ctx context.Context, args ...string) ([]byte, error) {
	runner, err := c.Runner(ctx)
	if err != nil {
		return nil, err
	}
	out, err := runner.Run(ctx, args...)
	return out, GitError(ctx, err)
}

// read is Git for a command that looks at no content of the working tree, and so meets no filter.
func (c *Checkout) read(ctx context.Context, args ...string) ([]byte, error) {
	out, err := c.git.Run(ctx, args...)
	return out, GitError(ctx, err)
}

// GitError makes an [*Error] of a runner's failure in a checkout, unless ctx has ended.
func GitError(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	return &Error{Message: err.Error(), Cause: err}
}

func chomp(out []byte) string { return strings.TrimSuffix(string(out), "\n") }

func splitNUL(out []byte) []string { return git.Split(string(out), "\x00") }
