package workflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// FindingDetail is a finding with everything that hangs on it.
type FindingDetail struct {
	Item Item
	// Holds is false if the code that the finding cites is not in this checkout.
	Holds bool
	// Feature is nil if its record is gone.
	Feature *state.Feature
	// Validation lists the commands that would check a fix.
	Validation []string
	Patches    []state.Patch
}

// Show returns one finding.
func (w *Workspace) Show(ctx context.Context, findingID string) (*FindingDetail, error) {
	s, err := w.beginInitialized(ctx)
	if err != nil {
		return nil, err
	}
	defer s.end()
	v, err := s.survey(ctx, false)
	if err != nil {
		return nil, err
	}
	defer v.close()
	return s.detail(ctx, v, findingID)
}

func (s *session) detail(ctx context.Context, v *survey, findingID string) (*FindingDetail, error) {
	stored, err := s.store.Findings().Get(ctx, findingID)
	if err != nil {
		return nil, lookupError("finding", findingID, err)
	}
	out := &FindingDetail{Patches: []state.Patch{}}
	known := &knownFindings{index: anchor.NewIndex(v.snapshot, []state.Finding{stored})}
	out.Item.Finding, out.Holds = known.current(&stored)
	if feature, err := s.store.Features().Get(ctx, stored.FeatureID); err == nil {
		out.Feature, out.Item.FeatureTitle = &feature, feature.Title
	} else {
		s.warn(fmt.Sprintf("feature %s: %v", stored.FeatureID, err))
	}
	out.Validation = s.validationCommands(v, out.Feature, []string{citedPath(&out.Item.Finding)}).All()
	for _, id := range stored.LinkedPatchAttemptIDs {
		if attempt, err := s.store.Patches().Get(ctx, id); err == nil {
			out.Patches = append(out.Patches, attempt)
		} else {
			s.warn(fmt.Sprintf("patch %s: %v", id, err))
		}
	}
	return out, nil
}

// validationCommands lists the commands that check a change to paths, for a feature that may be nil.
func (s *session) validationCommands(v *survey, feature *state.Feature, paths []string) patch.Commands {
	var tests []state.TestRef
	if feature != nil {
		tests = feature.Tests
	}
	return patch.CommandsFor(s.settings.File.Commands, tests, v.Projects, paths)
}

// Next returns the worst finding that holds for this checkout, or nil if there is none.
// The filter's status defaults to open.
func (w *Workspace) Next(ctx context.Context, filter Filter) (*Item, error) {
	filter.Status = cmp.Or(filter.Status, state.FindingOpen)
	out, err := w.Report(ctx, ReportOptions{Filter: filter})
	if err != nil {
		return nil, err
	}
	for _, item := range out.Items {
		if !item.Refuted() {
			return &item, nil
		}
	}
	return nil, nil
}

// maxNoteBytes bounds a triage note.
const maxNoteBytes = 16 << 10

// Triage records a person's decision. False-positive and wont-fix hold on every branch;
// fixed holds only for the content that the cited file has now.
func (w *Workspace) Triage(ctx context.Context, findingID string, status state.FindingStatus, note string) (state.Finding, error) {
	if _, err := config.ParseEnum("--status", string(status), status.Values()); err != nil {
		return state.Finding{}, err
	}
	if len(note) > maxNoteBytes {
		return state.Finding{}, config.Invalid("--note takes at most %d bytes, not %d", maxNoteBytes, len(note))
	}
	s, err := w.beginInitialized(ctx)
	if err != nil {
		return state.Finding{}, err
	}
	defer s.end()
	snapshot, err := s.snapshot(ctx)
	if err != nil {
		return state.Finding{}, err
	}
	defer snapshot.Close()
	finding, err := s.store.Findings().Update(ctx, findingID, func(f *state.Finding) error {
		decide(f, snapshot, state.Decision{Kind: state.DecisionTriage, Status: status, Note: state.OptionalString(s.redact(note))})
		if status == state.FindingOpen && !needsAttention(f) {
			f.Verification = nil // A person overrules the second pass.
		}
		return nil
	})
	if err != nil {
		return finding, lookupError("finding", findingID, err)
	}
	s.refreshFeature(ctx, snapshot, finding.FeatureID)
	return finding, nil
}

// decide applies a decision to a finding that is read under its guard.
func decide(f *state.Finding, snapshot *repo.Snapshot, decision state.Decision) {
	f.FixedIn = ""
	if decision.Status == state.FindingFixed {
		place, holds := anchor.NewIndex(snapshot, []state.Finding{*f}).Locate(*f)
		if f.FixedIn = place.File; !holds {
			f.FixedIn, _ = snapshot.Digest(citedPath(f)) // A deleted file has none.
		}
	}
	decision.CreatedAt = state.Now()
	decision.File, _ = snapshot.Digest(citedPath(f))
	f.Status, f.History = decision.Status, append(f.History, decision)
}

// refreshFeature keeps a finished feature's status in step with its findings. The
// status is only a summary, so a failure is a warning.
func (s *session) refreshFeature(ctx context.Context, snapshot *repo.Snapshot, featureID string) {
	known := &knownFindings{index: anchor.NewIndex(snapshot, nil)}
	_, err := s.store.Features().Update(ctx, featureID, func(feature *state.Feature) error {
		if !slices.Contains(finishedStatuses, feature.Status) {
			return nil
		}
		open := slices.ContainsFunc(feature.FindingIDs, func(id string) bool {
			stored, err := s.store.Findings().Get(ctx, id)
			finding, holds := known.current(&stored)
			return err == nil && holds && needsAttention(&finding)
		})
		if open {
			feature.Status = state.FeatureNeedsFix
		} else if feature.Status == state.FeatureNeedsFix {
			feature.Status = state.FeatureReviewed
		}
		return nil
	})
	if err != nil {
		s.warn(fmt.Sprintf("the status of feature %s was not updated: %v", featureID, err))
	}
}
