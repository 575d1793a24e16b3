package pulls

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/text"
)

// Change is an open pull request as it stands. Its request lacks the repository's address.
type Change struct {
	queue.Request
	Draft bool
}

// Changed returns the open pull requests that changed since a time, in the repository that repo
// names. A server with no webhook or no token has none.
func (p *Pulls) Changed(ctx context.Context, repo queue.Pull, since time.Time) ([]Change, error) {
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
	open, err := publisher.OpenPulls(ctx, since)
	var changes []Change
	for _, pull := range open {
		changes = append(changes, Change{Draft: pull.Draft, Request: queue.Request{
			Head: pull.Head, Base: cmp.Or(pull.Base, pull.BaseBranch),
			Pull: &queue.Pull{
				Forge: repo.Forge, Owner: repo.Owner, Repo: repo.Repo, Number: pull.Number, UpdatedAt: pull.UpdatedAt,
				Title: text.Clip(pull.Title, queue.MaxTitleBytes), Author: pull.Author, Branch: pull.Branch, BaseBranch: pull.BaseBranch,
			},
		}})
	}
	return changes, err
}
