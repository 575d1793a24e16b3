// Package pulls is the server's dealings with pull requests: it publishes results, keeps
// statuses true, and carries out people's commands.
//
// What must reach a forge is first stored as a task, which any replica takes up, apart from the
// runs so that it never waits behind a review. Leases keep two from working on one pull request.
package pulls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/forge/connect"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/repos"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/internal/wait"
	"github.com/clawrun/clawrun/state"
)

// ErrNoToken means that the server has no token for a pull request's forge.
var ErrNoToken = errors.New("there is no token")

// Pulls works on pull requests. Fill in every exported field.
type Pulls struct {
	Settings *config.Live
	Queue    queue.Queue
	// Store is the one that all replicas share.
	Store *state.Store
	Repos *repos.Repos
	Log   *slog.Logger
	// Started is when this process began. An older run may have been announced by another.
	Started time.Time
	// Submit queues the review that a command asks for. A repeat of the key makes no second run.
	Submit func(ctx context.Context, request queue.Request, key string) error
	// Admit waits for a place among the calls in flight.
	Admit func(ctx context.Context, repo string) (release func(), err error)
	// Account returns what pays for one question.
	Account func(repo string) ask.Account

	// accounts holds a *forge.Account for each token, and for each owner that has installed the App.
	accounts sync.Map
	// begun holds a begunRun for each pull request that has a run under way.
	begun sync.Map
	wake  chan struct{}
	once  sync.Once
}

// publisher returns a publisher for a request's pull request. It sends nothing but a request for an App's token.
func (p *Pulls) publisher(ctx context.Context, request queue.Request) (*forge.Publisher, error) {
	pull, settings := request.Pull, *p.Settings.Current()
	kind := cmp.Or(pull.Forge, forge.GitHub)
	var err error
	switch {
	case kind == forge.GitLab && settings.GitLab.Token == "":
		return nil, fmt.Errorf("%w: set GITLAB_TOKEN", ErrNoToken)
	case kind == forge.Gitea && (settings.Gitea.Token == "" || settings.Gitea.URL == ""):
		return nil, fmt.Errorf("%w: set GITEA_URL and GITEA_TOKEN", ErrNoToken)
	case kind == forge.GitHub:
		if settings.GitHub.Token, err = p.Repos.Tokens.For(ctx, pull.Owner, pull.Repo); err != nil {
			return nil, err
		}
		if settings.GitHub.Token == "" {
			return nil, fmt.Errorf("%w: set GITHUB_TOKEN, or install the GitHub App on this repository", ErrNoToken)
		}
	}
	token := map[forge.Kind]config.Secret{forge.GitHub: settings.GitHub.Token, forge.GitLab: settings.GitLab.Token, forge.Gitea: settings.Gitea.Token}[kind]
	holder := token.Reveal()
	if kind == forge.GitHub && token != p.Settings.Current().GitHub.Token {
		holder = pull.Owner // An installation's tokens share its limits.
	}
	account, _ := p.accounts.LoadOrStore(text.DigestOf(string(kind), holder), forge.NewAccount())
	publisher, err := connect.To(kind, &settings, forge.Target{
		Owner: pull.Owner, Repo: pull.Repo, PullRequest: pull.Number, HeadSHA: request.Head, BaseBranch: pull.BaseBranch, MergeQueue: pull.MergeCommit != "",
	}, account.(*forge.Account))
	if err != nil {
		return nil, err
	}
	return publisher.With(forge.Options{PullRequests: settings.PullRequests, FailOn: p.Repos.Policies.For(request.Repo).FailOn}), nil
}

// role names one of the leases on a pull request.
type role string

// A question has a lease apart from the other commands, which must not wait for a model. Whoever
// writes a status or a summary holds writing, and reads what to write only once it has that.
const (
	writing    role = "writing"
	commanding role = "commanding"
	asking     role = "asking"
)

// holding runs step under a lease on a request's pull request, for which it waits.
func (p *Pulls) holding(ctx context.Context, as role, request queue.Request, step func(context.Context, *forge.Publisher) error) error {
	const pause = 50 * time.Millisecond
	publisher, err := p.publisher(ctx, request)
	if err != nil {
		return err
	}
	for {
		lease, err := p.Store.Hold(ctx, fmt.Sprintf("pull-%s-%.24s", as, text.DigestOf(request.Group())), "serve")
		if err == nil {
			defer lease.Release(ctx) //nolint:errcheck // A lease that stays is found stale.
			return step(lease.Context(), publisher)
		}
		if _, held := errors.AsType[*state.LockedError](err); !held {
			return fmt.Errorf("lock the pull request: %w", err)
		}
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
	}
}

func (p *Pulls) redact(message string) string {
	return checks.Redact(p.Settings.Current().Redact(message))
}
