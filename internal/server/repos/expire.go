package repos

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/clawrun/clawrun/internal/gc"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// ExpireFindings removes a repository's old findings of changes that its default branch lacks.
// It fetches only if there are old ones. last is a run that says where the repository is.
func (p *Repos) ExpireFindings(ctx context.Context, store *state.Store, last queue.Run, log *slog.Logger) error {
	var (
		checkout *Checkout
		s        *session.Session
		mainline *history.Mainline
		failure  error
	)
	open := sync.OnceValue(func() (err error) {
		if checkout, err = p.Checkout(ctx, queue.Run{Request: queue.Request{Repo: last.Repo, CloneURL: last.CloneURL, Head: "HEAD"}}, log); err != nil {
			return err
		}
		workspace, err := session.Open(ctx, session.Options(checkout.options))
		if err != nil {
			return err
		}
		if s, err = workspace.Begin(ctx, session.Scope{}); err == nil {
			mainline = history.NewMainline(ctx, s, true)
		}
		return err
	})
	err := gc.ExpireFindings(ctx, gc.Options{
		Store: store, Apply: true, KeepRuns: time.Duration(p.Settings.Current().Retention.RunDays) * 24 * time.Hour,
		Merged: func(ctx context.Context, old []state.Finding) (merged map[string]bool, _ error) {
			if failure = open(); failure == nil {
				merged, failure = mainline.Merged(ctx, old)
			}
			return merged, failure
		},
	})
	if mainline != nil {
		mainline.Close()
		s.End()
	}
	if checkout != nil {
		err = errors.Join(err, checkout.Close())
	}
	return errors.Join(err, failure)
}
