package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Change is what the holder of a lease stores.
type Change struct {
	// Findings are what a reviewer reported. Each is merged into the stored finding of its
	// ID, which keeps its history and gains the decisions that it lacks. It is added to the feature's FindingIDs.
	Findings []Finding
	// Feature, if not nil, changes the feature. It sees the feature as now stored but without
	// the marks of the claim, and the Findings as now stored, one for each ID.
	// If it leaves the status alone, the feature ends with its status before the claim.
	Feature func(feature *Feature, findings []Finding)
	// Entry, if not nil, changes something on a shelf. An interrupted commit may have stored it and not the findings, or the reverse.
	Entry *EntryChange
}

// EntryChange is a [Shelf.Update] under a lease.
type EntryChange struct {
	Shelf  ShelfName
	Name   string
	Change func(old []byte) ([]byte, error)
}

// WouldChange reports whether committing change for a feature would alter any record.
// It calls change.Feature as a commit does, but needs no lease and writes nothing.
// It may say true without that call.
func (s *Store) WouldChange(ctx context.Context, featureID string, change Change) (bool, error) {
	if err := checkID(featureID); err != nil {
		return false, err
	}
	unheld := &Lease{store: s, key: key{kindFeatureLease, featureID}, feature: Feature{ID: featureID}}
	edits, err := unheld.editsFor(change, true)
	for _, e := range edits {
		old, err := s.backend.get(ctx, e.key)
		if err != nil {
			return false, err
		}
		if next, err := e.apply(old); err != nil || next.data != nil {
			return err == nil, err
		}
	}
	return false, err
}

// editsFor puts the feature last, since its record is the commit point.
func (l *Lease) editsFor(change Change, release bool) ([]edit, error) {
	hasFeature := l.key.kind == kindFeatureLease
	if change.Feature != nil && !hasFeature {
		return nil, errors.New("this lease has no feature to change")
	}
	ids, reports, err := l.groupReports(change.Findings)
	if err != nil {
		return nil, err
	}
	stored := make([]Finding, len(ids))
	edits := make([]edit, len(ids), len(ids)+1)
	for i, id := range ids {
		edits[i] = l.store.Findings().edit(id, rebuild, func(finding *Finding) error {
			for _, report := range reports[id] {
				finding.absorb(report, l.runID)
			}
			return nil
		}, &stored[i])
	}
	if entry := change.Entry; entry != nil {
		next, err := l.store.Shelf(entry.Shelf).edit(entry.Name, entry.Change)
		if err != nil {
			return nil, err
		}
		edits = append(edits, next)
	}
	if !hasFeature {
		return edits, nil
	}
	return append(edits, l.store.Features().edit(l.key.id, rebuild, func(feature *Feature) error {
		if feature.ID == "" {
			// The record was deleted or damaged under the lease. The result must not go with it.
			*feature = l.feature
		}
		feature.markReleased()
		feature.FindingIDs = union(feature.FindingIDs, ids)
		status := feature.Status
		if change.Feature != nil {
			change.Feature(feature, stored)
		}
		switch {
		case release:
			feature.markReleased()
		case feature.Status == status:
			feature.markClaimed(l.holder)
		default:
			feature.Lock = &l.holder
		}
		return nil
	}, nil)), nil
}

// groupReports refuses a bad finding before any is written.
func (l *Lease) groupReports(findings []Finding) (ids []string, byID map[string][]Finding, err error) {
	byID = make(map[string][]Finding, len(findings))
	for _, report := range findings {
		fallBack(&report.FeatureID, l.feature.ID)
		report.History = slices.Clone(report.History)
		report.complete()
		if err := errors.Join(checkID(report.ID), report.check()); err != nil {
			return nil, nil, fmt.Errorf("finding %.80q: %w", report.ID, err)
		}
		if byID[report.ID] == nil {
			ids = append(ids, report.ID)
		}
		byID[report.ID] = append(byID[report.ID], report)
	}
	return ids, byID, nil
}

// releaseFeature removes the marks of a claim. wasClaimed, if not nil, is told whether there were any.
func (s *Store) releaseFeature(id string, wasClaimed *bool) edit {
	return s.Features().edit(id, skip, func(feature *Feature) error {
		if wasClaimed != nil {
			*wasClaimed = feature.looksClaimed()
		}
		feature.markReleased()
		return nil
	}, nil)
}

func (f *Feature) looksClaimed() bool { return f.Lock != nil || f.Status == FeatureClaimed }
