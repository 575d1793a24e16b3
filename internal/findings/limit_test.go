package findings

import (
	"testing"

	"github.com/clawrun/clawrun/state"
)

func TestLimit(t *testing.T) {
	// Each letter is a finding: high, low, existing and high, or dismissed.
	kinds := map[rune]Candidate{
		'h': {Finding: state.Finding{Title: "h", Severity: state.SeverityHigh, Status: state.FindingOpen}},
		'l': {Finding: state.Finding{Title: "l", Severity: state.SeverityLow, Status: state.FindingOpen}},
		'e': {Finding: state.Finding{Title: "e", Severity: state.SeverityHigh, Status: state.FindingOpen}, Existing: true},
		'd': {Finding: state.Finding{Title: "d", Severity: state.SeverityHigh, Status: state.FindingWontFix}},
	}
	for name, test := range map[string]struct{ all, kept, cut string }{
		"within the allowance":               {"hl", "hl", ""},
		"beyond it":                          {"hll", "hl", "l"},
		"what gates is never cut":            {"hhhl", "hhh", "l"},
		"existing findings have their own":   {"eeell", "eell", "e"},
		"dismissed findings take none of it": {"dddll", "dddll", ""},
	} {
		var all []Candidate
		for _, letter := range test.all {
			all = append(all, kinds[letter])
		}
		Limit(all, 2, state.SeverityHigh)
		byIsCut := map[bool]string{}
		for _, c := range all {
			byIsCut[c.IsCut] += c.Finding.Title
		}
		if kept, cut := byIsCut[false], byIsCut[true]; kept != test.kept || cut != test.cut {
			t.Errorf("%s: kept %q and cut %q, want %q and %q", name, kept, cut, test.kept, test.cut)
		}
	}
}

func TestAnUnknownSeverityMayGate(t *testing.T) {
	if !MayGate("", state.SeverityCritical) {
		t.Error("a finding of unknown severity cannot gate")
	}
}
