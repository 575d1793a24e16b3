package anchor_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/state"
)

func as(finding answer.Finding, category state.Category, severity state.Severity) answer.Finding {
	finding.Category, finding.Severity = category, severity
	return finding
}

func TestWhoInheritsATriage(t *testing.T) {
	old := as(skips("cart.go", 6), state.CategoryBug, state.SeverityMedium)
	same := tree{"cart.go": cart}
	known := triaged(same, old)
	other := bug("Length is computed every round", "cart.go", 6, 6)
	for name, test := range map[string]struct {
		files    tree
		reported []answer.Finding
		// heir is the index of the report that takes the known id, or -1.
		heir int
	}{
		"the same again":              {same, []answer.Finding{old}, 0},
		"shifted, renamed, reworded":  {tree{"b.go": "\n\n" + cart}, []answer.Finding{bug("Off by one", "b.go", 8, 8)}, 0},
		"a wider range":               {same, []answer.Finding{bug("The first price is skipped", "cart.go", 4, 10)}, 0},
		"reworded, a little wider":    {same, []answer.Finding{bug("Off by one", "cart.go", 6, 8)}, 0},
		"the next line":               {same, []answer.Finding{skips("cart.go", 7)}, 0},
		"the next line, shifted":      {tree{"cart.go": "\n" + cart}, []answer.Finding{skips("cart.go", 8)}, 0},
		"new code on the next line":   {tree{"cart.go": edit(cart, loop, loop+"\t\ti++\n")}, []answer.Finding{skips("cart.go", 7)}, -1},
		"same words, other category":  {same, []answer.Finding{as(old, state.CategoryDataLoss, state.SeverityHigh)}, 0},
		"other words and category":    {same, []answer.Finding{as(other, state.CategoryPerformance, state.SeverityLow)}, -1},
		"other words, far worse":      {same, []answer.Finding{as(other, state.CategoryBug, state.SeverityCritical)}, -1},
		"other words, whole function": {same, []answer.Finding{bug("The sum overflows", "cart.go", 4, 10)}, -1},
		"a new problem beside it":     {same, []answer.Finding{other, old}, 1},
		"a like problem a line above": {same, []answer.Finding{skips("cart.go", 5), old}, 1},
		"a copy in a new file":        {tree{"cart.go": cart, "a.go": cart}, []answer.Finding{skips("a.go", 6)}, -1},
		"a copy above":                {tree{"cart.go": twin("A") + cart}, []answer.Finding{skips("cart.go", 5)}, -1},
		"a copy on the next line":     {tree{"cart.go": edit(cart, loop, loop+loop)}, []answer.Finding{skips("cart.go", 7)}, -1},
		"other code on that line":     {tree{"cart.go": edit(cart, "i := 1", "i := 2")}, []answer.Finding{old}, -1},
	} {
		matches := identify(test.files, known, test.reported...)
		if len(matches) != len(test.reported) {
			t.Errorf("%s: %d matches of %d reports", name, len(matches), len(test.reported))
		}
		for _, match := range matches {
			isHeir := test.heir >= 0 && reflect.DeepEqual(match.Finding, test.reported[test.heir])
			if inherits := match.ID == known[0].ID; inherits != isHeir {
				t.Errorf("%s: %q inherits: %t", name, match.Finding.Title, inherits)
			}
		}
	}
}

func TestLanesMerge(t *testing.T) {
	worst := as(bug("The loop in Total skips the first price", "cart.go", 6, 8), state.CategoryDataLoss, state.SeverityCritical)
	other := bug("The sum can overflow", "cart.go", 6, 7)
	matches := anchor.NewIndex(tree{"cart.go": cart}, nil).Identify([][]answer.Finding{
		{skips("cart.go", 6), skips("cart.go", 6)}, nil, {other, worst},
	})
	got := map[string][]int{}
	for _, match := range matches {
		got[match.Finding.Title] = match.From
	}
	if want := (map[string][]int{worst.Title: {0, 2}, other.Title: {2}}); len(matches) != 2 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAMergeKeepsLinesThatOnlyALesserReportCites(t *testing.T) {
	worst, wider := as(skips("cart.go", 6), state.CategoryBug, state.SeverityCritical), bug("Total skips the first price", "cart.go", 6, 7)
	matches := anchor.NewIndex(tree{"cart.go": cart}, nil).Identify([][]answer.Finding{{wider}, {worst}, {skips("cart.go", 6)}})
	if want := slices.Concat(worst.Evidence, wider.Evidence); len(matches) != 1 || !slices.Equal(matches[0].Finding.Evidence, want) {
		t.Errorf("got %+v", matches)
	}
}

func TestLikeFindingsOnOneLineKeepTheirIDs(t *testing.T) {
	files := tree{"a": "f(open(), close())\n"}
	known := triaged(files, bug("Unchecked error from open", "a", 1, 1), bug("Unchecked error from close", "a", 1, 1))
	if len(known) != 2 || known[0].ID == known[1].ID {
		t.Fatalf("not two findings: %+v", known)
	}
	for _, record := range known {
		reworded := strings.Replace(record.Title, "Unchecked", "Ignored", 1)
		if got := identify(files, known, bug(reworded, "a", 1, 1)); got[0].ID != record.ID {
			t.Errorf("%q took the other's id", reworded)
		}
	}
}

func TestIdentifyAdoptsClawpatchFindings(t *testing.T) {
	files := tree{"cart.go": cart}
	known := []state.Finding{{
		ID: "fnd_sig-feat-library_1", Signature: "sig_feat-library_1", Title: "Old words", Category: state.CategoryBug,
		Severity: state.SeverityHigh, Status: state.FindingWontFix, Evidence: bug("", "cart.go", 4, 10).Evidence,
	}}
	if got := identify(files, known, skips("cart.go", 6))[0]; got.ID != known[0].ID || got.Signature != known[0].Signature || got.Anchor == nil {
		t.Errorf("not adopted: %+v", got)
	}
	for _, other := range []answer.Finding{skips("cart.go", 1), as(skips("cart.go", 6), state.CategorySecurity, state.SeverityHigh)} {
		if identify(files, known, other)[0].ID == known[0].ID {
			t.Errorf("adopted by %+v", other)
		}
	}
}

func TestEvidenceWithoutCode(t *testing.T) {
	files := tree{"cart.go": cart, "empty": ""}
	reported := []answer.Finding{skips("cart.go", 0), bug("On a blank line", "cart.go", 2, 2), bug("Past the end", "cart.go", 99, 99), skips("deleted", 0), skips("empty", 0)}
	known := triaged(files, reported...)
	if got, want := places(files, known), "cart.go:1 cart.go:3 cart.go:10 gone empty:0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if again := records(identify(files, known, reported...)); !reflect.DeepEqual(again, known) {
		t.Errorf("a replay gives %+v, want %+v", again, known)
	}
}

