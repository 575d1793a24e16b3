package findings

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/state"
)

func TestCopiesOfARecordMergeInEitherOrder(t *testing.T) {
	copyWith := func(at state.Timestamp, severity state.Severity, decisions ...state.Decision) *Record {
		finding := state.Finding{ID: "f", Change: "#1", Severity: severity, Status: state.FindingOpen, UpdatedAt: at}
		finding.AddDecisions(decisions...)
		return &Record{Name: "#1", Rounds: []RoundFacts{{At: at}}, Readings: []Reading{{ID: string(at), At: at}}, Findings: []state.Finding{finding}}
	}
	one := func() *Record {
		return copyWith("1", state.SeverityHigh, state.Decision{Kind: state.DecisionTriage, Status: state.FindingWontFix, CreatedAt: "1"})
	}
	other := func() *Record { return copyWith("2", state.SeverityLow) }
	a, b := one(), other()
	a.Merge(other())
	b.Merge(one())
	b.Merge(a)
	if diff := cmp.Diff(a, b, cmpopts.IgnoreUnexported(state.Finding{})); diff != "" {
		t.Error(diff)
	}
	if f := a.Findings[0]; len(a.Rounds) != 2 || len(a.Readings) != 2 || f.Status != state.FindingWontFix || f.Severity != state.SeverityHigh {
		t.Errorf("a fact was lost: %+v", a)
	}
}

// unitsIn makes a unit of each word. Its first letter is its place.
func unitsIn(words string) (units []*change.Unit) {
	for word := range strings.FieldsSeq(words) {
		units = append(units, &change.Unit{Path: "f", Digest: word, Place: word[:1], Block: word + " f", IsCode: true})
	}
	return units
}

func TestWhatHasBeenRead(t *testing.T) {
	for name, test := range map[string]struct {
		edit            func(*Reading, *Demand)
		now, read, gone string
	}{
		"the same change":         {nil, "a1 b1", "a1 b1", ""},
		"one unit edited":         {nil, "a1 b2", "a1", ""},
		"one unit taken back":     {nil, "a1", "a1", "b"},
		"another reader":          {func(_ *Reading, d *Demand) { d.Reader = "other" }, "a1 b1", "", ""},
		"other rules":             {func(_ *Reading, d *Demand) { d.Rules = map[string]string{"f": "new"} }, "a1 b1", "", ""},
		"a fresh review":          {func(_ *Reading, d *Demand) { d.Fresh = "now" }, "a1 b1", "", ""},
		"context that changed":    {func(r *Reading, _ *Demand) { r.Files[0].Outdated = true }, "a1 b1", "", ""},
		"an agent, in its places": {func(r *Reading, _ *Demand) { r.ByAgent = true }, "a1 b2", "a1", ""},
		"an agent, and elsewhere": {func(r *Reading, _ *Demand) { r.ByAgent = true }, "a1 b1 c1", "", ""},
	} {
		before, reading, demand := unitsIn("a1 b1"), Reading{At: "1", Files: []FileReading{{Units: []string{"a1", "b1"}}}}, Demand{}
		if test.edit != nil {
			test.edit(&reading, &demand)
		}
		record := Record{Rounds: []RoundFacts{{At: "1", State: StateOf(before)}}, Readings: []Reading{reading}, Last: &LastRound{At: "1", Units: before}}
		now := unitsIn(test.now)
		var read, gone []string
		for unit := range record.ReadOf(now, now, demand) {
			read = append(read, unit.Digest)
		}
		for _, unit := range record.TakenBack(now) {
			gone = append(gone, unit.Place)
		}
		if slices.Sort(read); strings.Join(read, " ") != test.read || strings.Join(gone, " ") != test.gone {
			t.Errorf("%s: read %q and taken back %q, want %q and %q", name, read, gone, test.read, test.gone)
		}
	}
}

func TestOnlyRecentAndLastReadingsAreKept(t *testing.T) {
	var record Record
	for i := range 40 {
		at, units := state.Timestamp(fmt.Sprintf("%02d", i)), []string{"a1"}
		if i == 3 {
			units = []string{"b1"}
		}
		record.Rounds = append(record.Rounds, RoundFacts{At: at})
		record.Readings = append(record.Readings, Reading{At: at, Files: []FileReading{{Units: units}}})
	}
	if record.Compact(unitsIn("a1 b1")); len(record.Readings) != recentRounds+1 || record.Readings[0].At != "03" {
		t.Errorf("kept %+v", record.Readings)
	}
}
