// Package connect makes the publisher for a kind of forge.
package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/forge/gitea"
	"github.com/clawrun/clawrun/internal/forge/github"
	"github.com/clawrun/clawrun/internal/forge/gitlab"
	"github.com/clawrun/clawrun/internal/wait"
)

// To returns a publisher for a target, with the token of the settings. It sends nothing.
func To(kind forge.Kind, settings *config.Settings, target forge.Target, account *forge.Account) (*forge.Publisher, error) {
	return publisher(kind, settings, target, account, gitlab.Pipeline{})
}

func publisher(kind forge.Kind, settings *config.Settings, target forge.Target, account *forge.Account, pipeline gitlab.Pipeline) (*forge.Publisher, error) {
	var api forge.API
	var err error
	switch kind {
	case forge.GitHub:
		var client *github.Client
		if client, err = githubClient(settings, account); err == nil {
			api = client.API(target)
		}
	case forge.GitLab:
		api, err = gitlab.New(settings.GitLab, target, pipeline)
	case forge.Gitea:
		api, err = gitea.New(settings.Gitea, target)
	default:
		err = fmt.Errorf("unknown forge %.80q: use one of %v", kind, kind.Values())
	}
	if err != nil {
		return nil, err
	}
	return forge.NewPublisher(api, target, account, wait.For).With(forge.Options{PullRequests: settings.PullRequests}), nil
}

func githubClient(settings *config.Settings, account *forge.Account) (*github.Client, error) {
	return github.New(github.Options{APIURL: settings.GitHub.APIURL, Token: settings.GitHub.Token.Reveal(), Account: account})
}

// forGiteaActions moves Gitea's address out of GitHub's variable, where Gitea Actions gives it.
func forGiteaActions(settings config.Settings) config.Settings {
	if strings.HasSuffix(settings.GitHub.APIURL, "/api/v1") {
		settings.Gitea.URL, settings.GitHub.APIURL = cmp.Or(settings.Gitea.URL, settings.GitHub.APIURL), ""
		settings.GitHub.Token = "" // It is Gitea's too, and must not go to GitHub.
	}
	return settings
}

// Job returns a publisher for the pull request or commit that a CI job's variables name. commit is
// the one that is checked out. An error in the settings is a [*config.Error].
func Job(ctx context.Context, kind forge.Kind, given *config.Settings, commit string) (*forge.Publisher, error) {
	settings := *given
	if kind == forge.Gitea {
		settings = forGiteaActions(settings)
	}
	var job github.Job
	pipeline := gitlab.Pipeline{Commit: commit}
	account := forge.NewAccount()
	_, err := To(kind, &settings, forge.Target{}, account)
	switch {
	case kind == forge.GitHub && settings.GitHub.Token == "":
		return nil, config.Invalid("--publish github needs GITHUB_TOKEN or GH_TOKEN")
	case err != nil:
	case kind == forge.GitLab:
		job.Target, pipeline.ID, err = gitlab.JobTarget(settings.GitLab)
	default:
		job, err = github.JobFrom(settings.GitHub.Repository, settings.GitHub.Ref, settings.GitHub.EventPath)
	}
	if err == nil && job.PullBranch != "" && kind != forge.GitHub {
		err = errors.New("the event names no pull request; set GITHUB_REF to refs/pull/NUMBER/head")
	}
	if err == nil {
		// A job goes on through a forge's outage, but this would not pass.
		address := map[forge.Kind]string{forge.GitHub: settings.GitHub.APIURL, forge.GitLab: settings.GitLab.APIURL, forge.Gitea: settings.Gitea.URL}
		err = forge.CheckCertificate(ctx, address[kind], settings.GitLab.AuthorityFile)
	}
	if err != nil {
		return nil, config.Invalid("--publish %s: %w", kind, err)
	}
	if job.PullBranch != "" {
		client, err := githubClient(&settings, account)
		if err == nil {
			job.PullRequest, err = client.FindPull(ctx, job)
		}
		if err != nil {
			return nil, err
		}
	}
	return publisher(kind, &settings, job.Target, account, pipeline)
}
