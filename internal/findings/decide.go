package findings

import (
	"reflect"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/state"
)

// MaxNoteBytes bounds the note or the reasoning of a decision.
const MaxNoteBytes = 16 << 10

// Decide applies a decision to a finding that is read under its guard.
func Decide(f *state.Finding, tree anchor.Tree, decision state.Decision) {
	decision.CreatedAt = state.Now()
	decision.File, _ = tree.Digest(CitedPath(f)) // A deleted file has none.
	if place, holds := anchor.NewIndex(tree, []state.Finding{*f}).Locate(*f); holds && place.File != "" {
		decision.File = place.File
	}
	f.FixedIn = ""
	if decision.Status == state.FindingFixed {
		f.FixedIn = decision.File
	}
	f.Status, f.History = decision.Status, append(f.History, decision)
	if isUpheld(f, decision.File) && isEased(f) {
		f.Verification = nil
	}
}

// WasJustMade reports whether a decision only repeats the last one, as after a double click or a retry.
func WasJustMade(f *state.Finding, next state.Decision) bool {
	const within = 30 * time.Second
	if len(f.History) == 0 || f.Status != next.Status {
		return false
	}
	last := f.History[len(f.History)-1]
	at, _ := last.CreatedAt.Time()
	return time.Since(at) < within && last.Kind == next.Kind && last.Status == next.Status && last.Note == next.Note && reflect.DeepEqual(last.Grounds, next.Grounds)
}

// StandingTriage returns a person's last decision on a finding, or nil. Their "fixed" ends when it is reopened.
func StandingTriage(f *state.Finding) *state.Decision {
	for i := range slices.Backward(f.History) {
		if decision := &f.History[i]; decision.Kind == state.DecisionTriage {
			if decision.Status == state.FindingFixed && f.Status != state.FindingFixed {
				return nil
			}
			return decision
		}
	}
	// An older record has no history, and these statuses come from a person unless one says otherwise.
	if f.Status == state.FindingWontFix || f.Status == state.FindingFalsePositive && len(f.History) == 0 {
		return &state.Decision{Kind: state.DecisionTriage, Status: f.Status}
	}
	return nil
}
