// Package gitea is the forge API of Gitea, and of Forgejo, which keeps these parts of it.
package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	rest "code.gitea.io/sdk/gitea"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/lists"
)

const (
	// pageSize is the largest that a server allows by default.
	pageSize = 50
	// maxBodyBytes fits the TEXT column of an older MySQL database.
	maxBodyBytes = 65535
)

var service = forge.Service{
	Name: "Gitea", TokenVariable: "GITEA_TOKEN", URLVariable: "GITEA_URL",
	Needs: "the scopes write:repository, write:issue and read:user and, for commands, an account that administers the repository",
}

// WebURL returns the address under which the server has its repositories, or "" if none is set.
func WebURL(settings config.Gitea) string {
	return strings.TrimSuffix(strings.TrimRight(settings.URL, "/"), "/api/v1")
}

// api implements [forge.API].
type api struct {
	client      *rest.Client
	token       string
	owner, repo string
	number      int64
}

// New returns the API of a target. It sends nothing.
func New(settings config.Gitea, target forge.Target) (forge.API, error) {
	if settings.Token == "" || settings.URL == "" {
		return nil, errors.New("set GITEA_URL to the server's address, and GITEA_TOKEN to an access token")
	}
	// With no version given, the client does not ask the server for one.
	client, err := rest.NewClient(WebURL(settings), rest.SetToken(settings.Token.Reveal()), rest.SetHTTPClient(forge.NewHTTPClient("")),
		rest.SetGiteaVersion(""), rest.SetUserAgent("clawrun"))
	if err != nil {
		return nil, fmt.Errorf("set up the Gitea client: %w", err)
	}
	return &api{client: client, token: settings.Token.Reveal(), owner: target.Owner, repo: target.Repo, number: int64(target.PullRequest)}, nil
}

// with returns the client, whose next requests end with ctx.
func (a *api) with(ctx context.Context) *rest.Client {
	a.client.SetContext(ctx)
	return a.client
}

// translate turns a refusal into an error of package forge. Any other error is returned as it is.
func (a *api) translate(response *rest.Response, err error) error {
	if response == nil || response.Response == nil || response.StatusCode < http.StatusMultipleChoices {
		return err
	}
	var said string
	if err != nil {
		said = strings.ReplaceAll(err.Error(), a.token, "[token]")
	}
	return service.Refusal(response.StatusCode, response.Header, said)
}

// allPages reads on to an empty page, since not every list has a Link header and a server may make pages smaller.
func allPages[T any](a *api, fetch func(rest.ListOptions) ([]T, *rest.Response, error)) ([]T, error) {
	return forge.AllPages(func(page int) ([]T, int, error) {
		entries, response, err := fetch(rest.ListOptions{Page: page, PageSize: pageSize})
		if len(entries) == 0 {
			return nil, 0, a.translate(response, err)
		}
		return entries, page + 1, a.translate(response, err)
	})
}

func (*api) Info() forge.Info {
	return forge.Info{Name: service.Name, MaxBodyBytes: maxBodyBytes, FilePath: "/src/commit/", RangeMark: "-L", LeavesComments: true}
}

func (a *api) For(number int) forge.API {
	other := *a
	other.number = int64(number)
	return &other
}

func (a *api) Login(ctx context.Context) (string, error) {
	user, response, err := a.with(ctx).GetMyUserInfo()
	return nameOf(user), a.translate(response, err)
}

func nameOf(user *rest.User) string {
	if user == nil {
		return ""
	}
	return user.UserName
}

func (a *api) Pull(ctx context.Context) (forge.Pull, error) {
	found, response, err := a.with(ctx).GetPullRequest(a.owner, a.repo, a.number)
	if err != nil {
		return forge.Pull{}, a.translate(response, err)
	}
	return toPull(found)
}

