package fix

import (
	"testing"

	"github.com/clawrun/clawrun/state"
)

func TestAFindingFollowsItsPatch(t *testing.T) {
	for name, test := range map[string]struct {
		before   state.FindingStatus
		byPerson bool
		applied  bool
		want     state.FindingStatus
	}{
		"applied":                        {state.FindingOpen, false, true, state.FindingUncertain},
		"applied to a dismissed finding": {state.FindingWontFix, true, true, state.FindingWontFix},
		"undone":                         {state.FindingUncertain, false, false, state.FindingOpen},
		"undone after a revalidation":    {state.FindingFixed, false, false, state.FindingOpen},
		"undone after a person's word":   {state.FindingFixed, true, false, state.FindingFixed},
	} {
		finding, attempt := state.Finding{Status: test.before}, state.Patch{}
		if test.byPerson {
			finding.History = []state.Decision{{Kind: state.DecisionTriage, Status: test.before}}
		}
		if test.applied {
			attempt.Status = state.PatchApplied
		}
		if followPatch(&finding, &attempt); finding.Status != test.want {
			t.Errorf("%s: got %s, want %s", name, finding.Status, test.want)
		}
	}
}

func TestSkippedFindingsAreNotTallied(t *testing.T) {
	got := tallyOutcomes([]Revalidation{{Outcome: state.FindingFixed}, {Outcome: state.FindingOpen, Skipped: true}, {Outcome: state.FindingUncertain}})
	if want := "revalidated=2 fixed=1 open=0 uncertain=1 falsePositive=0"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
