package history

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// moveToOwners gives each finding to the feature that now owns the code it cites.
func (h *Findings) moveToOwners(ctx context.Context, m *featuremap.Map) error {
	s := h.session
	if h.catalog != nil {
		var paths []string
		for i := range m.Features {
			paths = append(paths, featuremap.PathsOf(&m.Features[i])...)
		}
		if err := h.loadIn(ctx, paths); err != nil {
			return err
		}
	}
	ownerOf, gained, touched := map[string]string{}, map[string][]string{}, map[string]bool{}
	for _, finding := range h.All() {
		if h.Version.IsOfAnotherBranch(finding) {
			continue // A search for its code would be in vain.
		}
		place, holds := h.Index.Locate(*finding)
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

// StoreMap writes a map's differences, and gives the stored findings to their new owners. stored is nil if they are not yet read.
func StoreMap(ctx context.Context, s *session.Session, m *featuremap.Map, changes featuremap.Differences, stored *Findings) (err error) {
	if !changes.Any() {
		return nil
	}
	if err := featuremap.Store(ctx, s, m, changes); err != nil {
		return err
	}
	if stored == nil {
		if stored, err = Load(ctx, s, m.Snapshot); err != nil {
			return err
		}
	}
	return stored.moveToOwners(ctx, m)
}
