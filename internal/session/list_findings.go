package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// Filter selects findings. A field that is left out selects all.
type Filter struct {
	Status   state.FindingStatus
	Severity state.Severity
	Category state.Category
	Triage   state.Triage
	Feature  string
	Project  string
}

// FindingDetail is a finding with its feature and its patches. workflow.FindingDetail documents the fields.
type FindingDetail struct {
	Item       report.Item
	Holds      bool
	Feature    *state.Feature
	Validation []string
	Patches    []state.Patch
}

// NewReport returns a report on this checkout that has no findings yet.
func (s *Session) NewReport() *report.Report {
	return &report.Report{Program: s.Options.Program, Version: s.Options.Version, Commit: s.Head.Commit, Prefix: s.Checkout.Prefix}
}

// Items lists the stored findings that keep accepts, worst first.
func (s *Session) Items(ctx context.Context, snapshot *repo.Snapshot, keep func(f *state.Finding, holds bool) bool) ([]report.Item, error) {
	titles := map[string]string{}
	if err := s.Store.Features().Each(ctx, func(feature state.Feature) { titles[feature.ID] = feature.Title }); err != nil {
		return nil, fmt.Errorf("read the features: %w", err)
	}
	known, err := s.LoadFindings(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	all := known.All()
	items := make([]report.Item, 0, len(all))
	for _, stored := range all {
		if finding, holds := known.Current(stored); keep(&finding, holds) {
			items = append(items, report.Item{Finding: finding, FeatureTitle: titles[finding.FeatureID]})
		}
	}
	report.Sort(items)
	return items, nil
}

// Matcher checks a filter against the state, so that a slip is an error and not an empty list.
func (s *Session) Matcher(ctx context.Context, filter Filter) (func(*state.Finding) bool, error) {
	if filter.Feature != "" {
		_, err := s.Store.Features().Get(ctx, filter.Feature)
		if err = s.TolerateUnreadable(err); err != nil {
			return nil, LookupError("feature", filter.Feature, err)
		}
	}
	inProject := func(*state.Finding) bool { return true }
	if filter.Project != "" {
		m, err := s.MapCheckout(ctx, false)
		if err != nil {
			return nil, err
		}
		defer m.Close()
		_, holds, err := m.Project(filter.Project)
		if err != nil {
			return nil, err
		}
		inProject = func(f *state.Finding) bool {
			_, owned := m.Owner(findings.CitedPath(f))
			return owned && holds(findings.CitedPath(f))
		}
	}
	return func(f *state.Finding) bool {
		return f.Status == cmp.Or(filter.Status, f.Status) && f.Severity == cmp.Or(filter.Severity, f.Severity) &&
			f.Category == cmp.Or(filter.Category, f.Category) && f.Triage == cmp.Or(filter.Triage, f.Triage) &&
			f.FeatureID == cmp.Or(filter.Feature, f.FeatureID) && inProject(f)
	}, nil
}

// LookupError makes a usage error of an id that names nothing.
func LookupError(kind, id string, err error) error {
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

func (e *lookupFailure) Error() string { return e.usage.Error() }

func (e *lookupFailure) Unwrap() []error { return []error{e.usage, e.cause} }

// Detail reads one finding as it stands in the checkout.
func (s *Session) Detail(ctx context.Context, m *CheckoutMap, findingID string) (*FindingDetail, error) {
	stored, err := s.Store.Findings().Get(ctx, findingID)
	if err != nil {
		return nil, LookupError("finding", findingID, err)
	}
	out := &FindingDetail{Patches: []state.Patch{}}
	known := findings.NewKnown(s.View(ctx, m.Snapshot), []state.Finding{stored})
	out.Item.Finding, out.Holds = known.Current(&stored)
	if feature, err := s.Store.Features().Get(ctx, stored.FeatureID); err == nil {
		out.Feature, out.Item.FeatureTitle = &feature, feature.Title
	} else {
		s.Warn(fmt.Sprintf("feature %s: %v", stored.FeatureID, err))
	}
	out.Validation = s.ValidationCommands(ctx, m, out.Feature, []string{findings.CitedPath(&out.Item.Finding)}).All()
	for _, id := range stored.LinkedPatchAttemptIDs {
		if attempt, err := s.Store.Patches().Get(ctx, id); err == nil {
			out.Patches = append(out.Patches, attempt)
		} else {
			s.Warn(fmt.Sprintf("patch %s: %v", id, err))
		}
	}
	return out, nil
}

// ValidationCommands lists the commands that check a change to paths, for a feature that may be nil.
func (s *Session) ValidationCommands(ctx context.Context, m *CheckoutMap, feature *state.Feature, paths []string) patch.Commands {
	var tests []state.TestRef
	if feature != nil {
		tests = feature.Tests
	}
	project, _ := s.Store.Project(ctx) // Without the record, only what is detected now counts as detected.
	configured := patch.Configured{Commands: s.Settings.File.Commands, File: s.configOrigin, Detected: []state.Commands{project.Detected.Commands, m.Detected.Commands}}
	if relative, inside := s.Relative(s.configOrigin); inside {
		configured.File = relative
	}
	return patch.CommandsFor(configured, tests, m.Projects, paths)
}
