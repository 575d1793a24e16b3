package service

import (
	"context"
	"slices"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
)

// Decision is a person's word on a finding.
type Decision struct {
	Status state.FindingStatus `json:"status"`
	Note   string              `json:"note"`
}

// Triage records a decision on a finding of a run's report.
// It checks the run's commit out, because "fixed" holds only for the content it was said of.
func (s *Service) Triage(ctx context.Context, id, findingID string, decision Decision) (report.Item, error) {
	status, err := config.ParseEnum("status", string(decision.Status), decision.Status.Values())
	if err != nil {
		return report.Item{}, err
	}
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
	log := s.Log.With("run", id, "repo", detail.Repo)
	checkout, err := s.Repos.Checkout(ctx, detail.Run, log)
	if err != nil {
		return report.Item{}, err
	}
	defer checkout.Close()
	workspace, err := checkout.Workspace(ctx)
	if err != nil {
		return report.Item{}, err
	}
	decided, err := workspace.Triage(ctx, findingID, status, decision.Note)
	if err != nil {
		s.Repos.HealAfter(ctx, detail.Repo, err)
		return report.Item{}, err
	}
	log.Info("finding triaged", "finding", findingID, "status", status)
	findings.Reconsider(detail.Report, []state.Finding{decided})
	return detail.Report.Items[i], s.Pulls.Decided(ctx, detail.Request)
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
