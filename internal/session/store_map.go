package session

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/state"
)

// MapChanges holds the ids of the records that differ from this checkout's map.
type MapChanges struct{ Added, Changed, Stale []string }

// Compare finds what must be written. Features that others made are left as they are,
// and are retired only if replaceOthers is set: their files may be on another branch.
func (m *CheckoutMap) Compare(replaceOthers bool) MapChanges {
	var changes MapChanges
	for _, feature := range m.Features {
		id := feature.Record.ID
		stored, found := m.Stored[id]
		switch {
		case !found:
			changes.Added = append(changes.Added, id)
		case stored.Status == state.FeatureSkipped || !feature.Kept && !sameDescription(stored, feature.Record):
			changes.Changed = append(changes.Changed, id)
		}
	}
	for id, stored := range m.Stored {
		if m.ByID[id] == nil && stored.Status != state.FeatureSkipped && (replaceOthers || stored.Source == mapper.Source) {
			changes.Stale = append(changes.Stale, id)
		}
	}
	slices.Sort(changes.Stale)
	return changes
}

func sameDescription(a, b state.Feature) bool {
	return a.Title == b.Title && a.Summary == b.Summary && a.Kind == b.Kind && a.Source == b.Source &&
		a.Confidence == b.Confidence && slices.Equal(a.Entrypoints, b.Entrypoints) &&
		slices.Equal(a.OwnedFiles, b.OwnedFiles) && slices.Equal(a.ContextFiles, b.ContextFiles) &&
		slices.Equal(a.Tests, b.Tests) && slices.Equal(a.Tags, b.Tags) && slices.Equal(a.TrustBoundaries, b.TrustBoundaries)
}

// Describe copies what the mapper knows into a record, and nothing that a review wrote.
func Describe(record *state.Feature, from state.Feature) {
	record.ID, record.Title, record.Summary = from.ID, from.Title, from.Summary
	record.Kind, record.Source, record.Confidence = from.Kind, from.Source, from.Confidence
	record.Entrypoints, record.OwnedFiles, record.ContextFiles = from.Entrypoints, from.OwnedFiles, from.ContextFiles
	record.Tests, record.Tags, record.TrustBoundaries = from.Tests, from.Tags, from.TrustBoundaries
}

// StoreMap writes the changes. Each record is changed under its guard, so that a
// review which commits meanwhile loses nothing. known is nil if the findings are not yet read.
func (s *Session) StoreMap(ctx context.Context, m *CheckoutMap, changes MapChanges, known *findings.Known) error {
	ids := slices.Concat(changes.Added, changes.Changed, changes.Stale)
	if len(ids) == 0 {
		return nil
	}
	err := s.Store.Features().Upsert(ctx, ids, func(id string, record *state.Feature) error {
		feature := m.ByID[id]
		switch {
		case feature != nil:
			Describe(record, feature.Record)
			if record.Status == state.FeatureSkipped {
				record.Status = state.FeaturePending
			}
		case record.ID != "" && record.Status != state.FeatureClaimed:
			record.Status = state.FeatureSkipped
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("write the features: %w", err)
	}
	switch {
	case m.IsPartial():
		var paths []string
		for i := range m.Features {
			paths = append(paths, PathsOf(&m.Features[i])...)
		}
		err = s.LoadFindingsIn(ctx, paths)
	case known == nil || s.catalog != nil:
		known, err = s.LoadFindings(ctx, m.Snapshot)
	}
	if err != nil {
		return err
	}
	return s.moveFindings(ctx, m, known)
}

// moveFindings gives each finding to the feature that now owns the code it cites.
func (s *Session) moveFindings(ctx context.Context, m *CheckoutMap, known *findings.Known) error {
	ownerOf, gained, touched := map[string]string{}, map[string][]string{}, map[string]bool{}
	for _, finding := range known.All() {
		if m.IsPartial() && known.View.IsOfAnotherBranch(finding) {
			continue // A search for its code would be in vain.
		}
		place, holds := known.Index.Locate(*finding)
		owner, owned := m.Owner(place.Path)
		if !holds || !owned || m.ByID[owner.Record.ID] == nil {
			continue
		}
		id := owner.Record.ID
		if id != finding.FeatureID || !slices.Contains(m.Stored[id].FindingIDs, finding.ID) {
			ownerOf[finding.ID], gained[id] = id, append(gained[id], finding.ID)
			touched[id], touched[finding.FeatureID] = true, true
		}
	}
	maps.DeleteFunc(touched, func(id string, _ bool) bool {
		_, stored := m.Title(id)
		return m.ByID[id] == nil && !stored
	})
	err := s.Store.Findings().Upsert(ctx, slices.Sorted(maps.Keys(ownerOf)), func(id string, finding *state.Finding) error {
		if finding.ID != "" {
			finding.FeatureID = ownerOf[id]
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("move findings to their features: %w", err)
	}
	err = s.Store.Features().Upsert(ctx, slices.Sorted(maps.Keys(touched)), func(id string, record *state.Feature) error {
		if record.ID != "" {
			others := slices.DeleteFunc(record.FindingIDs, func(finding string) bool { return ownerOf[finding] != "" })
			record.FindingIDs = slices.Concat(others, gained[id])
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("list findings in their features: %w", err)
	}
	return nil
}
