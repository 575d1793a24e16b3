// Package repos gives the server what it needs of one repository: its store, a
// checkout to review, and a token.
package repos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/policy"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/workflow"
)

// Repos opens repositories. Fill in every field.
type Repos struct {
	Settings *config.Live
	Stores   *Stores
	Mirrors  *mirror.Mirrors
	Tokens   *Tokens
	Policies *policy.Policies
	// Workspace is the start of every workspace's options.
	Workspace workflow.Options
}

// Checkout is a run's commit, with the repository's store. Its files are written out only for what needs them.
type Checkout struct {
	*mirror.Tree
	Policy policy.Policy

	options      workflow.Options
	releaseStore func()
}

// Checkout checks out the commit that a run is pinned to or, before it is pinned, what it asked for.
// The end of ctx also stops a later writing of the files.
func (p *Repos) Checkout(ctx context.Context, run queue.Run, log *slog.Logger) (*Checkout, error) {
	address, err := mirror.ParseAddress(run.CloneURL)
	if err != nil {
		return nil, config.Invalid("repo: %w", err)
	}
	if p.Tokens.OnGitLab(address) {
		address = address.WithDotGit() // GitLab answers an address without it by a redirect, which is not followed.
	}
	head, base, baseBranch := run.Head, run.Base, ""
	if run.Commit != "" {
		head, base = run.Commit, run.BaseCommit
	} else if run.Pull != nil && run.Pull.MergeCommit == "" {
		baseBranch = run.Pull.BaseBranch
	}
	token := func(ctx context.Context) (config.Secret, error) { return p.Tokens.ForClone(ctx, address) }
	tree, err := p.Mirrors.Checkout(ctx, mirror.Remote{Address: address, Token: token}, head, base, baseBranch)
	if err != nil {
		return nil, err
	}
	store, release, err := p.Stores.Open(ctx, run.Repo)
	if err != nil {
		return nil, errors.Join(err, tree.Close())
	}
	chosen := p.Policies.For(run.Repo)
	options := p.Options(chosen)
	options.Root, options.Store = tree.Dir, store
	options.CheckOut = func(context.Context) error {
		if err := tree.Fill(ctx); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		return nil
	}
	options.Warn = func(message string) { log.Warn(message) }
	return &Checkout{Tree: tree, Policy: chosen, options: options, releaseStore: release}, nil
}

// Options returns the options of a workspace that has the policy's reviewer.
func (p *Repos) Options(chosen policy.Policy) workflow.Options {
	options := p.Workspace
	options.Environ = p.Settings.Environ()
	usual, _ := provider.Choose(p.Settings.Current().Provider, options.Environ)
	if chosen.Provider != "" && chosen.Provider != usual {
		// The server's model and fallbacks are those of another provider.
		options.Provider, options.Model = string(chosen.Provider), ""
		options.Environ = append(slices.Clip(options.Environ), "CLAWPATCH_MODEL=", "CLAWPATCH_FALLBACK=")
	}
	if chosen.Fallback != nil {
		options.Environ = append(slices.Clip(options.Environ), "CLAWPATCH_FALLBACK="+strings.Join(chosen.Fallback, ","))
	}
	if chosen.Language != "" {
		options.Environ = append(slices.Clip(options.Environ), "CLAWPATCH_LANGUAGE="+chosen.Language)
	}
	options.Model = cmp.Or(chosen.Model, options.Model)
	return options
}

// WriteFiles makes this an ordinary checkout for the workspaces that are opened afterwards.
func (c *Checkout) WriteFiles(ctx context.Context) error {
	if c.options.CheckOut == nil {
		return nil
	}
	err := c.options.CheckOut(ctx)
	if err == nil {
		c.options.CheckOut = nil
	}
	return err
}

// HealAfter discards the mirror if err is git's and damage explains it, so that the next checkout fetches it anew.
func (p *Repos) HealAfter(ctx context.Context, name string, err error) (discarded bool) {
	_, ofGit := errors.AsType[*repo.Error](err)
	return ofGit && p.Mirrors.Heal(ctx, name)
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
