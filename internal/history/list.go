package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/session"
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
func NewReport(s *session.Session) *report.Report {
	return &report.Report{Program: s.Options.Program, Version: s.Options.Version, Commit: s.Head.Commit, Prefix: s.Checkout.Prefix}
}

// Items lists the stored findings that keep accepts, worst first.
func (h *Findings) Items(ctx context.Context, keep func(f *state.Finding, holds bool) bool) ([]report.Item, error) {
	s := h.session
	titles := map[string]string{}
	if err := s.Store.Features().Each(ctx, func(feature state.Feature) { titles[feature.ID] = feature.Title }); err != nil {
		return nil, fmt.Errorf("read the features: %w", err)
	}
	all := h.All()
	items := make([]report.Item, 0, len(all))
	for _, stored := range all {
		if finding, holds := h.Current(stored); keep(&finding, holds) {
			items = append(items, report.Item{Finding: finding, FeatureTitle: titles[finding.FeatureID]})
		}
	}
	items = h.WithoutTwins(items)
	report.Sort(items)
	return items, nil
}

// Matcher checks a filter against the state, so that a slip is an error and not an empty list.
func Matcher(ctx context.Context, s *session.Session, filter Filter) (func(*state.Finding) bool, error) {
	if filter.Feature != "" {
		_, err := s.Store.Features().Get(ctx, filter.Feature)
		if err = s.TolerateUnreadable(err); err != nil {
			return nil, session.LookupError("feature", filter.Feature, err)
		}
	}
	inProject := func(*state.Finding) bool { return true }
	if filter.Project != "" {
		m, err := featuremap.OfCheckout(ctx, s, false)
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

// ReadOne reads the finding that a person names.
func (h *Findings) ReadOne(ctx context.Context, id string) (*state.Finding, error) {
	record, err := h.session.Store.Findings().Get(ctx, id)
	if err != nil {
		return nil, session.LookupError("finding", id, err)
	}
	err = h.add(ctx, []state.Finding{record})
	stored, _ := h.Get(id)
	return stored, err
}

// WithoutTwins keeps one of the findings that several changes with the same lines have made of one problem:
// that which was reported on these very files, or else in their history, or else last.
func (h *Findings) WithoutTwins(items []report.Item) []report.Item {
	rank := func(f *state.Finding) string {
		sighting := cmp.Or(h.Version.Sighting(f), &state.Grounds{})
		isOnBranch := strings.HasSuffix(f.Change, findings.BranchName("", h.session.Head.Branch))
		return fmt.Sprint(isOnBranch, sighting.Tree == h.Version.Tree, h.Version.Past.Has(sighting.Commit), f.UpdatedAt)
	}
	type problem struct{ path, code, title string }
	problemOf := func(f *state.Finding) problem {
		return problem{findings.CitedPath(f), cmp.Or(f.Anchor, &state.Anchor{}).Code, f.Title}
	}
	best := map[problem]*state.Finding{}
	for i := range items {
		if f := &items[i].Finding; f.Change != "" && (best[problemOf(f)] == nil || rank(best[problemOf(f)]) < rank(f)) {
			best[problemOf(f)] = new(*f)
		}
	}
	return slices.DeleteFunc(items, func(item report.Item) bool {
		return item.Finding.Change != "" && item.Finding.Change != best[problemOf(&item.Finding)].Change
	})
}

// Detail reads one finding as it stands in the checkout.
func (h *Findings) Detail(ctx context.Context, m *featuremap.Map, findingID string) (*FindingDetail, error) {
	s := h.session
	stored, err := h.ReadOne(ctx, findingID)
	if err != nil {
		return nil, err
	}
	out := &FindingDetail{Patches: []state.Patch{}}
	out.Item.Finding, out.Holds = h.Current(stored)
	if feature, err := s.Store.Features().Get(ctx, stored.FeatureID); err == nil {
		out.Feature, out.Item.FeatureTitle = &feature, feature.Title
	} else {
		s.Warn(fmt.Sprintf("feature %s: %v", stored.FeatureID, err))
	}
	out.Validation = ValidationCommands(ctx, s, m, out.Feature, []string{findings.CitedPath(&out.Item.Finding)}).All()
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
func ValidationCommands(ctx context.Context, s *session.Session, m *featuremap.Map, feature *state.Feature, paths []string) patch.Commands {
	var tests []state.TestRef
	if feature != nil {
		tests = feature.Tests
		// The record may come from the map of a change, which sees no test in another folder.
		if mapped := m.ByID[feature.ID]; mapped != nil {
			tests = mapped.Record.Tests
		}
	}
	project, _ := s.Store.Project(ctx) // Without the record, only what is detected now counts as detected.
	configured := patch.Configured{Commands: s.Settings.File.Commands, File: s.ConfigOrigin, Detected: []state.Commands{project.Detected.Commands, m.Detected.Commands}}
	if relative, inside := s.Relative(s.ConfigOrigin); inside {
		configured.File = relative
	}
	return patch.CommandsFor(configured, tests, m.Projects, paths)
}
