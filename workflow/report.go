package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

type (
	// Report holds findings in Items. A run's also has RunID, Status, Commit, Base,
	// Verdict, Reasons, Errors, Coverage and Usage.
	Report = report.Report
	// Item is a Finding as it stands in a checkout, with its FeatureTitle. In a run's report,
	// Existing marks one away from the changed lines, and PossiblyAddressed one in a file that changed since.
	Item = report.Item
	// Format is "markdown", "json", "sarif" or "html".
	Format = report.Format
)

// WriteReport writes a report in a format.
func WriteReport(w io.Writer, format Format, r *Report) error { return report.Render(w, format, r) }

// Filter selects findings. A field that is left out selects all.
type Filter struct {
	Status   state.FindingStatus
	Severity state.Severity
	Category state.Category
	Triage   state.Triage
	Feature  string
	Project  string
}

// ReportOptions tunes [Workspace.Report].
type ReportOptions struct {
	Filter
	// RunID asks for that run's report, as it stood when the run ended.
	RunID string
	// All adds the findings whose code is not in this checkout.
	All bool
}

// Report lists the stored findings that hold for this checkout, worst first.
func (w *Workspace) Report(ctx context.Context, options ReportOptions) (*Report, error) {
	s, err := w.beginInitialized(ctx)
	if err != nil {
		return nil, err
	}
	defer s.end()
	matches, err := s.matcher(ctx, options.Filter)
	if err != nil {
		return nil, err
	}
	if options.RunID != "" {
		out, err := s.runReport(ctx, options.RunID)
		if err == nil {
			out.Items = slices.DeleteFunc(out.Items, func(item Item) bool { return !matches(&item.Finding) })
		}
		return out, err
	}
	snapshot, err := s.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	out := s.newReport()
	out.Items, err = s.items(ctx, snapshot, func(finding *state.Finding, holds bool) bool {
		// Fixing a finding removes its code, and it should still be seen as fixed.
		return (holds || options.All || finding.Status == state.FindingFixed) && matches(finding)
	})
	s.addExcerpts(out.Items, snapshot)
	return out, err
}

func (s *session) newReport() *Report {
	return &Report{Program: s.options.Program, Version: s.options.Version, Commit: s.head.Commit, Prefix: s.checkout.Prefix}
}

// items lists the stored findings that keep accepts, worst first.
func (s *session) items(ctx context.Context, snapshot *repo.Snapshot, keep func(f *state.Finding, holds bool) bool) ([]Item, error) {
	titles := map[string]string{}
	if err := s.store.Features().Each(ctx, func(feature state.Feature) { titles[feature.ID] = feature.Title }); err != nil {
		return nil, fmt.Errorf("read the features: %w", err)
	}
	known, err := s.loadFindings(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	all := known.all()
	items := make([]Item, 0, len(all))
	for _, stored := range all {
		if finding, holds := known.current(stored); keep(&finding, holds) {
			items = append(items, Item{Finding: finding, FeatureTitle: titles[finding.FeatureID]})
		}
	}
	report.Sort(items)
	return items, nil
}

// matcher checks a filter against the state, so that a slip is an error and not an empty list.
func (s *session) matcher(ctx context.Context, filter Filter) (func(*state.Finding) bool, error) {
	if filter.Feature != "" {
		_, err := s.store.Features().Get(ctx, filter.Feature)
		if err = s.tolerateUnreadable(err); err != nil {
			return nil, lookupError("feature", filter.Feature, err)
		}
	}
	inProject := func(*state.Finding) bool { return true }
	if filter.Project != "" {
		v, err := s.survey(ctx, false)
		if err != nil {
			return nil, err
		}
		defer v.close()
		root, err := v.project(filter.Project)
		if err != nil {
			return nil, err
		}
		inProject = func(f *state.Finding) bool {
			_, owned := v.Owner(citedPath(f))
			return owned && v.ProjectOf(citedPath(f)) == root
		}
	}
	return func(f *state.Finding) bool {
		return f.Status == cmp.Or(filter.Status, f.Status) && f.Severity == cmp.Or(filter.Severity, f.Severity) &&
			f.Category == cmp.Or(filter.Category, f.Category) && f.Triage == cmp.Or(filter.Triage, f.Triage) &&
			f.FeatureID == cmp.Or(filter.Feature, f.FeatureID) && inProject(f)
	}, nil
}

// lookupError makes a usage error of an id that names nothing.
func lookupError(kind, id string, err error) error {
	switch {
	case errors.Is(err, state.ErrNotFound):
		return &lookupFailure{config.Invalid("%s not found: %.200q; --%[1]s takes the id of a stored %[1]s", kind, id), err}
	case errors.Is(err, state.ErrInvalidID):
		return &lookupFailure{config.Invalid("--%s: %v", kind, err), err}
	default:
		return fmt.Errorf("read %s %s: %w", kind, id, err)
	}
}

// lookupFailure reads as its usage error, and still matches the store's.
type lookupFailure struct{ usage, cause error }

func (e *lookupFailure) Error() string   { return e.usage.Error() }
func (e *lookupFailure) Unwrap() []error { return []error{e.usage, e.cause} }

func (s *session) runReport(ctx context.Context, runID string) (*Report, error) {
	data, err := s.store.Shelf(state.Results).Get(ctx, runID+report.PackedSuffix)
	if errors.Is(err, state.ErrNotFound) {
		return s.reportFromRecord(ctx, runID)
	}
	if err != nil {
		return nil, lookupError("run", runID, err)
	}
	out, err := report.Unpack(data)
	if err != nil {
		s.warn(fmt.Sprintf("unreadable result results/%s%s: %v", runID, report.PackedSuffix, err))
		return s.reportFromRecord(ctx, runID)
	}
	return out, nil
}

// reportFromRecord serves a run that stored no result: clawpatch's, a killed one, or one that still runs.
func (s *session) reportFromRecord(ctx context.Context, runID string) (*Report, error) {
	record, err := s.store.Runs().Get(ctx, runID)
	if err != nil {
		return nil, lookupError("run", runID, err)
	}
	out := s.newReport()
	out.RunID, out.Status, out.Commit, out.Base = runID, record.Status, string(record.HeadSHA), record.BaseSHA
	out.Provider, out.Model, out.Coverage, out.Usage = record.Provider, record.Model, record.Coverage, record.Usage
	out.Verdict, out.Reasons = cmp.Or(record.Verdict, state.VerdictWarn), []string{"the run stored no report, so this one is rebuilt from its record"}
	for _, e := range record.Errors {
		out.Errors = append(out.Errors, e.Message)
	}
	findings, err := s.store.Findings().All(ctx)
	for _, finding := range findings {
		if finding.CreatedByRunID == runID || slices.Contains(record.FindingIDs, finding.ID) {
			feature, _ := s.store.Features().Get(ctx, finding.FeatureID) // Only its title is wanted.
			out.Items = append(out.Items, Item{Finding: finding, FeatureTitle: feature.Title})
		}
	}
	return out, err
}
