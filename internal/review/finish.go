package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/runlog"
	"github.com/clawrun/clawrun/state"
)

// finish reaches the verdict and stores it, however the run ended. It returns the run's error.
func (r *run) finish(ctx context.Context, lease *state.Lease, result *Result) error {
	out := history.NewReport(r.session)
	out.RunID, out.Base, out.Usage = r.id, r.session.Base(), new(r.asker.Usage())
	out.Provider, out.Model, out.ProviderReason = string(r.lanes.Provider), r.lanes.Model(), r.lanes.Reason
	out.FailOn, out.NoReviewer, out.Reviewers = r.options.FailOn, r.lanes.IsStandIn, r.tally.reviewers
	result.Report = out
	r.count(result)

	var coverageErr, itemsErr, headErr error
	out.Coverage, out.Features, coverageErr = r.coverage(ctx, result.Dropped)
	if r.change != nil {
		itemsErr = r.describeChange(ctx, out)
	} else {
		out.Items, itemsErr = r.wholeTreeItems(ctx, result.FindingIDs)
	}
	report.Sort(out.Items)
	r.stored.AddExcerpts(out.Items)
	// The memory of the stored findings is better spent on writing the report.
	r.stored, r.pipeline.Stored = nil, nil
	out.MovedTo, headErr = r.markSuperseded(ctx, out.Items)

	errs := r.errors(coverageErr, itemsErr, headErr, r.endFreshReview(ctx), r.session.UnreadObject(r.checkoutMap.Snapshot))
	out.Status, out.Dropped = failure.RunStatus(errs), len(result.Dropped)
	findings.Judge(out)
	recorded := runlog.Errors(r.session, errs)
	out.Errors = runlog.FailureMessages(recorded)

	if err := r.storeReport(ctx, result); err != nil {
		errs = append(errs, err)
		out.Status, recorded = failure.RunStatus(errs), runlog.Errors(r.session, errs)
	}
	err := r.session.Store.FinishRun(ctx, lease, func(record *state.Run) {
		record.Status, record.FinishedAt, record.Errors = out.Status, state.Now(), slices.Concat(recorded, runlog.DropErrors(result.Dropped))
		record.FindingIDs, record.Verdict, record.Coverage, record.Usage = result.FindingIDs, out.Verdict, out.Coverage, out.Usage
	})
	if err != nil {
		errs = append(errs, fmt.Errorf("record the end of the run: %w", err))
	} else {
		r.asker.Finish(ctx)
	}
	switch len(errs) {
	case 0:
		return nil
	case 1:
		return errs[0]
	default:
		return fmt.Errorf("%w (and %d more; see the report)", errs[0], len(errs)-1)
	}
}

// describeChange gives a report the change's findings, with the decisions that people have made by now.
func (r *run) describeChange(ctx context.Context, out *report.Report) error {
	out.Items, out.Summary = r.changeItems(), cmp.Or(r.change.summary, r.change.Round.Record.Summary())
	if r.changeName != findings.Unnamed {
		out.Change = r.changeName
	}
	if r.asker.Usage().Calls == 0 {
		return nil // Only calls take time in which people may have triaged.
	}
	forged, err := r.session.TrackedStateInScope(ctx)
	if err != nil {
		return err
	}
	return history.Reconsider(ctx, r.session.Store, out, forged)
}

// count adds up what the jobs did.
func (r *run) count(result *Result) {
	// Jobs end in any order.
	byFeature := func(a, b state.Drop) int { return strings.Compare(a.Feature, b.Feature) }
	slices.SortStableFunc(r.tally.dropped, byFeature)
	slices.SortStableFunc(r.tally.unrefuted, byFeature)
	result.Dropped = slices.Concat(r.lanes.LinterDrops(), r.tally.dropped)
	for _, j := range r.selected.scope {
		if r.change == nil {
			result.FindingIDs = append(result.FindingIDs, j.findingIDs...)
		}
		if !j.covered {
			result.Remaining++
		} else if j.index > 0 {
			result.Reviewed++
		}
	}
	for _, candidate := range cmp.Or(r.change, &changeRun{}).candidates {
		_, isOurs := candidate.Facts()
		if candidate.Dropped == "" && (candidate.From != nil || isOurs && candidate.Finding.Status != state.FindingFixed) {
			result.FindingIDs = append(result.FindingIDs, candidate.Finding.ID)
		}
	}
	result.FindingIDs = slices.Compact(slices.Sorted(slices.Values(result.FindingIDs)))
}

// errors lists what went wrong, starting with what stopped the run. A deadline is no error.
func (r *run) errors(others ...error) []error {
	var errs []error
	stoppedNothing := errors.Is(r.monitor.haltCause, failure.ErrInterrupted) && !slices.ContainsFunc(r.selected.planned, func(j *job) bool { return !j.covered })
	if r.monitor.haltCause != nil && !errors.Is(r.monitor.haltCause, errDeadline) && !stoppedNothing {
		errs = append(errs, r.monitor.haltCause)
	}
	for _, err := range slices.Concat(r.monitor.failures, others) {
		if err != nil && (len(errs) == 0 || !errors.Is(err, errs[0])) {
			errs = append(errs, err)
		}
	}
	return errs
}

// markSuperseded returns the head if it moved during the run, and marks findings in files that changed since.
func (r *run) markSuperseded(ctx context.Context, items []report.Item) (string, error) {
	if r.session.Head.Commit == "" || r.session.Scope.NamesHead() {
		return "", nil
	}
	now, err := r.session.Checkout.Head(ctx)
	if err != nil || now.Commit == r.session.Head.Commit || now.Commit == "" {
		return "", err
	}
	changed, err := r.session.Checkout.ChangedBetween(ctx, r.session.Head.Commit, now.Commit)
	for i := range items {
		items[i].PossiblyAddressed = slices.Contains(changed, findings.CitedPath(&items[i].Finding))
	}
	return now.Commit, err
}

func (r *run) storeReport(ctx context.Context, result *Result) error {
	name, err := report.Save(ctx, r.session.Store, result.Report, report.Filing{Name: r.id, MayRepeat: len(r.selected.planned) == 0, WithMarkdown: true})
	if err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	result.ReportPath = r.session.Store.Shelf(state.Reports).Path(name + ".md")
	return nil
}
