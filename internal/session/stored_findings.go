package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// LoadFindings reads every stored finding.
func (s *Session) LoadFindings(ctx context.Context, snapshot *repo.Snapshot) (*findings.Known, error) {
	records, err := s.Store.Findings().All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the findings: %w", err)
	}
	known := findings.NewKnown(s.View(ctx, snapshot), records)
	s.expectCommitsOf(records)
	return known, s.markForged(ctx, known)
}

// markForged notes the records that the change under review wrote itself.
func (s *Session) markForged(ctx context.Context, known *findings.Known) error {
	if s.Diff == nil {
		return nil
	}
	names, err := s.TrackedStateInScope(ctx)
	for _, name := range names {
		if id, found := strings.CutPrefix(name, "findings/"); found {
			known.Forged[strings.TrimSuffix(id, ".json")] = true
		}
	}
	return err
}

// TrackedStateInScope lists the files of the state directory that git tracks: in a
// diff-scoped run, only those that the change wrote.
func (s *Session) TrackedStateInScope(ctx context.Context) ([]string, error) {
	if s.Place.InCheckout != "" && s.Base() != "" && (s.Scope.NamesHead() || s.Scope.Staged) {
		return s.stateWrittenByChange(ctx)
	}
	names := slices.Sorted(maps.Keys(s.Place.Tracked))
	if len(names) == 0 || s.Diff == nil || s.Diff.Base == "" {
		return names, nil
	}
	changed, err := s.Checkout.ChangedBetween(ctx, s.Diff.Base, s.Head.Commit)
	if err != nil {
		return nil, fmt.Errorf("compare the tracked state with the base: %w", err)
	}
	slices.Sort(changed)
	return slices.DeleteFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(changed, s.Place.InCheckout+"/"+name)
		return !found
	}), nil
}

// stateWrittenByChange is for a change whose files need not be those that the checkout tracks.
func (s *Session) stateWrittenByChange(ctx context.Context) (names []string, err error) {
	var changed []string
	if s.Scope.Staged {
		changed, err = s.Checkout.StagedPaths(ctx, s.Base())
	} else {
		changed, err = s.Checkout.ChangedBetween(ctx, s.Base(), s.Head.Commit)
	}
	for _, path := range changed {
		if name, inside := strings.CutPrefix(path, s.Place.InCheckout+"/"); inside {
			names = append(names, name)
		}
	}
	return names, err
}

// CatchUp reads those of ids that another run stored since, and returns the ones that are gone or unreadable.
func (s *Session) CatchUp(ctx context.Context, known *findings.Known, ids []string) (lost []string, err error) {
	if err := s.loadListed(ctx, ids); err != nil {
		return nil, err
	}
	for _, id := range ids {
		if known.Index.Knows(id) {
			continue
		}
		finding, err := s.Store.Findings().Get(ctx, id)
		switch {
		case err == nil:
			known.Add(finding)
		case errors.Is(err, state.ErrNotFound), errors.Is(err, state.ErrInvalidID), s.TolerateUnreadable(err) == nil:
			lost = append(lost, id)
		default:
			return nil, fmt.Errorf("read finding %s: %w", id, err)
		}
	}
	return lost, nil
}

// RefreshFindings reads new findings, and new decisions on the known ones. What a known one
// says and cites stays: a run on another branch may have reported it otherwise since.
func (s *Session) RefreshFindings(ctx context.Context, known *findings.Known) error {
	err := s.Store.Findings().Each(ctx, func(record state.Finding) {
		old, found := known.Get(record.ID)
		if !found {
			known.Add(record)
		} else {
			takeDecisions(known, old, &record)
		}
	})
	if err != nil {
		return fmt.Errorf("read the findings: %w", err)
	}
	return nil
}

// RefreshDecisions is RefreshFindings for the findings with these ids.
func (s *Session) RefreshDecisions(ctx context.Context, known *findings.Known, ids []string) error {
	for _, id := range ids {
		old, found := known.Get(id)
		if !found {
			continue
		}
		if record, err := s.Store.Findings().Get(ctx, id); err == nil {
			takeDecisions(known, old, &record)
		} else if !errors.Is(err, state.ErrNotFound) && s.TolerateUnreadable(err) != nil {
			return fmt.Errorf("read finding %s: %w", id, err)
		}
	}
	return nil
}

func takeDecisions(known *findings.Known, old, record *state.Finding) {
	if old.Status == record.Status && len(old.History) == len(record.History) {
		return
	}
	decided := *old
	decided.Status, decided.History, decided.FixedIn = record.Status, record.History, record.FixedIn
	if record.Verification == nil {
		decided.Verification = nil
	}
	known.Add(decided)
}

// RefreshFeature keeps a finished feature's status in step with its findings. The
// status is only a summary, so a failure is a warning.
func (s *Session) RefreshFeature(ctx context.Context, snapshot *repo.Snapshot, featureID string) {
	known := findings.NewKnown(s.View(ctx, snapshot), nil)
	_, err := s.Store.Features().Update(ctx, featureID, func(feature *state.Feature) error {
		if !IsFinished(feature.Status) {
			return nil
		}
		open := slices.ContainsFunc(feature.FindingIDs, func(id string) bool {
			stored, err := s.Store.Findings().Get(ctx, id)
			finding, holds := known.Current(&stored)
			return err == nil && holds && findings.NeedsAttention(&finding)
		})
		if open {
			feature.Status = state.FeatureNeedsFix
		} else if feature.Status == state.FeatureNeedsFix {
			feature.Status = state.FeatureReviewed
		}
		return nil
	})
	if err != nil {
		s.Warn(fmt.Sprintf("the status of feature %s was not updated: %v", featureID, err))
	}
}

// IsFinished reports whether a feature with this status has had its review.
func IsFinished(status state.FeatureStatus) bool {
	return slices.Contains([]state.FeatureStatus{state.FeatureReviewed, state.FeatureNeedsFix, state.FeatureFixed, state.FeatureRevalidated}, status)
}
