package connect

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/forge/gitea"
	"github.com/clawrun/clawrun/internal/forge/gitlab"
	"github.com/clawrun/clawrun/internal/git"
)

// Repository returns a publisher for a pull request in the repository that has this address, as git or a browser writes it.
// That must be on a server which the settings name, so that no token goes to another.
func Repository(settings *config.Settings, address string, number int) (*forge.Publisher, error) {
	if git.ParseRemote(address).IsLocal() {
		return nil, config.Invalid("%.200q is no address on a forge; give one as in https://github.com/owner/name, or set git's remote origin to one", address)
	}
	remote, err := git.ParseRemote(address).URL()
	if err != nil {
		return nil, config.Invalid("%w", err)
	}
	settings = new(forGiteaActions(*settings))
	hub := strings.Replace(strings.TrimSuffix(strings.TrimRight(cmp.Or(settings.GitHub.APIURL, "https://github.com"), "/"), "/api/v3"), "://api.", "://", 1)
	homes := map[forge.Kind]string{forge.GitHub: hub, forge.GitLab: gitlab.WebURL(settings.GitLab), forge.Gitea: gitea.WebURL(settings.Gitea)}
	for _, kind := range forge.GitHub.Values() {
		home, err := url.Parse(homes[kind])
		if err != nil || home.Host == "" || !strings.EqualFold(home.Host, remote.Host) && (remote.Scheme != "ssh" || home.Hostname() != remote.Hostname()) {
			continue
		}
		path := strings.TrimSuffix(strings.Trim(strings.TrimPrefix(remote.Path, home.Path+"/"), "/"), ".git")
		if owner, repo, ok := forge.SplitRepository(path, kind == forge.GitLab); ok {
			return To(kind, settings, forge.Target{Owner: owner, Repo: repo, PullRequest: number}, forge.NewAccount())
		}
	}
	return nil, config.Invalid("%.200q is no repository on a known forge; give its address there, and for a server of your own set GITHUB_API_URL, GITLAB_API_URL or GITEA_URL",
		git.WithoutCredentials(address))
}
