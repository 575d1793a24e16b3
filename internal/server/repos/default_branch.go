package repos

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/derived"
	"github.com/clawrun/clawrun/internal/gc"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/stats"
	"github.com/clawrun/clawrun/state"
)

// OnDefaultBranch fetches a repository's default branch, and calls step with that as the head. last is a run that says where the repository is.
func (p *Repos) OnDefaultBranch(ctx context.Context, last queue.Run, log *slog.Logger, step func(*session.Session) error) (err error) {
	request := queue.Request{Repo: last.Repo, CloneURL: last.CloneURL, Head: p.defaultBranch(ctx, last.Repo)}
	checkout, err := p.Checkout(ctx, queue.Run{Request: request}, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, checkout.Close()) }()
	workspace, err := checkout.Session(ctx)
	if err != nil {
		return err
	}
	s, err := workspace.Begin(ctx, session.Scope{})
	if err != nil {
		return err
	}
	defer s.End()
	return step(s)
}

// defaultBranch is HEAD, except in someone's working copy, where that is whatever they work on.
func (p *Repos) defaultBranch(ctx context.Context, name string) string {
	if filepath.IsAbs(name) {
		if local, err := repo.Open(ctx, name, p.Settings.Environ()); err == nil && local.IsGit() {
			ref, _ := local.DefaultBranch(ctx) // Without one, HEAD serves.
			return cmp.Or(local.BranchNamed(ctx, ref), "HEAD")
		}
	}
	return "HEAD"
}

// ExpireFindings removes a repository's old findings of changes that its default branch lacks. It fetches only if there are old ones.
func (p *Repos) ExpireFindings(ctx context.Context, store *state.Store, last queue.Run, log *slog.Logger) error {
	var failure error
	err := gc.ExpireFindings(ctx, gc.Options{
		Store: store, Apply: true, KeepRuns: time.Duration(p.Settings.Current().Retention.RunDays) * 24 * time.Hour,
		Merged: func(ctx context.Context, old []state.Finding) (merged map[string]bool, _ error) {
			failure = p.OnDefaultBranch(ctx, last, log, func(s *session.Session) (err error) {
				mainline := history.NewMainline(ctx, s, true)
				defer mainline.Close()
				merged, err = mainline.Merged(ctx, old)
				return err
			})
			return merged, failure
		},
	})
	return errors.Join(err, failure)
}

// NoteMerges finds out which of a repository's reviewed branches have merged. A forge tells that of its pull requests.
func (p *Repos) NoteMerges(ctx context.Context, last queue.Run, log *slog.Logger) error {
	summaries, err := p.Summaries(ctx, last.Repo, stats.Extract)
	summaries = slices.DeleteFunc(summaries, func(s history.Summary) bool { return !s.MayMerge() || strings.HasPrefix(s.Name, "#") })
	if len(summaries) == 0 {
		return err
	}
	return p.OnDefaultBranch(ctx, last, log, func(s *session.Session) error {
		return history.NoteMerges(ctx, s, s.Head.Commit, summaries, history.FullEffort)
	})
}

// Summaries returns an extract of each of a repository's records.
func (p *Repos) Summaries(ctx context.Context, name string, extract history.Extract) ([]history.Summary, error) {
	store, release, err := p.Stores.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer release()
	return extract.All(ctx, store, derived.NewCache(store, false))
}
