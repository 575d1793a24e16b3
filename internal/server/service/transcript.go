package service

import (
	"context"

	"github.com/clawrun/clawrun/workflow"
)

// Transcript returns the exchange in which a reviewer reported a finding. It checks the
// run's commit out, since a finding may have been reported on several branches.
func (s *Service) Transcript(ctx context.Context, id, findingID string) (*workflow.Transcript, error) {
	patient, cancel := bounded(ctx)
	defer cancel()
	run, err := s.Queue.Get(patient, id)
	if err != nil {
		return nil, err
	}
	if run.Commit == "" {
		return nil, ErrNoFinding
	}
	checkout, err := s.Repos.Checkout(ctx, run, s.Log.With("run", id, "repo", run.Repo))
	if err != nil {
		return nil, err
	}
	defer checkout.Close()
	workspace, err := checkout.Workspace(ctx)
	if err != nil {
		return nil, err
	}
	transcript, err := workspace.Transcript(ctx, findingID)
	s.Repos.HealAfter(ctx, run.Repo, err)
	return transcript, err
}
