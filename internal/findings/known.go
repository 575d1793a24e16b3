// Package findings decides what reported findings amount to: which are the same, which are
// kept, what people's decisions cover, and the verdict. It runs no program and touches no store.
package findings

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/state"
)

// Known is the stored findings as one checkout sees them.
type Known struct {
	View  *View
	Index *anchor.Index
	// Forged holds the ids of records that the change under review wrote itself.
	Forged map[string]bool

	mu   sync.Mutex
	byID map[string]*state.Finding
}

// NewKnown relates stored findings to a tree.
func NewKnown(view *View, records []state.Finding) *Known {
	known := &Known{View: view, Index: anchor.NewIndex(view.Tree, records), Forged: map[string]bool{}, byID: make(map[string]*state.Finding, len(records))}
	if view.History != nil {
		known.Index.Follow = view.History.Follow
	}
	for i := range records {
		known.byID[records[i].ID] = &records[i]
	}
	return known
}

// Get returns a finding as it is stored. The caller must not change it.
func (k *Known) Get(id string) (*state.Finding, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	finding, found := k.byID[id]
	return finding, found
}

// All returns the findings in the order of their ids.
func (k *Known) All() []*state.Finding {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.SortedFunc(maps.Values(k.byID), func(a, b *state.Finding) int { return strings.Compare(a.ID, b.ID) })
}

// Add inserts findings, or replaces those with the same id.
func (k *Known) Add(findings ...state.Finding) {
	k.Index.Add(findings...)
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, finding := range findings {
		k.byID[finding.ID] = &finding
	}
}

// trusted returns a stored finding, unless the change under review wrote it.
func (k *Known) trusted(id string) (*state.Finding, bool) {
	stored, found := k.Get(id)
	return stored, found && !k.Forged[id]
}

// Current returns a finding as it stands in this checkout. It does not hold here
// if the code that it cites is missing, or the change that brought it.
func (k *Known) Current(stored *state.Finding) (finding state.Finding, holds bool) {
	finding = *stored
	sighting := k.View.Sighting(stored)
	var place anchor.Place
	if sighting != nil || len(stored.Sightings) == 0 {
		place, holds = k.Index.Locate(finding)
	}
	// A finding about a file that a change deleted, or made a link, cites no code. It holds where the change does.
	holds = holds || sighting != nil && sighting.Change && stored.Anchor == nil && !k.View.Tree.Has(CitedPath(stored))
	if holds {
		finding = anchor.Current(finding, place)
	}
	if sighting != nil && slices.ContainsFunc(stored.Sightings, func(s state.Grounds) bool { return s.Change }) {
		finding.Severity = sighting.Severity // Another branch may have reported it since.
	}
	if check := finding.Verification; check != nil && holds && (check.File != place.File || check.Tree != "" && !k.View.isTree(check.Tree)) {
		finding.Verification = nil
	}
	finding.Status, _ = k.View.statusOf(stored, claim{severity: finding.Severity, file: place.File, sighting: sighting})
	if k.Forged[finding.ID] {
		finding.Status, finding.Verification = state.FindingOpen, nil
	}
	return finding, holds
}
