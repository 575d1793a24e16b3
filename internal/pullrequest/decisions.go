package pullrequest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// Restore gives a store what a pull request remembers, so that a lost state loses no reading, finding or dismissal.
// A person's later decision in the store stands.
func Restore(ctx context.Context, store *state.Store, d *forge.Discussion) error {
	for _, finding := range d.Dismissed {
		if err := storeDecision(ctx, store, finding); err != nil {
			return fmt.Errorf("restore the dismissal of %.80q: %w", finding.ID, err)
		}
	}
	if len(d.Record.Rounds)+len(d.Record.Findings) == 0 {
		return nil
	}
	return saveRecord(ctx, store, d.Record)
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

func saveRecord(ctx context.Context, store *state.Store, record *findings.Record) error {
	// Whoever else has the change's lease holds it for one write, or is dead.
	const patience = 2 * time.Minute
	return history.Saving{Store: store, Name: record.Name, RunID: state.NewRunID(), Wait: patience, Record: record}.Save(ctx)
}

// decide stores a person's decision on a finding of a report, and returns the finding with it.
// Its grounds are the report that the person saw, so no checkout is needed.
func decide(ctx context.Context, store *state.Store, r *report.Report, seen state.Finding, decision state.Decision) (state.Finding, error) {
	decision.Kind, decision.CreatedAt = state.DecisionTriage, state.Now()
	if findings.IsDismissal(decision.Status) {
		decision.Grounds = &state.Grounds{Severity: seen.Severity, Commit: r.Commit}
	}
	if seen.Anchor != nil {
		decision.File = seen.Anchor.File
	}
	// An attempt that was cut off may have come this far.
	stored, _ := store.Findings().Get(ctx, seen.ID)
	for _, copied := range []*state.Finding{&stored, &seen} {
		if last := findings.StandingTriage(copied); last != nil && last.Status == copied.Status && last.Status == decision.Status && last.Note == decision.Note {
			decision = *last
		}
	}
	seen.History = slices.DeleteFunc(slices.Clone(seen.History), func(d state.Decision) bool { return d.CreatedAt == decision.CreatedAt })
	seen.Status, seen.History = decision.Status, append(seen.History, decision)
	err := storeDecision(ctx, store, seen)
	if err == nil && r.Change != "" && seen.Change == r.Change {
		err = saveRecord(ctx, store, &findings.Record{Name: r.Change, Findings: []state.Finding{seen}})
	}
	if err != nil {
		return seen, fmt.Errorf("record the decision: %w", err)
	}
	return seen, nil
}
