package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// ErrNoReport means that a run has no result, or none yet.
var ErrNoReport = errors.New("the run has no report")

// Reports keeps each run's report for as long as the run, whatever gc does to the repository's state.
type Reports struct{ store *state.Store }

// NewReports returns the reports in the server's own store.
func NewReports(store *state.Store) Reports { return Reports{store} }

// reportName holds the review's id, so that a fenced attempt cannot replace its successor's report.
func reportName(id, reviewID string) string { return id + "." + reviewID }

// Put stores a report. It becomes the run's once the run's ReviewID names it.
func (r Reports) Put(ctx context.Context, run Run, result *report.Report) error {
	filing := report.Filing{Name: reportName(run.ID, result.RunID), Series: text.DigestOf(run.Repo), MayRepeat: true}
	if _, err := report.Save(ctx, r.store, result, filing); err != nil {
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
	result, err := report.Load(ctx, r.store, reportName(run.ID, run.ReviewID))
	switch {
	case errors.Is(err, state.ErrNotFound):
		return nil, ErrNoReport
	case errors.Is(err, report.ErrDamaged):
		return nil, fmt.Errorf("%w that can be read: %w", ErrNoReport, err)
	case err != nil:
		return nil, fmt.Errorf("read the report: %w", err)
	}
	result.RunID = run.ReviewID
	return result, nil
}

// Delete removes the unfinished report of one of a run's reviews.
func (r Reports) Delete(ctx context.Context, id, reviewID string) error {
	return r.store.Shelf(state.Results).Delete(ctx, reportName(id, reviewID)+report.PackedSuffix)
}

// Prune removes the reports whose runs are gone.
func (r Reports) Prune(ctx context.Context, q Queue) error {
	return report.Prune(ctx, r.store, func(name string) bool {
		id, _, _ := strings.Cut(name, ".")
		_, err := q.Get(ctx, id)
		return errors.Is(err, ErrNotFound)
	})
}
