package pullrequest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/state"
)

// Restore gives a store what a pull request remembers, so that a lost state loses no reading, finding or dismissal.
// A person's later decision in the store stands.
func Restore(ctx context.Context, store *state.Store, d *forge.Discussion) error {
	for _, finding := range d.Decided {
		if err := storeDecision(ctx, store, finding); err != nil {
			return fmt.Errorf("restore the decision on %.80q: %w", finding.ID, err)
		}
	}
	return history.SaveRecord(ctx, store, d.Record)
}

// storeDecision adds a finding's last decision to its stored copy, and stores the finding if there is none.
func storeDecision(ctx context.Context, store *state.Store, finding state.Finding) error {
	return store.Findings().Upsert(ctx, []string{finding.ID}, func(_ string, stored *state.Finding) error {
		if stored.ID == "" {
			*stored = finding
		}
		stored.AddDecisions(finding.History[len(finding.History)-1])
		return nil
	})
}

// storeTriage stores a person's decision on a finding of a report, and returns the finding with it.
// Its grounds are the report that the person saw, so no checkout is needed.
func (r *Responder) storeTriage(ctx context.Context, seen state.Finding, decision state.Decision) (state.Finding, error) {
	store, record := r.Store, r.Discussion.Record
	if record.Has(seen.ID) {
		seen.Change = record.Name
	}
	decision.Kind, decision.CreatedAt = state.DecisionTriage, state.Now()
	// It follows the decisions that the person saw, whatever the clocks of the hosts that made those.
	for _, earlier := range seen.History {
		if at, known := earlier.CreatedAt.Time(); known && decision.CreatedAt <= earlier.CreatedAt {
			decision.CreatedAt = state.TimestampOf(at.Add(time.Millisecond))
		}
	}
	if findings.IsDismissal(decision.Status) {
		// The dismissal of a finding that the base has counts elsewhere only once this commit has merged.
		decision.Grounds = &state.Grounds{Severity: seen.Severity, Commit: r.Report.Commit, Change: seen.Change != record.Name}
		if len(seen.Sightings) > 0 {
			decision.Grounds.Cited = seen.Sightings[len(seen.Sightings)-1].Cited
		}
	}
	if seen.Anchor != nil {
		decision.File = seen.Anchor.File
	}
	// An attempt that was cut off may have come this far.
	stored, _ := store.Findings().Get(ctx, seen.ID)
	for _, copied := range []*state.Finding{&stored, &seen} {
		last := findings.StandingTriage(copied)
		if last != nil && last.Status == copied.Status && last.Status == decision.Status && last.Note == decision.Note &&
			(last.Grounds == nil || last.Grounds.Severity == seen.Severity) {
			decision = *last
		}
	}
	seen.History = slices.DeleteFunc(slices.Clone(seen.History), func(d state.Decision) bool { return d.CreatedAt == decision.CreatedAt })
	seen.Status, seen.History = decision.Status, append(seen.History, decision)
	err := storeDecision(ctx, store, seen)
	decided := &findings.Record{Name: record.Name, Findings: []state.Finding{seen}}
	if seen.Change != record.Name {
		decided.Findings, decided.Lessons = nil, []findings.Lesson{findings.LessonOf(&seen, &decision, record.Name)}
	}
	if err == nil {
		err = history.SaveRecord(ctx, store, decided)
	}
	if err != nil {
		return seen, fmt.Errorf("record the decision: %w", err)
	}
	return seen, nil
}
