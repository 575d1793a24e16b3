package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

// Decision is a person's word on a finding.
type Decision struct {
	Status state.FindingStatus `json:"status"`
	Note   string              `json:"note"`
}

// Triage records a decision on a finding of a run's report.
func (s *Service) Triage(ctx context.Context, id, findingID string, decision Decision) (report.Item, error) {
	detail, err := s.Run(ctx, id)
	if err != nil {
		return report.Item{}, err
	}
	if detail.Report == nil {
		return report.Item{}, queue.ErrNoReport
	}
	i := slices.IndexFunc(detail.Report.Items, func(item report.Item) bool { return item.Finding.ID == findingID })
	if i < 0 {
		return report.Item{}, ErrNoFinding
	}
	decided, err := s.Decide(ctx, detail.Run, findingID, decision)
	if err != nil {
		return report.Item{}, err
	}
	findings.Reconsider(detail.Report, []state.Finding{decided})
	return detail.Report.Items[i], nil
}

// Decide records a decision at a run's commit, because "fixed" holds only for the content it was said of.
func (s *Service) Decide(ctx context.Context, at queue.Run, findingID string, decision Decision) (decided state.Finding, _ error) {
	status, err := config.ParseEnum("status", string(decision.Status), decision.Status.Values())
	if err != nil {
		return decided, err
	}
	err = s.inCheckout(ctx, at, func(workspace *workflow.Workspace) (err error) {
		decided, err = workspace.Triage(ctx, findingID, status, decision.Note)
		return err
	})
	if err != nil {
		return decided, err
	}
	s.Log.Info("finding triaged", "run", at.ID, "repo", at.Repo, "finding", findingID, "status", status)
	return decided, s.Pulls.Decided(ctx, at.Request)
}

// Transcript returns the exchange in which a reviewer reported a finding. It goes by
// a run's commit, since a finding may have been reported on several branches.
func (s *Service) Transcript(ctx context.Context, at queue.Run, findingID string) (transcript *workflow.Transcript, err error) {
	if at.Commit == "" {
		return nil, ErrNoFinding
	}
	err = s.inCheckout(ctx, at, func(workspace *workflow.Workspace) (err error) {
		transcript, err = workspace.Transcript(ctx, findingID)
		return err
	})
	return transcript, err
}

// inCheckout takes the default branch in place of a commit that is gone, as after a forced push.
func (s *Service) inCheckout(ctx context.Context, at queue.Run, step func(*workflow.Workspace) error) error {
	log := s.Log.With("run", at.ID, "repo", at.Repo)
	checkout, err := s.Repos.Checkout(ctx, at, log)
	if errors.Is(err, mirror.ErrNoRevision) {
		at.Commit, at.BaseCommit = "HEAD", ""
		checkout, err = s.Repos.Checkout(ctx, at, log)
	}
	if err != nil {
		return err
	}
	defer checkout.Close()
	workspace, err := checkout.Workspace(ctx)
	if err == nil {
		err = step(workspace)
	}
	s.Repos.HealAfter(ctx, at.Repo, err)
	return err
}

// WhereSeen returns a stand-in for the run that last reported one of a repository's findings, which may no longer be kept.
func (s *Service) WhereSeen(ctx context.Context, repoID, findingID string) (at queue.Run, _ error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	repo, err := s.nameOfRepo(ctx, repoID)
	if err != nil {
		return at, err
	}
	store, release, err := s.Repos.Stores.Open(ctx, repo)
	if err != nil {
		return at, err
	}
	defer release()
	finding, err := store.Findings().Get(ctx, findingID)
	if errors.Is(err, state.ErrInvalidID) {
		return at, ErrNoFinding
	}
	runs, listErr := s.Queue.List(ctx, queue.Filter{Repo: repo, Limit: maxPage})
	at = queue.Run{Request: queue.Request{Repo: repo, CloneURL: repo}, Commit: "HEAD"}
	for _, sighting := range finding.Sightings {
		at.Commit = cmp.Or(sighting.Commit, at.Commit)
	}
	number, _ := strconv.Atoi(strings.TrimPrefix(finding.Change, "#")) // Only a pull request has one.
	for _, run := range slices.Backward(runs) {
		at.CloneURL = run.CloneURL
		if run.Pull != nil && findings.PullRequestName(number) == finding.Change {
			// The run of any pull request says where the others are.
			at.Pull = &queue.Pull{Forge: run.Pull.Forge, Owner: run.Pull.Owner, Repo: run.Pull.Repo, Number: number}
		}
	}
	at.Head = at.Commit
	return at, cmp.Or(err, listErr)
}

// addDecisions brings in what people decided after a report was written, and reaches its verdict again.
func (s *Service) addDecisions(ctx context.Context, repo string, result *report.Report) error {
	if len(result.Items) == 0 {
		return nil
	}
	store, release, err := s.Repos.Stores.Open(ctx, repo)
	if err != nil {
		return err
	}
	defer release()
	return history.Reconsider(ctx, store, result, nil)
}
