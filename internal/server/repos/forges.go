package repos

import (
	"context"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/forge/gitea"
	"github.com/clawrun/clawrun/internal/forge/gitlab"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/session"
)

// pathUnder returns a repository's path on the server at webURL, which may have a path of its own.
func pathUnder(address mirror.Address, webURL string) (path string, found bool) {
	sample, err := mirror.ParseAddress(webURL + "/x")
	path, found = strings.CutPrefix(address.String(), strings.TrimSuffix(sample.String(), "x"))
	return path, found && webURL != "" && err == nil
}

// Locate says on which of the forges that the settings name a repository is, and under which name.
func (t *Tokens) Locate(address mirror.Address) (repo queue.Pull, found bool) {
	repo.Owner, repo.Repo, found = t.OnGitHub(address)
	if found {
		return repo, true
	}
	settings := t.settings.Current()
	path, found := pathUnder(address, gitlab.WebURL(settings.GitLab))
	repo.Forge = forge.GitLab
	if !found {
		path, found = pathUnder(address, gitea.WebURL(settings.Gitea))
		repo.Forge = forge.Gitea
	}
	if found {
		repo.Owner, repo.Repo, found = forge.SplitRepository(path, repo.Forge == forge.GitLab)
	}
	return repo, found
}

// OnGitLab reports whether a repository is on the server of GITLAB_API_URL.
func (t *Tokens) OnGitLab(address mirror.Address) bool {
	repo, found := t.Locate(address)
	return found && repo.Forge == forge.GitLab
}

// forOtherForge returns the token of the GitLab or Gitea server that a repository is on, or "".
func (t *Tokens) forOtherForge(address mirror.Address) config.Secret {
	switch repo, found := t.Locate(address); {
	case found && repo.Forge == forge.GitLab:
		return t.settings.Current().GitLab.Token
	case found && repo.Forge == forge.Gitea:
		return t.settings.Current().Gitea.Token
	default:
		return ""
	}
}

// Session opens the checkout for the steps that package workflow does not offer.
func (c *Checkout) Session(ctx context.Context) (*session.Workspace, error) {
	return session.Open(ctx, session.Options(c.options))
}
