package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// Stop ends a waiting run at once, and tells the worker on a running one to end it.
// It leaves a run alone that is final or was told before.
func Stop(ctx context.Context, q Queue, id string, status Status, reason string) (Run, error) {
	return q.Update(ctx, id, func(run *Run) error {
		switch {
		case run.Status == Queued:
			run.Finish(status, reason)
		case run.Status == Running && run.Stopping == "":
			run.Stopping, run.Reason = status, reason
		}
		return nil
	})
}

// Supersede stops every unfinished run of a group but that of the latest push. It reports
// whether one of them is still winding down. Calling it again does no harm.
func Supersede(ctx context.Context, q Queue, group string) (windingDown bool, err error) {
	if group == "" {
		return false, nil
	}
	requests, err := q.Unfinished(ctx, group)
	if err != nil || len(requests) < 2 {
		return false, err
	}
	latest := slices.MaxFunc(requests, func(a, b Request) int {
		return cmp.Or(a.Pull.UpdatedAt.Compare(b.Pull.UpdatedAt), cmp.Compare(a.ID, b.ID))
	})
	for _, request := range requests {
		if request.ID == latest.ID {
			continue
		}
		run, err := Stop(ctx, q, request.ID, Superseded, "superseded by run "+latest.ID)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return false, err
		}
		windingDown = windingDown || run.Status == Running
	}
	return windingDown, nil
}
