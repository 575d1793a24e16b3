package repos

import (
	"context"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge/gitea"
	"github.com/clawrun/clawrun/internal/forge/gitlab"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/session"
)

// isUnder reports whether a repository is on the server at webURL, which may have a path.
func isUnder(address mirror.Address, webURL string) bool {
	sample, err := mirror.ParseAddress(webURL + "/x")
	return webURL != "" && err == nil && strings.HasPrefix(address.String(), strings.TrimSuffix(sample.String(), "x"))
}

// OnGitLab reports whether a repository is on the server of GITLAB_API_URL.
func (t *Tokens) OnGitLab(address mirror.Address) bool {
	return isUnder(address, gitlab.WebURL(t.settings.Current().GitLab))
}

// forOtherForge returns the token of the GitLab or Gitea server that a repository is on, or "".
func (t *Tokens) forOtherForge(address mirror.Address) config.Secret {
	switch settings := t.settings.Current(); {
	case t.OnGitLab(address):
		return settings.GitLab.Token
	case isUnder(address, gitea.WebURL(settings.Gitea)):
		return settings.Gitea.Token
	default:
		return ""
	}
}

// Session opens the checkout for the steps that package workflow does not offer.
func (c *Checkout) Session(ctx context.Context) (*session.Workspace, error) {
	return session.Open(ctx, session.Options(c.options))
}
