// Package repos gives the server what it needs of one repository: its store, a
// checkout to review, and a token.
package repos

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/workflow"
)

// Repos opens repositories. Fill in every field.
type Repos struct {
	Settings *config.Live
	Stores   *Stores
	Mirrors  *mirror.Mirrors
	Tokens   *Tokens
	// Workspace is the start of every workspace's options.
	Workspace workflow.Options
}

// Checkout is a run's commit on disk, with the repository's store.
type Checkout struct {
	*mirror.Tree

	options      workflow.Options
	releaseStore func()
}

// Checkout checks out the commit that a run is pinned to or, before it is pinned, what it asked for.
func (p *Repos) Checkout(ctx context.Context, run queue.Run, log *slog.Logger) (*Checkout, error) {
	address, err := mirror.ParseAddress(run.CloneURL)
	if err != nil {
		return nil, config.Invalid("repo: %w", err)
	}
	head, base := run.Head, run.Base
	if run.Commit != "" {
		head, base = run.Commit, run.BaseCommit
	}
	token := func(ctx context.Context) (config.Secret, error) { return p.Tokens.ForClone(ctx, address) }
	tree, err := p.Mirrors.Checkout(ctx, mirror.Remote{Address: address, Token: token}, head, base)
	if err != nil {
		return nil, err
	}
	store, release, err := p.Stores.Open(ctx, run.Repo)
	if err != nil {
		return nil, errors.Join(err, tree.Close())
	}
	options := p.Workspace
	options.Root, options.Store, options.Environ = tree.Dir, store, p.Settings.Environ()
	options.Warn = func(message string) { log.Warn(message) }
	return &Checkout{Tree: tree, options: options, releaseStore: release}, nil
}

// Workspace opens the checkout, with NAME=value settings that beat the server's.
func (c *Checkout) Workspace(ctx context.Context, settings ...string) (*workflow.Workspace, error) {
	options := c.options
	options.Environ = append(append([]string{}, options.Environ...), settings...)
	return workflow.Open(ctx, options)
}

// Close removes the checkout.
func (c *Checkout) Close() error {
	c.releaseStore()
	if err := c.Tree.Close(); err != nil {
		return fmt.Errorf("remove the work tree: %w", err)
	}
	return nil
}