// Ids and anchors are stored, so the way that they are made must not change.
func TestStoredForm(t *testing.T) {
	match := identify(tree{"cart.go": cart}, nil, skips("cart.go", 6))[0]
	encoded, err := json.Marshal(match.Anchor)
	if err != nil {
		t.Fatal(err)
	}
	const want = `fnd_95e15e6b3201caf4 sig_95e15e6b3201caf4 {"code":"ca713fbbbcc06872f6ac308d986197f9","first":"be0a27f7ef2e674a",` +
		`"lines":1,"before":"0.f38afdf1d9137ea1.5ba9c075.76b7836e","after":"3c915728.16538978","copies":1,` +
		`"file":"ae8334f654e53db8be1bf9713f36c993"}`
	if got := fmt.Sprintf("%s %s %s", match.ID, match.Signature, encoded); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAddReplaces(t *testing.T) {
	files := tree{"a": cart, "b": twin("B")}
	record := triaged(files, skips("a", 6))[0]
	index := anchor.NewIndex(files, []state.Finding{record})
	elsewhere := triaged(files, skips("b", 5))[0]
	elsewhere.ID = record.ID
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			index.Identify([][]answer.Finding{{skips("a", 6)}})
			index.Locate(record)
			index.Add(elsewhere)
		})
	}
	group.Wait()
	matches := index.Identify([][]answer.Finding{{skips("a", 6), skips("b", 5)}})
	if matches[0].ID == record.ID || matches[1].ID != record.ID {
		t.Errorf("got %s and %s after %s moved to the second", matches[0].ID, matches[1].ID, record.ID)
	}
}

func TestIdentifyIgnoresOrderAndReplaysAddNothing(t *testing.T) {
	files := tree{"a": cart + twin("B"), "b": cart}
	finding := rapid.Custom(func(t *rapid.T) answer.Finding {
		start := rapid.IntRange(4, 8).Draw(t, "start")
		title := rapid.SampledFrom([]string{"Skips a price", "First price is skipped", "Sum overflows", "Slow loop"}).Draw(t, "title")
		return as(bug(title, rapid.SampledFrom(files.Paths()).Draw(t, "path"), start, start+rapid.IntRange(0, 2).Draw(t, "more")),
			rapid.SampledFrom(state.Category("").Values()[:2]).Draw(t, "category"),
			rapid.SampledFrom(state.Severity("").Values()).Draw(t, "severity"))
	})
	rapid.Check(t, func(t *rapid.T) {
		answers := rapid.SliceOfN(rapid.SliceOfN(finding, 0, 5), 1, 3).Draw(t, "answers")
		first := records(anchor.NewIndex(files, nil).Identify(answers))
		ids := map[string]bool{}
		for _, record := range first {
			ids[record.ID] = true
		}
		if len(ids) != len(first) {
			t.Fatalf("%d ids for %d findings", len(ids), len(first))
		}
		for i := range answers {
			answers[i] = rapid.Permutation(answers[i]).Draw(t, "order")
		}
		for _, known := range [][]state.Finding{nil, first} {
			again := records(anchor.NewIndex(files, known).Identify(answers))
			if !slices.EqualFunc(again, first, func(a, b state.Finding) bool { return a.ID == b.ID && a.Title == b.Title }) {
				t.Fatalf("with %d known: got %+v, want %+v", len(known), again, first)
			}
		}
	})
}
