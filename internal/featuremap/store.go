package featuremap

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// Differences holds the ids of the records that differ from this checkout's map.
type Differences struct{ Added, Changed, Stale []string }

// Any reports whether there is something to write.
func (d Differences) Any() bool { return len(d.Added)+len(d.Changed)+len(d.Stale) > 0 }

// Compare finds what must be written. Features that others made are left as they are,
// and are retired only if replaceOthers is set: their files may be on another branch.
func (m *Map) Compare(replaceOthers bool) Differences {
	var changes Differences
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

// Store writes the changes. Each record is changed under its guard, so that a
// review which commits meanwhile loses nothing.
func Store(ctx context.Context, s *session.Session, m *Map, changes Differences) error {
	ids := slices.Concat(changes.Added, changes.Changed, changes.Stale)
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
	return nil
}

// IsFinished reports whether a feature with this status has had its review.
func IsFinished(status state.FeatureStatus) bool {
	return slices.Contains([]state.FeatureStatus{state.FeatureReviewed, state.FeatureNeedsFix, state.FeatureFixed, state.FeatureRevalidated}, status)
}
