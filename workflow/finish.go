package workflow

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// maxRecordedErrors bounds the errors in a run's record and report. Every gap keeps its own reason.
const maxRecordedErrors = 20

// finish reaches the verdict and stores it, however the run ended. It returns the run's error.
func (r *run) finish(ctx context.Context, lease *state.Lease) error {
	out := r.newReport()
	out.RunID, out.Base, out.Usage = r.id, r.base(), &r.usage
	out.Provider, out.Model, out.ProviderReason = string(r.panel.name), r.panel.model(), r.panel.reason
	r.result.Report = out
	slices.Sort(r.result.FindingIDs)
	r.result.FindingIDs = slices.Compact(r.result.FindingIDs)
	for _, j := range r.scope {
		if !j.covered {
			r.result.Remaining++
		} else if j.index > 0 {
			r.result.Reviewed++
		}
	}

	var coverageErr, itemsErr error
	out.Coverage, out.Features, coverageErr = r.coverage(ctx)
	out.Items, itemsErr = r.itemsInScope(ctx)
	r.known = nil // Its memory is better spent on writing the report.
	movedTo, headErr := r.markSuperseded(ctx, out.Items)
	errs := r.errors(coverageErr, itemsErr, headErr)
	out.Status, out.Dropped = statusAfter(errs), len(r.result.Dropped)
	out.Verdict, out.Reasons = gate{
		failOn: r.options.FailOn, items: out.Items, coverage: out.Coverage, unfinished: len(errs) > 0,
		unverified: r.unverified, commit: r.head.Commit, movedTo: movedTo, unchosenBuiltin: r.panel.unchosen,
	}.verdict()
	recorded := r.runErrors(errs)
	for _, e := range recorded {
		out.Errors = append(out.Errors, e.Message)
	}

	if err := r.storeReport(ctx, out); err != nil {
		errs = append(errs, err)
		out.Status, recorded = statusAfter(errs), r.runErrors(errs)
	}
	err := r.store.FinishRun(ctx, lease, func(record *state.Run) {
		record.Status, record.FinishedAt, record.Errors = out.Status, state.Now(), recorded
		record.FindingIDs, record.Verdict, record.Coverage, record.Usage = r.result.FindingIDs, out.Verdict, out.Coverage, out.Usage
	})
	if err != nil {
		errs = append(errs, fmt.Errorf("record the end of the run: %w", err))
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

// errors lists what went wrong, starting with what stopped the run. A deadline is no error.
func (r *run) errors(others ...error) []error {
	var errs []error
	stoppedNothing := errors.Is(r.haltCause, ErrInterrupted) && !slices.ContainsFunc(r.jobs, func(j *job) bool { return !j.covered })
	if r.haltCause != nil && !errors.Is(r.haltCause, errDeadline) && !stoppedNothing {
		errs = append(errs, r.haltCause)
	}
	for _, err := range slices.Concat(r.failures, others) {
		if err != nil && (len(errs) == 0 || !errors.Is(err, errs[0])) {
			errs = append(errs, err)
		}
	}
	return errs
}

func statusAfter(errs []error) state.RunStatus {
	switch {
	case len(errs) == 0:
		return state.RunCompleted
	case errors.Is(errs[0], ErrInterrupted), errors.Is(errs[0], context.Canceled):
		return state.RunCancelled
	default:
		return state.RunFailed
	}
}

func (s *session) runErrors(errs []error) []state.RunError {
	var out []state.RunError
	for _, err := range errs[:min(len(errs), maxRecordedErrors)] {
		out = append(out, state.RunError{Message: s.redact(err.Error()), Code: errorCode(err)})
	}
	return out
}

func errorCode(err error) state.OptionalString {
	if failure, ok := errors.AsType[*provider.Error](err); ok {
		return state.OptionalString("provider-" + failure.Kind)
	}
	if _, held := errors.AsType[*state.LockedError](err); held {
		return "lock-conflict"
	}
	switch {
	case errors.Is(err, state.ErrLeaseLost):
		return "lease-lost"
	case statusAfter([]error{err}) == state.RunCancelled:
		return "interrupted"
	default:
		return ""
	}
}

// itemsInScope lists every finding that holds for this checkout and scope, whether or not its feature was due.
func (r *run) itemsInScope(ctx context.Context) ([]Item, error) {
	var err error
	if r.usage.Calls > 0 {
		// Calls take time, in which people may have triaged.
		err = r.refreshFindings(ctx, r.known)
	}
	owners, byID := map[string]*job{}, map[string]*job{}
	for _, j := range r.scope {
		byID[j.Record.ID] = j
		for _, path := range pathsOf(j.Feature) {
			owners[path] = j
		}
	}
	known := r.known.all()
	var items []Item
	if r.diff == nil && r.options.Features == nil {
		items = make([]Item, 0, len(known))
	}
	for _, stored := range known {
		finding, holds := r.known.current(stored)
		j := owners[citedPath(&finding)]
		if _, owned := r.survey.Owner(citedPath(&finding)); !owned && finding.Anchor == nil {
			// clawpatch also reports on files that we skip, such as lockfiles.
			j = byID[finding.FeatureID]
		}
		// A finding about a deleted file cites no code that is here, and holds for the runs that report it.
		_, reported := slices.BinarySearch(r.result.FindingIDs, finding.ID)
		if j != nil && (holds || reported) {
			finding.FeatureID = j.Record.ID
			items = append(items, Item{Finding: finding, FeatureTitle: j.Record.Title, Existing: r.isExisting(&finding)})
		}
	}
	report.Sort(items)
	r.addExcerpts(items, r.survey.snapshot)
	return items, err
}

// markSuperseded returns the head if it moved during the run, and marks findings in files that changed since.
func (r *run) markSuperseded(ctx context.Context, items []Item) (string, error) {
	if r.head.Commit == "" {
		return "", nil
	}
	now, err := r.checkout.Head(ctx)
	if err != nil || now.Commit == r.head.Commit || now.Commit == "" {
		return "", err
	}
	changed, err := r.checkout.ChangedBetween(ctx, r.head.Commit, now.Commit)
	for i := range items {
		items[i].PossiblyAddressed = slices.Contains(changed, citedPath(&items[i].Finding))
	}
	return now.Commit, err
}

func (r *run) storeReport(ctx context.Context, out *Report) error {
	var markdown bytes.Buffer
	data, err := report.Pack(out)
	if err == nil {
		err = report.Render(&markdown, report.Markdown, out)
	}
	if err == nil {
		err = r.store.Shelf(state.Results).Put(ctx, r.id+report.PackedSuffix, data)
	}
	reports := r.store.Shelf(state.Reports)
	if err == nil {
		err = reports.Put(ctx, r.id+".md", markdown.Bytes())
	}
	if err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	r.result.ReportPath = reports.Path(r.id + ".md")
	return nil
}
