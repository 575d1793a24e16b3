package review

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// finish reaches the verdict and stores it, however the run ended. It returns the run's error.
func (r *run) finish(ctx context.Context, lease *state.Lease, result *Result) error {
	out := r.session.NewReport()
	out.RunID, out.Base, out.Usage = r.id, r.session.Base(), new(r.asker.Usage())
	out.Provider, out.Model, out.ProviderReason = string(r.lanes.provider), r.lanes.model(), r.lanes.reason
	result.Report = out
	out.Summary, out.FailOn = summary(r.answered), r.options.FailOn
	unverified := r.tally(result)

	var clearErr, coverageErr, itemsErr error
	// weighed are the items that the verdict rests on.
	var weighed []report.Item
	out.Coverage, out.Features, coverageErr = r.coverage(ctx, result.Dropped)
	if r.changeRules != nil {
		clearErr = r.clearFixed(ctx)
		weighed, itemsErr = r.reportedItems(ctx)
		out.Items = slices.Concat(weighed, r.earlierItems(weighed))
	} else {
		out.Items, itemsErr = r.wholeTreeItems(ctx, result.FindingIDs)
		weighed = out.Items
	}
	report.Sort(out.Items)
	r.session.AddExcerpts(out.Items, r.checkoutMap.Snapshot)
	r.releaseFindings()
	movedTo, headErr := r.markSuperseded(ctx, out.Items)
	errs := r.errors(clearErr, coverageErr, itemsErr, headErr, r.session.UnreadObject(r.checkoutMap.Snapshot))
	out.Status, out.Dropped = failure.RunStatus(errs), len(result.Dropped)
	out.Verdict, out.Reasons = findings.Gate{
		FailOn: r.options.FailOn, Items: weighed, Coverage: out.Coverage, Unfinished: len(errs) > 0,
		Unverified: unverified, Commit: r.session.Head.Commit, MovedTo: movedTo, UnchosenBuiltin: r.lanes.unchosen,
	}.Verdict()
	recorded := r.session.RunErrors(errs)
	out.Errors = session.FailureMessages(recorded)

	if err := r.storeReport(ctx, result); err != nil {
		errs = append(errs, err)
		out.Status, recorded = failure.RunStatus(errs), r.session.RunErrors(errs)
	}
	err := r.session.Store.FinishRun(ctx, lease, func(record *state.Run) {
		record.Status, record.FinishedAt, record.Errors = out.Status, state.Now(), slices.Concat(recorded, session.DropErrors(result.Dropped))
		record.FindingIDs, record.Verdict, record.Coverage, record.Usage = result.FindingIDs, out.Verdict, out.Coverage, out.Usage
	})
	if err != nil {
		errs = append(errs, fmt.Errorf("record the end of the run: %w", err))
	} else {
		r.asker.DropNote(ctx)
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

// tally adds up what the jobs did, and returns how many findings missed their second pass.
func (r *run) tally(result *Result) (unverified int) {
	for _, l := range r.lanes.all {
		if l.linter != nil {
			result.Dropped = append(result.Dropped, l.linter.dropped...)
		}
	}
	for _, j := range r.selected.all() {
		result.FindingIDs = append(result.FindingIDs, j.findingIDs...)
		if j.judged != nil {
			result.Dropped, unverified = append(result.Dropped, j.judged.dropped...), unverified+j.judged.unverified
		}
	}
	for _, j := range r.selected.scope {
		if !j.covered {
			result.Remaining++
		} else if j.index > 0 {
			result.Reviewed++
		}
	}
	slices.Sort(result.FindingIDs)
	result.FindingIDs = slices.Compact(result.FindingIDs)
	return unverified
}

// releaseFindings lets go of the stored findings, whose memory is better spent on writing the report.
func (r *run) releaseFindings() {
	r.known, r.judge, r.committer = nil, nil, nil
	for _, j := range r.selected.scope {
		j.judged = nil
	}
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
	path, err := report.Save(ctx, r.session.Store, result.Report, len(r.selected.planned) == 0)
	if err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	result.ReportPath = path
	return nil
}
