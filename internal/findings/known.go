package findings

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/state"
)

// Known is stored findings as one version sees them. It is safe for concurrent use.
type Known struct {
	Version *Version
	// Index holds those whose change is present here, so that no report is taken for another branch's finding.
	Index *anchor.Index

	mu   sync.Mutex
	byID map[string]*state.Finding
}

// NewKnown relates stored findings to a version. They must have passed [Convert].
func NewKnown(version *Version, records ...state.Finding) *Known {
	known := &Known{Version: version, Index: anchor.NewIndex(version.Files, nil), byID: make(map[string]*state.Finding, len(records))}
	known.Index.Reserve(known.Has)
	known.Add(records...)
	return known
}

// Get returns a finding as it is stored. The caller must not change it.
func (k *Known) Get(id string) (*state.Finding, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	finding, found := k.byID[id]
	return finding, found
}

// Has reports whether a finding was added.
func (k *Known) Has(id string) bool {
	_, found := k.Get(id)
	return found
}

// All returns the findings in the order of their ids.
func (k *Known) All() []*state.Finding {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.SortedFunc(maps.Values(k.byID), func(a, b *state.Finding) int { return strings.Compare(a.ID, b.ID) })
}

// Add inserts findings, or replaces those with the same id. It keeps the list.
func (k *Known) Add(findings ...state.Finding) {
	for i := range findings {
		if k.Version.causes != nil || !k.Version.IsOfAnotherBranch(&findings[i]) {
			k.Index.Add(findings[i])
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for i := range findings {
		k.byID[findings[i].ID] = &findings[i]
	}
}

// Current returns a finding as it stands in this version. It does not hold here
// if the code that it cites is missing, or the change that brought it.
func (k *Known) Current(stored *state.Finding) (finding state.Finding, holds bool) {
	finding = *stored
	sighting := k.Version.Sighting(stored)
	var place anchor.Place
	if sighting != nil || len(stored.Sightings) == 0 {
		place, holds = k.Index.Locate(finding)
	}
	isOfThisBranch := k.Version.Branch != "" && strings.HasSuffix(stored.Change, BranchName("", k.Version.Branch))
	if !holds && isOfThisBranch {
		place = k.Version.placeByMarks(stored)
		holds = place.Path != ""
	}
	// A finding about a file that a change deleted, or made a link, cites no code. It holds where the change does.
	holds = holds || sighting != nil && sighting.Change && stored.Anchor == nil && !k.Version.Files.Has(CitedPath(stored))
	if holds {
		finding = anchor.Current(finding, place)
	}
	if sighting != nil && slices.ContainsFunc(stored.Sightings, func(s state.Grounds) bool { return s.Change }) {
		finding.Severity = sighting.Severity // Another branch may have reported it since.
	}
	if check := finding.Verification; check != nil && (isUpheld(stored, place.File) || holds && !k.Version.bearsOut(check, place.File)) {
		finding.Verification = nil
	}
	finding.Status, _ = k.Version.statusOf(stored, claim{severity: finding.Severity, file: place.File, sighting: sighting})
	Regrade(&finding)
	// On its own branch, what a round left open is listed while the change is as that round saw it, even if the cited lines are gone.
	isLeftOpen := isOfThisBranch && stored.Status.Unresolved() && finding.Status.Unresolved()
	return finding, holds || isLeftOpen && sighting != nil && k.Version.hasWholeChange(sighting)
}

// Overall returns a finding as it stands for a whole repository whose main branch this version is. One of a change
// that has not merged stands as that change left it, and one whose code is gone counts as fixed.
func (k *Known) Overall(stored *state.Finding) state.Finding {
	finding, holds := k.Current(stored)
	hasMerged := slices.ContainsFunc(stored.Sightings, func(s state.Grounds) bool { return k.Version.Past.Has(s.Commit) })
	switch {
	case holds:
	case k.Version.IsOfAnotherBranch(stored) && !hasMerged:
		return *stored
	case finding.Status.Unresolved():
		finding.Status = state.FindingFixed
	}
	return finding
}

// bearsOut reports whether a second pass still speaks of this version. One that was made
// in a change is that change's to end, and goes with the change where it merges.
func (v *Version) bearsOut(check *state.Verification, file string) bool {
	return check.Basis != "" || check.File == file && (check.Tree == "" || v.isTree(check.Tree))
}
