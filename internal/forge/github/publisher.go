package github

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	rest "github.com/google/go-github/v93/github"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/lists"
)

// API returns the API of a target.
func (c *Client) API(target forge.Target) forge.API { return targetAPI{c, target, map[int64]string{}} }

// targetAPI implements [forge.API].
type targetAPI struct {
	*Client
	forge.Target
	// threads holds GraphQL's id of each thread that has been read, by its first comment.
	threads map[int64]string
}

func (targetAPI) Info() forge.Info {
	return forge.Info{Name: forgeName, MaxBodyBytes: maxBodyBytes, FilePath: "/blob/", RangeMark: "-L", Suggestions: forge.SuggestByRange}
}

func (t targetAPI) For(number int) forge.API {
	t.PullRequest = number
	return t
}

func (t targetAPI) Login(ctx context.Context) (string, error) {
	user, _, err := t.api.Users.Get(ctx, "")
	if err = t.translate(err); !errors.Is(err, forge.ErrForbidden) && !errors.Is(err, forge.ErrReadOnly) {
		return user.GetLogin(), err
	}
	// An app's token, such as a workflow's, may not ask REST who it is, but may ask GraphQL.
	reply, err := graphQL[struct{ Viewer struct{ Login string } }](ctx, t.Client, "query { viewer { login } }", variables{})
	if err != nil {
		return "", err
	}
	if reply.Viewer.Login == "" {
		return "", errors.New("GitHub does not say whose token this is, so earlier comments cannot be recognised")
	}
	return strings.TrimSuffix(reply.Viewer.Login, "[bot]") + "[bot]", nil
}

func (t targetAPI) Pull(ctx context.Context) (forge.Pull, error) {
	pull, _, err := t.api.PullRequests.Get(ctx, t.Owner, t.Repo, t.PullRequest)
	return toPull(pull), t.translate(err)
}

func (t targetAPI) Pulls(ctx context.Context, which forge.PullFilter, since time.Time) ([]forge.Pull, error) {
	return t.listPulls(ctx, which, &since, func() error { return nil })
}

// PullsAt reads the list of open ones, since GitHub's list for a commit leaves out those of forks. A long list
// is read only back to the commit's first status: a pull request that has not changed since has had no review of it.
func (t targetAPI) PullsAt(ctx context.Context, commit string) ([]forge.Pull, error) {
	const longestWaitForAStatus = 24 * time.Hour
	var since time.Time
	return t.listPulls(ctx, forge.OpenPulls, &since, func() error {
		statuses, err := allPages(t.Client, func(page rest.ListOptions) ([]*rest.RepoStatus, *rest.Response, error) {
			return t.api.Repositories.ListStatuses(ctx, t.Owner, t.Repo, commit, &page)
		})
		since = t.now()
		if len(statuses) > 0 {
			since = statuses[len(statuses)-1].GetCreatedAt().Time // The newest comes first.
		}
		since = since.Add(-longestWaitForAStatus)
		return err
	})
}

// listPulls reads back to *since, which isLong may set before a second page is read.
func (t targetAPI) listPulls(ctx context.Context, which forge.PullFilter, since *time.Time, isLong func() error) ([]forge.Pull, error) {
	return allPages(t.Client, func(options rest.ListOptions) (changed []forge.Pull, _ *rest.Response, _ error) {
		page, response, err := t.api.PullRequests.List(ctx, t.Owner, t.Repo,
			&rest.PullRequestListOptions{State: string(which), Sort: "updated", Direction: "desc", ListOptions: options})
		if err == nil && response.NextPage == 2 {
			err = isLong()
		}
		for _, pull := range page {
			if pull.GetUpdatedAt().Before(*since) {
				response.NextPage = 0 // The rest are older still.
				break
			}
			changed = append(changed, toPull(pull))
		}
		return changed, response, err
	})
}

func toPull(pull *rest.PullRequest) forge.Pull {
	head, base := pull.GetHead(), pull.GetBase()
	return forge.Pull{
		Number: pull.GetNumber(), Draft: pull.GetDraft(), Head: head.GetSHA(), Base: base.GetSHA(), Branch: head.GetRef(), BaseBranch: base.GetRef(),
		Title: pull.GetTitle(), Description: pull.GetBody(), Author: pull.GetUser().GetLogin(), RepoURL: base.GetRepo().GetHTMLURL(),
		Open: pull.GetState() == "open", Fork: head.GetRepo().GetID() != base.GetRepo().GetID(), UpdatedAt: pull.GetUpdatedAt().Time,
		Merged: !pull.GetMergedAt().IsZero(), // A list lacks the key merged.
	}
}

// Role goes by the base role, under which GitHub counts a maintainer as a writer and a triager as a reader.
func (t targetAPI) Role(ctx context.Context, comment forge.Comment) (forge.Role, error) {
	level, _, err := t.api.Repositories.GetPermissionLevel(ctx, t.Owner, t.Repo, url.PathEscape(comment.Author))
	if err = t.translate(err); errors.Is(err, forge.ErrNotFound) {
		return forge.Reader, nil
	}
	if level.GetRoleName() == "maintain" {
		return forge.Maintainer, err
	}
	return map[string]forge.Role{"write": forge.Writer, "admin": forge.Maintainer}[level.GetPermission()], err
}

func (t targetAPI) Parents(ctx context.Context, commit string) ([]string, error) {
	found, _, err := t.api.Git.GetCommit(ctx, t.Owner, t.Repo, commit)
	if err != nil {
		return nil, t.translate(err)
	}
	return lists.Map(found.Parents, (*rest.Commit).GetSHA), nil
}

func (t targetAPI) Statuses(ctx context.Context, commit string) ([]forge.Status, error) {
	latest, err := allPages(t.Client, func(page rest.ListOptions) ([]*rest.RepoStatus, *rest.Response, error) {
		combined, response, err := t.api.Repositories.GetCombinedStatus(ctx, t.Owner, t.Repo, commit, &page)
		return combined.GetStatuses(), response, err
	})
	var statuses []forge.Status
	for _, s := range latest {
		statuses = append(statuses, forge.Status{
			Name: s.GetContext(), State: forge.StatusState(s.GetState()), Description: s.GetDescription(), URL: s.GetTargetURL(),
		})
	}
	return statuses, err
}

func (t targetAPI) SetStatus(ctx context.Context, commit string, status forge.Status) error {
	request := rest.RepoStatus{Context: &status.Name, State: new(string(status.State)), Description: &status.Description}
	if status.URL != "" {
		request.TargetURL = &status.URL
	}
	_, err := write(ctx, t.Client, func() (*rest.RepoStatus, *rest.Response, error) {
		return t.api.Repositories.CreateStatus(ctx, t.Owner, t.Repo, commit, request)
	})
	return err
}
