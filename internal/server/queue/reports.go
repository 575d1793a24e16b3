package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// ErrNoReport means that a run has no result, or none yet.
var ErrNoReport = errors.New("the run has no report")

// Reports keeps each run's report for as long as the run, whatever gc does to the repository's state.
type Reports struct{ shelf state.Shelf }

// NewReports returns the reports in the server's own store.
func NewReports(store *state.Store) Reports { return Reports{store.Shelf(state.Results)} }

// reportName holds the review's id, so that a fenced attempt cannot replace its successor's report.
func reportName(id, reviewID string) string { return id + "." + reviewID + report.PackedSuffix }

// Put stores a report. It becomes the run's once the run's ReviewID names it.
func (r Reports) Put(ctx context.Context, id string, result *report.Report) error {
	data, err := report.Pack(result)
	if err == nil {
		err = r.shelf.Put(ctx, reportName(id, result.RunID), data)
	}
	if err != nil {
		return fmt.Errorf("store the report: %w", err)
	}
	return nil
}

// Get returns a run's report.
func (r Reports) Get(ctx context.Context, run Run) (*report.Report, error) {
	if run.ReviewID == "" && run.Status.Final() {
		run.ReviewID = run.PartialID
	}
	if run.ReviewID == "" {
		return nil, ErrNoReport
	}
	data, err := r.shelf.Get(ctx, reportName(run.ID, run.ReviewID))
	switch {
	case errors.Is(err, state.ErrNotFound):
		return nil, ErrNoReport
	case err != nil:
		return nil, fmt.Errorf("read the report: %w", err)
	}
	result, err := report.Unpack(data)
	if err != nil {
		return nil, fmt.Errorf("%w that can be read: %w", ErrNoReport, err)
	}
	return result, nil
}

// Delete removes the report of one of a run's reviews.
func (r Reports) Delete(ctx context.Context, id, reviewID string) error {
	return r.shelf.Delete(ctx, reportName(id, reviewID))
}

// Prune removes the reports whose runs are gone.
func (r Reports) Prune(ctx context.Context, q Queue) error {
	entries, err := r.shelf.List(ctx)
	for _, entry := range entries {
		id, _, _ := strings.Cut(entry.Name, ".")
		if _, missing := q.Get(ctx, id); errors.Is(missing, ErrNotFound) {
			err = errors.Join(err, r.shelf.Delete(ctx, entry.Name))
		}
	}
	return err
}
