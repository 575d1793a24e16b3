// Package gitlab is the forge API of GitLab, hosted or not. A merge request is a pull request here.
package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	rest "gitlab.com/gitlab-org/api/client-go/v3"
	"golang.org/x/time/rate"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/lists"
)

const (
	apiPath  = "/api/v4"
	pageSize = 100
	// maxBodyBytes is well under GitLab's million characters, at which a page would be of no use.
	maxBodyBytes = 200_000
)

var service = forge.Service{
	Name: "GitLab", TokenVariable: "GITLAB_TOKEN", URLVariable: "GITLAB_API_URL", Needs: "the scope api and the role Developer",
}

// WebURL returns the address under which the server has its projects.
func WebURL(settings config.GitLab) string {
	return strings.TrimSuffix(strings.TrimRight(cmp.Or(settings.APIURL, "https://gitlab.com"), "/"), apiPath)
}

// Pipeline is the pipeline that a job runs in, and Commit what it runs on.
type Pipeline struct {
	ID     int64
	Commit string
}

// JobTarget reads the target from the variables of a CI job.
func JobTarget(settings config.GitLab) (target forge.Target, pipeline int64, _ error) {
	var ok bool
	target.Owner, target.Repo, ok = forge.SplitRepository(settings.Project, true)
	if !ok {
		return target, 0, fmt.Errorf("CI_PROJECT_PATH is %.80q: set it to the project's path, such as group/name", settings.Project)
	}
	target.HeadSHA, target.BaseBranch = settings.SourceSHA, settings.TargetBranch
	var err error
	if target.PullRequest, err = strconv.Atoi(cmp.Or(settings.MergeRequest, "0")); err != nil || target.PullRequest < 0 {
		return target, 0, fmt.Errorf("CI_MERGE_REQUEST_IID is %.80q: set it to the merge request's number", settings.MergeRequest)
	}
	if pipeline, err = strconv.ParseInt(cmp.Or(settings.Pipeline, "0"), 10, 64); err != nil {
		return target, 0, fmt.Errorf("CI_PIPELINE_ID is %.80q, but takes a number", settings.Pipeline)
	}
	return target, pipeline, nil
}

// api implements [forge.API].
type api struct {
	client   *rest.Client
	token    string
	project  string
	number   int64
	pipeline Pipeline
	// request is the merge request as it was last read.
	request *rest.MergeRequest
}

// New returns the API of a target. It sends nothing. Statuses go to the pipeline, unless that is the zero value.
func New(settings config.GitLab, target forge.Target, pipeline Pipeline) (forge.API, error) {
	if settings.Token == "" {
		return nil, errors.New("set GITLAB_TOKEN to a token with the scope api; a job's own token may not write comments")
	}
	client, err := rest.NewClient(settings.Token.Reveal(), rest.WithBaseURL(WebURL(settings)+apiPath), rest.WithHTTPClient(forge.NewHTTPClient(settings.AuthorityFile)),
		rest.WithoutRetries(), rest.WithCustomLimiter(rate.NewLimiter(rate.Inf, 0)), rest.WithUserAgent("clawrun"))
	if err != nil {
		return nil, fmt.Errorf("set up the GitLab client: %w", err)
	}
	return &api{
		client: client, token: settings.Token.Reveal(), project: target.Owner + "/" + target.Repo, number: int64(target.PullRequest), pipeline: pipeline,
	}, nil
}

// translate turns the client's errors into forge's. That of a broken connection is returned as it is.
func (a *api) translate(err error) error {
	refused, ok := errors.AsType[*rest.ErrorResponse](err)
	if !ok {
		return err
	}
	var header http.Header
	if refused.Response != nil {
		header = refused.Response.Header
	}
	return service.Refusal(refused.StatusCode, header, strings.ReplaceAll(refused.Message, a.token, "[token]"))
}

