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
	Index *anchor.Index
	// Forged holds the ids of records that the change under review wrote itself.
	Forged map[string]bool

	mu   sync.Mutex
	byID map[string]*state.Finding
}

// NewKnown relates stored findings to a tree.
func NewKnown(tree anchor.Tree, records []state.Finding) *Known {
	known := &Known{Index: anchor.NewIndex(tree, records), Forged: map[string]bool{}, byID: make(map[string]*state.Finding, len(records))}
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

// Current returns a finding as it stands in this checkout, or false if the code that it cites is not here.
func (k *Known) Current(stored *state.Finding) (state.Finding, bool) {
	finding := *stored
	place, holds := k.Index.Locate(finding)
	if holds {
		finding = anchor.Current(finding, place)
	}
	if check := finding.Verification; check != nil && holds && check.File != place.File {
		finding.Verification = nil
	}
	if k.Forged[finding.ID] {
		finding.Status, finding.Verification = state.FindingOpen, nil
	}
	return finding, holds
}

// IsDismissed reports whether a person has ruled that a finding needs no fix.
func (k *Known) IsDismissed(finding *state.Finding) bool {
	stored, found := k.Get(finding.ID)
	return found && !k.Forged[finding.ID] && (stored.Status == state.FindingFalsePositive || stored.Status == state.FindingWontFix)
}
