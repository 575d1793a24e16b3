package pipeline

import (
	"testing"

	"github.com/clawrun/clawrun/state"
)

func TestAFindingIsPutToTheQuestionThatKnowsMostOfIt(t *testing.T) {
	general, security := &lane{name: "general"}, &lane{name: "security"}
	drafts := []draft{
		{general, material{Paths: []string{"other.go"}}},
		{general, material{Paths: []string{"cause.go"}}},
		{general, material{Paths: []string{"caller.go"}, shows: []string{"shown.go"}}},
		{general, material{Paths: []string{"changed.go"}}},
		{security, material{Paths: []string{"changed.go"}}},
	}
	for name, test := range map[string]struct {
		path, lane string
		want       int
	}{
		"its file is changed":     {"changed.go", "general", 3},
		"and its lane asks":       {"changed.go", "security", 4},
		"its file is shown":       {"shown.go", "security", 2},
		"only its cause is asked": {"far.go", "security", 1},
	} {
		finding := state.Finding{
			Evidence: []state.Evidence{{Path: test.path}}, Lanes: []string{test.lane}, Sightings: []state.Grounds{{Added: []string{"mark cause.go"}}},
		}
		if got := bestFor(&finding, drafts); got != test.want {
			t.Errorf("%s: got question %d, want %d", name, got, test.want)
		}
	}
}
