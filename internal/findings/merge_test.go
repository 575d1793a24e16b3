package findings

import (
	"fmt"
	"slices"
	"testing"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/state"
)

func TestMerge(t *testing.T) {
	at := func(line state.Line, severity state.Severity, preexisting bool) answer.Finding {
		return answer.Finding{
			Title: "Division by zero", Category: state.CategoryBug, Severity: severity, Confidence: state.ConfidenceHigh,
			Evidence: []state.Evidence{{Path: "f", StartLine: line, EndLine: line}}, Preexisting: preexisting,
		}
	}
	for name, test := range map[string]struct {
		first, second answer.Finding
		want          []string
	}{
		"one line, at the graver severity": {at(1, state.SeverityLow, false), at(1, state.SeverityHigh, false), []string{"high [a b] false"}},
		"three lines apart":                {at(1, state.SeverityLow, false), at(4, state.SeverityLow, false), []string{"low [a] false", "low [b] false"}},
		"old in the eyes of both":          {at(1, state.SeverityHigh, true), at(1, state.SeverityHigh, true), []string{"high [a b] true"}},
		"old in the eyes of one":           {at(1, state.SeverityHigh, true), at(1, state.SeverityLow, false), []string{"high [a b] false"}},
	} {
		var got []string
		for _, merged := range roundOf(&Record{}, tree{"f": "total/count other more sum/size"}, tree{"f": "total/count other more sum/size", "g": "x"}).Judge([]Report{
			{Lane: "a", Reviewer: "m", Findings: []answer.Finding{test.first}}, {Lane: "b", Reviewer: "m", Findings: []answer.Finding{test.second}},
		}, nil) {
			got = append(got, fmt.Sprint(merged.Finding.Severity, " ", slices.Sorted(slices.Values(merged.Finding.Lanes)), " ", merged.Existing))
		}
		if slices.Sort(got); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