func (a *api) Pulls(ctx context.Context, which forge.PullFilter, since time.Time) ([]forge.Pull, error) {
	return forge.AllPages(func(page int) (changed []forge.Pull, next int, _ error) {
		listed, response, err := a.with(ctx).ListRepoPullRequests(a.owner, a.repo,
			rest.ListPullRequestsOptions{ListOptions: rest.ListOptions{Page: page, PageSize: pageSize}, State: rest.StateType(which), Sort: "recentupdate"})
		for _, found := range listed {
			pull, err := toPull(found)
			if err != nil {
				continue // It cannot be reviewed, and must not hide the others.
			}
			if pull.UpdatedAt.Before(since) {
				return changed, 0, nil // The rest are older still.
			}
			changed, next = append(changed, pull), page+1
		}
		return changed, next, a.translate(response, err)
	})
}

func (a *api) PullsAt(ctx context.Context, _ string) ([]forge.Pull, error) {
	pulls, err := a.Pulls(ctx, forge.OpenPulls, time.Time{})
	if errors.Is(err, forge.ErrNotFound) && a.number == 0 {
		return nil, nil // The repository has pull requests turned off.
	}
	return pulls, err
}

func toPull(found *rest.PullRequest) (forge.Pull, error) {
	if found == nil || found.Head == nil || found.Base == nil || found.Base.Repository == nil {
		return forge.Pull{}, errors.New("the pull request that Gitea gave has no head or no base")
	}
	pull := forge.Pull{
		Number: int(found.Index), Draft: found.Draft, Head: found.Head.Sha, Base: found.Base.Sha, Branch: found.Head.Ref, BaseBranch: found.Base.Ref,
		Title: found.Title, Description: found.Body, Author: nameOf(found.Poster), RepoURL: found.Base.Repository.HTMLURL, Merged: found.HasMerged,
		// A pull request that was pushed to refs/for has no branch, and anyone who may read can make one.
		Open: found.State == rest.StateOpen, Fork: found.Head.RepoID != found.Base.RepoID || strings.HasPrefix(found.Head.Ref, "refs/pull/"),
	}
	if found.Updated != nil {
		pull.UpdatedAt = *found.Updated
	}
	return pull, nil
}

func (a *api) Parents(ctx context.Context, commit string) ([]string, error) {
	found, response, err := a.with(ctx).GetSingleCommit(a.owner, a.repo, commit)
	if err != nil {
		return nil, a.translate(response, err)
	}
	return lists.Map(found.Parents, func(parent *rest.CommitMeta) string { return parent.SHA }), nil
}

// Role is refused unless the token's account administers the repository.
func (a *api) Role(ctx context.Context, comment forge.Comment) (forge.Role, error) {
	found, response, err := a.with(ctx).CollaboratorPermission(a.owner, a.repo, comment.Author)
	switch err = a.translate(response, err); {
	case errors.Is(err, forge.ErrNotFound):
		return forge.Reader, nil
	case err != nil || found == nil:
		return forge.Reader, err
	default:
		roles := map[rest.AccessMode]forge.Role{rest.AccessModeWrite: forge.Writer, rest.AccessModeAdmin: forge.Maintainer, rest.AccessModeOwner: forge.Maintainer}
		return roles[found.Permission], nil
	}
}

func (a *api) Statuses(ctx context.Context, commit string) ([]forge.Status, error) {
	all, err := allPages(a, func(page rest.ListOptions) ([]*rest.Status, *rest.Response, error) {
		return a.with(ctx).ListStatuses(a.owner, a.repo, commit, rest.ListStatusesOption{ListOptions: page})
	})
	newest := map[string]*rest.Status{}
	for _, s := range all {
		if other := newest[s.Context]; other == nil || s.ID > other.ID {
			newest[s.Context] = s
		}
	}
	var latest []forge.Status
	for _, s := range newest {
		latest = append(latest, forge.Status{Name: s.Context, State: forge.StatusState(s.State), Description: s.Description, URL: s.TargetURL})
	}
	return latest, err
}

func (a *api) SetStatus(ctx context.Context, commit string, status forge.Status) error {
	_, response, err := a.with(ctx).CreateStatus(a.owner, a.repo, commit, rest.CreateStatusOption{
		Context: status.Name, State: rest.StatusState(status.State), Description: status.Description, TargetURL: status.URL,
	})
	return a.translate(response, err)
}
