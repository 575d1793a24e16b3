package featuremap

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/derived"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// SmallTreeFiles is the size below which a whole map is about as quick as a part.
const SmallTreeFiles = 200

// OfChange is OfCheckout for a run that reads only a change. Unless the tree has fewer files
// than wholeBelow, it maps and reads the records of only the folders that the change touches.
func OfChange(ctx context.Context, s *session.Session, wholeBelow int) (*Map, error) {
	snapshot, err := s.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if len(snapshot.Paths()) < wholeBelow {
		return mapWhole(ctx, s, false, func() (*repo.Snapshot, error) { return snapshot, nil })
	}
	m := &Map{Snapshot: snapshot, Stored: map[string]state.Feature{}, outlines: map[string]featureOutline{}}
	if err := mapTouched(ctx, s, m); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// featureOutline is what a partial map knows of every stored feature.
type featureOutline struct {
	title   string
	retired bool
}

// The roles of a stored feature in a map.
const (
	roleMapped  = "mapped"
	roleKept    = "kept"
	roleRetired = "retired"
)

func roleOf(record *state.Feature) string {
	switch {
	case record.Status == state.FeatureSkipped:
		return roleRetired
	case record.Source != mapper.Source:
		return roleKept
	default:
		return roleMapped
	}
}

func mapTouched(ctx context.Context, s *session.Session, m *Map) error {
	summaries, err := derived.Summarizer[state.Feature]{
		Name: "features-1", Table: s.Store.Features(), Tolerate: s.TolerateUnreadable,
		Summarize: func(f *state.Feature) (string, []string) { return f.ID, []string{roleOf(f), f.Title} },
	}.All(ctx, s.Cache())
	var keptIDs []string
	for _, summary := range summaries {
		role := summary.Fields.Next()
		if m.outlines[summary.ID] = (featureOutline{summary.Fields.Next(), role == roleRetired}); role == roleKept {
			keptIDs = append(keptIDs, summary.ID)
		}
	}
	var keep []state.Feature
	if err == nil {
		keep, err = session.GetAll(ctx, s, s.Store.Features(), keptIDs)
	}
	if err != nil {
		return fmt.Errorf("read the features: %w", err)
	}
	if err := mapWith(ctx, s, mapper.MapChange, m, keep); err != nil {
		return err
	}
	for id, feature := range m.ByID {
		stored, err := session.GetAll(ctx, s, s.Store.Features(), []string{id})
		if err != nil {
			return fmt.Errorf("read the features: %w", err)
		}
		for _, record := range stored {
			// A whole map may have found these in other folders.
			if m.Stored[id] = record; !feature.Kept && slices.Equal(record.OwnedFiles, feature.Record.OwnedFiles) {
				feature.Record.ContextFiles, feature.Record.Tests = record.ContextFiles, record.Tests
			}
		}
	}
	return nil
}

// Title returns the title of a stored feature, and whether there is one.
func (m *Map) Title(id string) (string, bool) {
	if record, found := m.Stored[id]; found {
		return record.Title, true
	}
	outline, found := m.outlines[id]
	return outline.title, found
}

// Count returns the number of features. Beyond its own folders, a partial map counts the stored ones.
func (m *Map) Count() int {
	count := len(m.Features)
	for id, outline := range m.outlines {
		if !outline.retired && m.ByID[id] == nil {
			count++
		}
	}
	return count
}