func allPages[T any](a *api, fetch func(rest.ListOptions) ([]T, *rest.Response, error)) ([]T, error) {
	return forge.AllPages(func(page int) ([]T, int, error) {
		entries, response, err := fetch(rest.ListOptions{Page: int64(page), PerPage: pageSize})
		if err != nil {
			return nil, 0, a.translate(err)
		}
		return entries, int(response.NextPage), nil
	})
}

func (*api) Info() forge.Info {
	return forge.Info{
		Name: service.Name, MaxBodyBytes: maxBodyBytes, FilePath: "/-/blob/", RangeMark: "-", Suggestions: forge.SuggestByOffsets, NoErrorState: true,
	}
}

func (a *api) For(number int) forge.API {
	return &api{client: a.client, token: a.token, project: a.project, number: int64(number)}
}

func (a *api) Login(ctx context.Context) (string, error) {
	user, _, err := a.client.Users.CurrentUser(rest.WithContext(ctx))
	if err != nil {
		return "", a.translate(err)
	}
	return user.Username, nil
}

func (a *api) Pull(ctx context.Context) (forge.Pull, error) {
	request, _, err := a.client.MergeRequests.GetMergeRequest(a.project, a.number, nil, rest.WithContext(ctx))
	if err != nil {
		return forge.Pull{}, a.translate(err)
	}
	pull := toPull(&request.BasicMergeRequest)
	a.request, pull.Base = request, request.DiffRefs.StartSha
	return pull, nil
}

func (a *api) Pulls(ctx context.Context, which forge.PullFilter, since time.Time) ([]forge.Pull, error) {
	state := map[forge.PullFilter]string{forge.OpenPulls: "opened", forge.AllPulls: "all"}[which]
	requests, err := allPages(a, func(page rest.ListOptions) ([]*rest.BasicMergeRequest, *rest.Response, error) {
		return a.client.MergeRequests.ListProjectMergeRequests(a.project,
			&rest.ListProjectMergeRequestsOptions{ListOptions: page, State: &state, UpdatedAfter: new(since.UTC())}, rest.WithContext(ctx))
	})
	return lists.Map(requests, toPull), err
}

func toPull(request *rest.BasicMergeRequest) forge.Pull {
	pull := forge.Pull{
		Number: int(request.IID), Draft: request.Draft, Head: request.SHA, Branch: request.SourceBranch, BaseBranch: request.TargetBranch,
		Title: request.Title, Description: request.Description,
		Open: request.State == "opened", Merged: request.State == "merged", Fork: request.SourceProjectID != request.TargetProjectID,
	}
	if address, _, found := strings.Cut(request.WebURL, "/-/merge_requests/"); found {
		pull.RepoURL = address
	}
	if request.Author != nil {
		pull.Author = request.Author.Username
	}
	if request.UpdatedAt != nil {
		pull.UpdatedAt = *request.UpdatedAt
	}
	return pull
}

// mergeRequest reads the merge request unless it was read before.
func (a *api) mergeRequest(ctx context.Context) (_ *rest.MergeRequest, err error) {
	if a.request == nil {
		_, err = a.Pull(ctx)
	}
	return a.request, err
}

func (a *api) Parents(ctx context.Context, commit string) ([]string, error) {
	found, _, err := a.client.Commits.GetCommit(a.project, commit, nil, rest.WithContext(ctx))
	if err != nil {
		return nil, a.translate(err)
	}
	return found.ParentIDs, nil
}

// Role counts membership through a group too.
func (a *api) Role(ctx context.Context, comment forge.Comment) (forge.Role, error) {
	member, _, err := a.client.ProjectMembers.GetInheritedProjectMember(a.project, comment.AuthorID, rest.WithContext(ctx))
	switch err = a.translate(err); {
	case errors.Is(err, forge.ErrNotFound):
		return forge.Reader, nil
	case err != nil, member.State != "active", member.AccessLevel < rest.DeveloperPermissions:
		return forge.Reader, err
	case member.AccessLevel < rest.MaintainerPermissions:
		return forge.Writer, nil
	default:
		return forge.Maintainer, nil
	}
}
