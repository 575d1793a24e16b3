package workflow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// knownFindings is the stored findings as one checkout sees them.
type knownFindings struct {
	index *anchor.Index
	// forged holds the ids of records that the change under review wrote itself.
	forged map[string]bool

	mu   sync.Mutex
	byID map[string]*state.Finding
}

func (s *session) loadFindings(ctx context.Context, snapshot *repo.Snapshot) (*knownFindings, error) {
	records, err := s.store.Findings().All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the findings: %w", err)
	}
	known := &knownFindings{
		index: anchor.NewIndex(snapshot, records), byID: make(map[string]*state.Finding, len(records)),
		forged: map[string]bool{},
	}
	for i := range records {
		known.byID[records[i].ID] = &records[i]
	}
	if s.diff == nil {
		return known, nil
	}
	names, err := s.trackedStateInScope(ctx)
	for _, name := range names {
		if id, found := strings.CutPrefix(name, "findings/"); found {
			known.forged[strings.TrimSuffix(id, ".json")] = true
		}
	}
	return known, err
}

// trackedStateInScope lists the files of the state directory that git tracks: in a
// diff-scoped run, only those that the change wrote.
func (s *session) trackedStateInScope(ctx context.Context) ([]string, error) {
	names := slices.Sorted(maps.Keys(s.place.tracked))
	if len(names) == 0 || s.diff == nil || s.diff.Base == "" {
		return names, nil
	}
	changed, err := s.checkout.ChangedBetween(ctx, s.diff.Base, s.head.Commit)
	if err != nil {
		return nil, fmt.Errorf("compare the tracked state with the base: %w", err)
	}
	slices.Sort(changed)
	return slices.DeleteFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(changed, s.place.inCheckout+"/"+name)
		return !found
	}), nil
}

func (k *knownFindings) get(id string) (*state.Finding, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	finding, found := k.byID[id]
	return finding, found
}

// all returns the findings in the order of their ids.
func (k *knownFindings) all() []*state.Finding {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.SortedFunc(maps.Values(k.byID), func(a, b *state.Finding) int { return strings.Compare(a.ID, b.ID) })
}

func (k *knownFindings) add(findings ...state.Finding) {
	k.index.Add(findings...)
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, finding := range findings {
		k.byID[finding.ID] = &finding
	}
}

// catchUp reads those of ids that another run stored since, and returns the ones that are gone or unreadable.
func (s *session) catchUp(ctx context.Context, known *knownFindings, ids []string) (lost []string, err error) {
	for _, id := range ids {
		if known.index.Knows(id) {
			continue
		}
		finding, err := s.store.Findings().Get(ctx, id)
		switch {
		case err == nil:
			known.add(finding)
		case errors.Is(err, state.ErrNotFound), errors.Is(err, state.ErrInvalidID), s.tolerateUnreadable(err) == nil:
			lost = append(lost, id)
		default:
			return nil, fmt.Errorf("read finding %s: %w", id, err)
		}
	}
	return lost, nil
}

// current returns a finding as it stands in this checkout, or false if the code that it cites is not here.
func (k *knownFindings) current(stored *state.Finding) (state.Finding, bool) {
	finding := *stored
	place, holds := k.index.Locate(finding)
	if holds {
		finding = anchor.Current(finding, place)
	}
	if check := finding.Verification; check != nil && holds && check.File != place.File {
		finding.Verification = nil
	}
	if k.forged[finding.ID] {
		finding.Status, finding.Verification = state.FindingOpen, nil
	}
	return finding, holds
}

// needsAttention reports whether a finding is unresolved and no second pass refuted it.
func needsAttention(finding *state.Finding) bool {
	return finding.Status.Unresolved() && (finding.Verification == nil || finding.Verification.Outcome != state.Refuted)
}

// citedPath is the file that a finding is about.
func citedPath(finding *state.Finding) string {
	if len(finding.Evidence) == 0 {
		return ""
	}
	return finding.Evidence[0].Path
}

// refreshFindings reads new findings, and new decisions on the known ones. What a known one
// says and cites stays: a run on another branch may have reported it otherwise since.
func (s *session) refreshFindings(ctx context.Context, known *knownFindings) error {
	err := s.store.Findings().Each(ctx, func(record state.Finding) {
		old, found := known.get(record.ID)
		if !found {
			known.add(record)
		} else if old.Status != record.Status || len(old.History) != len(record.History) {
			decided := *old
			decided.Status, decided.History, decided.FixedIn = record.Status, record.History, record.FixedIn
			if record.Verification == nil {
				decided.Verification = nil
			}
			known.add(decided)
		}
	})
	if err != nil {
		return fmt.Errorf("read the findings: %w", err)
	}
	return nil
}
