package workflow

import (
	"context"

	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/review"
	"github.com/clawrun/clawrun/state"
)

// ErrInterrupted is returned by a run that was drained before it finished.
var ErrInterrupted = failure.ErrInterrupted

// ReviewResult is what a run did.
type ReviewResult struct {
	// Report holds the run's id, verdict, coverage, cost and every finding in its scope.
	Report *Report
	// ReportPath is the stored Markdown report, or empty if there is no such file.
	ReportPath string
	// Initialized is set if the run created the state.
	Initialized bool
	// Mapped counts the features of the checkout, Reviewed those that this run finished,
	// and Remaining those in its scope that still need a review.
	Mapped, Reviewed, Remaining int
	Jobs                        int
	// FindingIDs are the findings that this run's answers held.
	FindingIDs []string
	// Dropped lists what reviewers reported and the run did not keep.
	Dropped []Drop
	// Published is the address of the summary comment, if one was posted.
	Published string
	// StatusSet is true if the result was published whole, so that the commit's status has the verdict.
	StatusSet bool
	// Advice holds what [ReviewOptions.Advise] asked for.
	Advice []string
}

// Drop is a reported finding that was not kept.
type Drop struct {
	Feature string `json:"feature"`
	Title   string `json:"title,omitempty"`
	Reason  string `json:"reason"`
	// Severity is empty if it is not known.
	Severity state.Severity `json:"severity,omitempty"`
}

// Review reviews the selected features and reaches a verdict. It maps the checkout
// itself, and running it again after any interruption is the resume.
//
// A run that started and then failed returns its result beside the error.
func (w *Workspace) Review(ctx context.Context, options ReviewOptions) (*ReviewResult, error) {
	return w.review(ctx, "review", options)
}

// CI is [Workspace.Map] followed by [Workspace.Review], on one reading of the checkout.
func (w *Workspace) CI(ctx context.Context, options ReviewOptions) (*ReviewResult, error) {
	return w.review(ctx, "ci", options)
}

func (w *Workspace) review(ctx context.Context, command string, options ReviewOptions) (*ReviewResult, error) {
	done, err := review.Run(ctx, w.shared, options.internal(command))
	if done == nil {
		return nil, err
	}
	result := &ReviewResult{
		Report: done.Report, ReportPath: done.ReportPath, Initialized: done.Initialized, Mapped: done.Mapped, Reviewed: done.Reviewed,
		Remaining: done.Remaining, Jobs: done.Jobs, FindingIDs: done.FindingIDs, Published: done.Published, StatusSet: done.StatusSet, Advice: done.Advice,
	}
	for _, drop := range done.Dropped {
		result.Dropped = append(result.Dropped, Drop(drop))
	}
	return result, err
}
