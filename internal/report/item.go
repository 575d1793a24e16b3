package report

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/clawrun/clawrun/state"
)

// Item is a finding, with its evidence at its current place, and what a run knows of it.
type Item struct {
	Finding      state.Finding `json:"finding"`
	FeatureTitle string        `json:"featureTitle"`
	// Existing means that the finding is older than the change.
	Existing bool `json:"existing,omitempty"`
	// New means that this round of the change made the finding, or opened it again.
	New bool `json:"new,omitempty"`
	// PossiblyAddressed means that its file changed after the reviewed commit.
	PossiblyAddressed bool     `json:"possiblyAddressed,omitempty"`
	Excerpt           *Excerpt `json:"excerpt,omitempty"`
	// Replacement is the text that replaces exactly the lines of the first evidence. It is set only where those were verified.
	Replacement string `json:"replacement,omitempty"`
	// Cause is the changed line that causes a finding whose own evidence is outside the diff.
	Cause *state.Evidence `json:"cause,omitempty"`
}

// Excerpt is the code around the first piece of evidence, already cut to size and rid of secrets.
type Excerpt struct {
	// Start is the number of the first line.
	Start int      `json:"start"`
	Lines []string `json:"lines"`
}

// Sort orders items by severity, then confidence, then place.
func Sort(items []Item) { sort.Sort(worstFirst(items)) }

// worstFirst compares by index, since an item is too large to copy for each comparison.
type worstFirst []Item

func (w worstFirst) Len() int      { return len(w) }
func (w worstFirst) Swap(i, j int) { w[i], w[j] = w[j], w[i] }

func (w worstFirst) Less(i, j int) bool {
	a, b := &w[i].Finding, &w[j].Finding
	placeA, placeB := w[i].place(), w[j].place()
	return cmp.Or(
		cmp.Compare(a.Severity.Rank(), b.Severity.Rank()), cmp.Compare(a.Confidence.Rank(), b.Confidence.Rank()),
		cmp.Compare(placeA.Path, placeB.Path), cmp.Compare(placeA.StartLine, placeB.StartLine), cmp.Compare(a.ID, b.ID),
	) < 0
}

// Refuted reports whether a second pass rejected the finding.
func (i Item) Refuted() bool {
	return i.Finding.Verification != nil && i.Finding.Verification.Outcome == state.Refuted
}

// Active reports whether the finding is unresolved, in scope and not refuted, so that it can fail a gate.
func (i Item) Active() bool {
	return i.Finding.Status.Unresolved() && !i.Existing && !i.Refuted()
}

func (i Item) place() state.Evidence {
	if len(i.Finding.Evidence) == 0 {
		return state.Evidence{}
	}
	return i.Finding.Evidence[0]
}

// labelled is a piece of untrusted text under a label of ours.
type labelled struct{ Label, Text string }

// marks says what qualifies a finding.
func (i Item) marks() []labelled {
	var marks []labelled
	if i.Existing {
		marks = append(marks, labelled{"existing", "older than the change; does not fail the gate"})
	}
	if i.PossiblyAddressed {
		marks = append(marks, labelled{"possibly addressed", "the file changed after the reviewed commit"})
	}
	if check := i.Finding.Verification; check != nil {
		switch check.Outcome {
		case state.Confirmed:
			label := "confirmed"
			if check.Severity != "" {
				label = "confirmed as less grave"
			}
			marks = append(marks, labelled{label, cmp.Or(check.Reason, "a second pass agreed")})
		case state.Refuted:
			marks = append(marks, labelled{"refuted", cmp.Or(check.Reason, "a second pass disagreed")})
		case state.Unverified:
			marks = append(marks, labelled{"unverified", cmp.Or(check.Reason, "the second pass did not run")})
		}
	}
	return marks
}

// advice returns the parts that follow the reasoning, without the empty ones.
func (i Item) advice() []labelled {
	f := i.Finding
	return slices.DeleteFunc([]labelled{
		{"recommendation", f.Recommendation},
		{"test analysis", f.TestAnalysis},
		{"suggested regression test", string(f.SuggestedTest)},
		{"minimum fix scope", f.MinimumFixScope},
		{"repro", string(f.Reproduction)},
	}, func(part labelled) bool { return part.Text == "" })
}

// location writes evidence as path, path:line or path:start-end.
func location(e state.Evidence) string {
	switch {
	case e.StartLine <= 0:
		return e.Path
	case e.EndLine <= e.StartLine:
		return fmt.Sprintf("%s:%d", e.Path, e.StartLine)
	default:
		return fmt.Sprintf("%s:%d-%d", e.Path, e.StartLine, e.EndLine)
	}
}
