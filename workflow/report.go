package workflow

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/runlog"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// Report is a list of findings and, for a run, its verdict. Its fields are:
//
//	Items          []Item           the findings, worst first
//	Program        string           the name that the binary was started under
//	Version        string
//	Commit, Base   string           what was reviewed, and what a change was compared with
//	Prefix         string           the reviewed folder within its repository
//
// A run's report also has these:
//
//	RunID          string
//	Change         string           the name of the change, if it has one
//	Status         state.RunStatus
//	Verdict        state.Verdict
//	FailOn         state.Severity   the least severity that fails the verdict
//	Summary        string           what the change does, in the reviewer's words
//	Reasons        []string         why the verdict is not a pass
//	Errors         []string
//	Provider       string           with Model, and ProviderReason for why it was chosen
//	Coverage       *state.Coverage  what was read, and what was not
//	Features       a list of ID, Title, Files, Lines and Reviewed, for each feature in scope
//	Usage          *state.Usage
//	Dropped        int              how many reported findings were not kept
//
// Its method Listed returns the items that a reader is shown, and Unfinished reports whether the run failed or was cancelled.
type Report = report.Report

// Item is a finding as it stands in a checkout. Its fields are:
//
//	Finding            state.Finding  with its evidence at its present place
//	FeatureTitle       string
//	Existing           bool           the finding is older than the change, so it does not gate
//	New                bool           this round of the change made it, or opened it again
//	PossiblyAddressed  bool           its file changed after the reviewed commit
//	Excerpt            nil, or the code around it: Start is the number of the first of Lines
//	Replacement        string         the reviewer's text for the lines of the first evidence
//	Cause              nil, or the changed line that causes a finding outside the diff
//
// Its method Active reports whether it can fail a gate, and Refuted whether a second pass rejected it.
type Item = report.Item

// Format is "markdown", "json", "sarif", "html" or "codequality".
type Format = report.Format

// WriteReport writes a report in a format.
func WriteReport(w io.Writer, format Format, r *Report) error { return report.Render(w, format, r) }

// Filter selects findings by Status, Severity, Category, Triage, Feature and Project. A field that is left out selects all.
type Filter = history.Filter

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
	s, err := w.beginReading(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	matches, err := history.Matcher(ctx, s, options.Filter)
	if err != nil {
		return nil, err
	}
	if options.RunID != "" {
		out, err := runReport(ctx, s, options.RunID)
		if err == nil {
			out.Items = slices.DeleteFunc(out.Items, func(item Item) bool { return !matches(&item.Finding) })
		}
		return out, err
	}
	snapshot, err := s.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	stored, err := history.Load(ctx, s, snapshot)
	if err != nil {
		return nil, err
	}
	out := history.NewReport(s)
	out.Items, err = stored.Items(ctx, func(finding *state.Finding, holds bool) bool {
		// Fixing a finding removes its code, and it should still be seen as fixed.
		awaitsRevalidation := options.Status == state.FindingUncertain && len(finding.LinkedPatchAttemptIDs) > 0
		return (holds || options.All || awaitsRevalidation || finding.Status == state.FindingFixed) && matches(finding)
	})
	stored.AddExcerpts(out.Items)
	return out, err
}

func runReport(ctx context.Context, s *session.Session, runID string) (*Report, error) {
	out, err := report.Load(ctx, s.Store, runID)
	switch {
	case err == nil:
		return out, nil
	case errors.Is(err, report.ErrDamaged):
		s.Warn(err.Error())
	case !errors.Is(err, state.ErrNotFound):
		return nil, session.LookupError("run", runID, err)
	}
	return reportFromRecord(ctx, s, runID)
}

// reportFromRecord serves a run that stored no result: clawpatch's, a killed one, or one that still runs.
func reportFromRecord(ctx context.Context, s *session.Session, runID string) (*Report, error) {
	record, err := s.Store.Runs().Get(ctx, runID)
	if err != nil {
		return nil, session.LookupError("run", runID, err)
	}
	out := history.NewReport(s)
	out.RunID, out.Status, out.Commit, out.Base = runID, record.Status, string(record.HeadSHA), record.BaseSHA
	out.Provider, out.Model, out.Coverage, out.Usage = record.Provider, record.Model, record.Coverage, record.Usage
	out.Verdict, out.Reasons = cmp.Or(record.Verdict, state.VerdictWarn), []string{"the run stored no report, so this one is rebuilt from its record"}
	out.Errors = runlog.FailureMessages(record.Errors)
	findings, err := s.Store.Findings().All(ctx)
	for _, finding := range findings {
		if finding.CreatedByRunID == runID || slices.Contains(record.FindingIDs, finding.ID) {
			feature, _ := s.Store.Features().Get(ctx, finding.FeatureID) // Only its title is wanted.
			out.Items = append(out.Items, Item{Finding: finding, FeatureTitle: feature.Title})
		}
	}
	return out, err
}
