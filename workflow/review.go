package workflow

import (
	"context"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/pullrequest"
	"github.com/clawrun/clawrun/internal/review"
	"github.com/clawrun/clawrun/state"
)

// ErrInterrupted is returned by a run that was drained before it finished.
var ErrInterrupted = failure.ErrInterrupted

// ReviewResult is what a run did. Its fields are:
//
//	Report       *Report   the run's id, verdict, coverage, cost and every finding in its scope
//	ReportPath   string    the stored Markdown report, or empty if there is no such file
//	Initialized  bool      the run created the state
//	Mapped       int       the features of the checkout that have been mapped
//	Reviewed     int       those that this run finished
//	Remaining    int       those in its scope that still need a review
//	Jobs         int
//	FindingIDs   []string  the findings that this run's answers held, and those that stand in its change
//	Dropped      []Drop    what reviewers reported and the run did not keep
//	Published    string    the address of the summary comment, if one was posted
//	StatusSet    bool      the result was published whole, so that the commit's status has the verdict
//	Overridden   bool      the review is incomplete, and a maintainer has let this commit pass
//	Advice       []string  what [ReviewOptions.Advise] asked for
type ReviewResult = review.Result

// Drop is a reported finding that was not kept.
type Drop = state.Drop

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
	switch {
	case options.Publish != "":
		to := pullrequest.Destination{Forge: forge.Kind(options.Publish), OfPullRequest: options.PullRequest}
		return pullrequest.Review(ctx, w.shared, options.internal(command), to)
	case options.PullRequest:
		return nil, config.Invalid("--pull-request needs --publish, which says where to find it")
	default:
		return review.Run(ctx, w.shared, options.internal(command))
	}
}
