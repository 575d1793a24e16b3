package review

import (
	"fmt"
	"testing"

	"github.com/clawrun/clawrun/internal/pipeline"
	"github.com/clawrun/clawrun/state"
)

func TestAFeatureKeepsWhichLanesReadItsContent(t *testing.T) {
	for name, test := range map[string]struct {
		digest   string
		finished []string
		dropped  []state.Drop
		want     string
	}{
		"another lane adds to them":      {"old", []string{"b"}, nil, "[a b] high"},
		"the same lane clears its drop":  {"old", []string{"a"}, nil, "[a] "},
		"new content starts again":       {"new", []string{"b"}, nil, "[b] "},
		"a drop of unknown severity":     {"new", []string{"a"}, []state.Drop{{}}, "[a] critical"},
		"a lesser drop hides no greater": {"old", []string{"b"}, []state.Drop{{Severity: state.SeverityLow}}, "[a b] high"},
	} {
		record := state.Feature{ReviewedDigest: "old", ReviewedLanes: []string{"a"}, WorstDropped: state.SeverityHigh}
		recordLanes(&record, test.digest, &result{Progress: &pipeline.Progress{Finished: test.finished}, unrefuted: test.dropped})
		if got := fmt.Sprintf("%v %s", record.ReviewedLanes, record.WorstDropped); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
