package catchup

import (
	"context"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge/github"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/repos"
	"github.com/clawrun/clawrun/internal/text"
)

// GitHub is the [Forge] at GITHUB_API_URL.
type GitHub struct {
	Settings *config.Live
	Tokens   *repos.Tokens
}

// Locate implements [Forge].
func (g GitHub) Locate(address mirror.Address) (queue.Pull, bool) {
	owner, repo, found := g.Tokens.OnGitHub(address)
	return queue.Pull{Owner: owner, Repo: repo}, found
}

// Changed implements [Forge]. A server with no webhook or no token has nothing to catch up on.
func (g GitHub) Changed(ctx context.Context, repo queue.Pull, since time.Time) ([]Change, error) {
	settings := g.Settings.Current()
	if settings.Server.WebhookSecret == "" {
		return nil, nil
	}
	token, err := g.Tokens.For(ctx, repo.Owner, repo.Repo)
	if err != nil || token == "" {
		return nil, err
	}
	client, err := github.New(github.Options{APIURL: settings.GitHub.APIURL, Token: token.Reveal()})
	if err != nil {
		return nil, err
	}
	pulls, err := client.OpenPullsSince(ctx, repo.Owner, repo.Repo, since)
	var changes []Change
	for _, pull := range pulls {
		if !pull.Draft {
			changes = append(changes, Change{Head: pull.HeadSHA, Base: pull.BaseSHA, Pull: queue.Pull{
				Owner: repo.Owner, Repo: repo.Repo, Number: pull.Number, UpdatedAt: pull.UpdatedAt,
				Title: text.Clip(pull.Title, queue.MaxTitleBytes), Author: pull.Author, Branch: pull.Branch, BaseBranch: pull.BaseBranch,
			}})
		}
	}
	return changes, err
}
