package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	rest "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/clawrun/clawrun/internal/forge"
)

// PullsAt finds none where the status goes to a pipeline that is the merge request's alone.
func (a *api) PullsAt(ctx context.Context, _ string) ([]forge.Pull, error) {
	if a.number != 0 {
		request, err := a.mergeRequest(ctx)
		if err != nil || a.pipeline.ID != 0 || request.HeadPipeline != nil && request.HeadPipeline.Source == "merge_request_event" {
			return nil, err
		}
	}
	return a.Pulls(ctx, forge.OpenPulls, time.Unix(0, 0))
}

// statusPlace is where a status goes.
type statusPlace struct {
	project, commit string
	// pipeline is nil where GitLab is to choose one, or make one.
	pipeline *int64
}

// placeFor returns the job's own pipeline, or else the one that gates the merge request. Left to itself, GitLab
// takes the commit's newest pipeline or makes one, which then stands in for a pipeline that failed.
func (a *api) placeFor(ctx context.Context, commit string) (statusPlace, error) {
	anywhere := statusPlace{project: a.project, commit: commit}
	if a.pipeline.ID != 0 {
		return statusPlace{a.project, a.pipeline.Commit, &a.pipeline.ID}, nil
	}
	if a.number == 0 {
		return anywhere, nil
	}
	request, err := a.mergeRequest(ctx)
	if err != nil || request.SHA != commit || request.HeadPipeline == nil {
		return anywhere, err
	}
	head := request.HeadPipeline
	place := statusPlace{a.project, head.SHA, &head.ID}
	if head.ProjectID != request.TargetProjectID {
		place.project = fmt.Sprint(head.ProjectID)
	}
	if head.SHA == commit {
		return place, nil
	}
	if head.Source == "external" {
		return anywhere, nil // The project has no CI of GitLab's.
	}
	// A merged-results pipeline runs on a test merge.
	if strings.HasPrefix(head.Ref, "refs/merge-requests/") {
		if parents, err := a.Parents(ctx, head.SHA); err != nil || len(parents) == 2 && parents[1] == commit {
			return place, err
		}
	}
	a.request = nil // GitLab makes the pipeline of a push in the background.
	return place, &forge.Error{Kind: forge.ErrUnavailable, Message: "the merge request has no pipeline for " + commit + " yet"}
}

func (a *api) Statuses(ctx context.Context, commit string) ([]forge.Status, error) {
	at, err := a.placeFor(ctx, commit)
	if err != nil {
		return nil, err
	}
	all, err := allPages(a, func(page rest.ListOptions) ([]*rest.CommitStatus, *rest.Response, error) {
		return a.client.Commits.GetCommitStatuses(at.project, at.commit, &rest.GetCommitStatusesOptions{ListOptions: page, PipelineID: at.pipeline}, rest.WithContext(ctx))
	})
	// Each pipeline of the commit has a latest status of its own.
	slices.SortFunc(all, func(a, b *rest.CommitStatus) int { return cmp.Compare(b.ID, a.ID) })
	var latest []forge.Status
	for _, s := range all {
		status := forge.Status{Name: s.Name, State: forge.StatusState(s.Status), Description: s.Description, URL: s.TargetURL}
		if s.Status == string(rest.Failed) {
			status.State = forge.StatusFailure
		}
		if !slices.ContainsFunc(latest, func(other forge.Status) bool { return other.Name == s.Name }) {
			latest = append(latest, status)
		}
	}
	return latest, err
}

func (a *api) SetStatus(ctx context.Context, commit string, status forge.Status) error {
	at, err := a.placeFor(ctx, commit)
	if err != nil {
		return err
	}
	options := &rest.SetCommitStatusOptions{State: rest.BuildStateValue(status.State), Name: &status.Name, Description: &status.Description, PipelineID: at.pipeline}
	if status.State == forge.StatusFailure {
		options.State = rest.Failed
	}
	if status.URL != "" {
		options.TargetURL = &status.URL
	}
	_, _, err = a.client.Commits.SetCommitStatus(at.project, at.commit, options, rest.WithContext(ctx))
	if err = a.translate(err); errors.Is(err, forge.ErrNotFound) && a.number != 0 && at.pipeline == nil {
		// A fork's commit is on no branch of this project, so its ref must be named.
		options.Ref = new(fmt.Sprintf("refs/merge-requests/%d/head", a.number))
		_, _, err = a.client.Commits.SetCommitStatus(at.project, at.commit, options, rest.WithContext(ctx))
		err = a.translate(err)
	}
	switch {
	case errors.Is(err, forge.ErrRejected) && status.State == forge.StatusPending && strings.Contains(err.Error(), "Cannot transition status"):
		return nil // It is pending already.
	case errors.Is(err, forge.ErrForbidden) && at.project != a.project:
		return fmt.Errorf("%w; the pipeline is a fork's, so run one in this project from the merge request's Pipelines tab", err)
	case errors.Is(err, forge.ErrForbidden):
		return fmt.Errorf("%w and, if the source branch is protected, the right to merge into it", err)
	default:
		return err
	}
}
