package pulls

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// Update is an open or merged pull request as it stands. Its request lacks the repository's address.
type Update struct {
	queue.Request
	Draft, Merged bool
}

// Changed returns the open and the merged pull requests that changed since a time, in the repository that repo
// names. A server with no webhook or no token has none.
func (p *Pulls) Changed(ctx context.Context, repo queue.Pull, since time.Time) ([]Update, error) {
	if p.Settings.Current().Server.WebhookSecret == "" {
		return nil, nil
	}
	publisher, err := p.publisher(ctx, queue.Request{Pull: &repo})
	if errors.Is(err, ErrNoToken) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	listed, err := publisher.Pulls(ctx, forge.AllPulls, since)
	var changes []Update
	for _, pull := range listed {
		if !pull.Open && !pull.Merged {
			continue
		}
		changes = append(changes, Update{Draft: pull.Draft, Merged: pull.Merged, Request: queue.Request{
			Head: pull.Head, Base: cmp.Or(pull.Base, pull.BaseBranch),
			Pull: &queue.Pull{
				Forge: repo.Forge, Owner: repo.Owner, Repo: repo.Repo, Number: pull.Number, UpdatedAt: pull.UpdatedAt,
				Title: text.Clip(pull.Title, queue.MaxTitleBytes), Author: pull.Author, Branch: pull.Branch, BaseBranch: pull.BaseBranch,
			},
		}})
	}
	return changes, err
}

// Merged notes in a pull request's record that it has merged.
func (p *Pulls) Merged(ctx context.Context, request queue.Request) error {
	return p.withStore(ctx, request, func(store *state.Store) error {
		return history.SaveRecord(ctx, store, &findings.Record{Name: findings.PullRequestName(request.Pull.Number), Merged: state.Now()})
	})
}
