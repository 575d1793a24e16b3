package findings

import (
	"testing"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

func TestVerdict(t *testing.T) {
	finding := func(severity state.Severity, status state.FindingStatus, outcome state.VerificationOutcome) []report.Item {
		f := state.Finding{Severity: severity, Status: status}
		if outcome != "" {
			f.Verification = &state.Verification{Outcome: outcome}
		}
		return []report.Item{{Finding: f}}
	}
	existing := finding(state.SeverityCritical, state.FindingOpen, "")
	existing[0].Existing = true
	tests := map[string]struct {
		report report.Report
		want   state.Verdict
	}{
		"nothing":          {report.Report{}, state.VerdictPass},
		"at the threshold": {report.Report{Items: finding(state.SeverityHigh, state.FindingOpen, "")}, state.VerdictFail},
		"uncertain":        {report.Report{Items: finding(state.SeverityCritical, state.FindingUncertain, "")}, state.VerdictFail},
		"unverified":       {report.Report{Items: finding(state.SeverityHigh, state.FindingOpen, state.Unverified)}, state.VerdictFail},
		"lesser":           {report.Report{Items: finding(state.SeverityMedium, state.FindingOpen, "")}, state.VerdictWarn},
		"triaged":          {report.Report{Items: finding(state.SeverityHigh, state.FindingWontFix, "")}, state.VerdictPass},
		"refuted":          {report.Report{Items: finding(state.SeverityHigh, state.FindingOpen, state.Refuted)}, state.VerdictPass},
		"existing":         {report.Report{Items: existing}, state.VerdictWarn},
		"a gap":            {report.Report{Coverage: &state.Coverage{}}, state.VerdictWarn},
		"unfinished":       {report.Report{Status: state.RunFailed}, state.VerdictWarn},
		"superseded":       {report.Report{MovedTo: "abc"}, state.VerdictWarn},
		"nobody chose":     {report.Report{NoReviewer: true}, state.VerdictWarn},
	}
	for name, test := range tests {
		Judge(&test.report)
		if got, reasons := test.report.Verdict, test.report.Reasons; got != test.want || (len(reasons) == 0) != (got == state.VerdictPass) {
			t.Errorf("%s: got %s because %q, want %s", name, got, reasons, test.want)
		}
	}
}

func TestTouches(t *testing.T) {
	// Lines 10 and 11 are new, and some were removed between 19 and 20.
	change := repo.Change{Kind: repo.Modified, Hunks: []repo.Hunk{{Start: 10, Count: 2}, {Start: 20}}}
	for lines, want := range map[[2]int]bool{
		{9, 9}: false, {9, 10}: true, {11, 11}: true, {12, 18}: false, {19, 19}: true, {20, 20}: true, {21, 30}: false, {0, 0}: true,
	} {
		if got := touches(change, lines[0], lines[1]); got != want {
			t.Errorf("lines %v: got %t, want %t", lines, got, want)
		}
	}
}
