package findings

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// tree holds each file's lines, separated by spaces.
type tree map[string]string

func (t tree) Paths() []string { return slices.Sorted(maps.Keys(t)) }

func (t tree) Has(path string) bool {
	_, found := t[path]
	return found
}

func (t tree) Read(path string) ([]byte, error) {
	if !t.Has(path) {
		return nil, fs.ErrNotExist
	}
	return []byte(strings.ReplaceAll(t[path], " ", "\n") + "\n"), nil
}

func (t tree) Digest(path string) (string, error) {
	content, err := t.Read(path)
	return text.DigestOf(string(content)), err
}

func (tree) IsExecutable(string) bool { return false }

// version has no history, as after a rebase or a squash.
func (t tree) version() *Version {
	var parts []string
	for _, path := range t.Paths() {
		parts = append(parts, path, t[path])
	}
	return &Version{Files: t, Tree: text.DigestOf(parts...)}
}

// groundsOf describes the change of the file "f" between two trees.
func groundsOf(before, after tree, severity state.Severity) *state.Grounds {
	grounds := after.version().Grounds(severity)
	Mark(&grounds, []*Edit{NewEdit(before.version().Content("f"), after.version().Content("f"))})
	return &grounds
}

func TestAChangeIsRecognisedWithoutItsCommit(t *testing.T) {
	for name, test := range map[string]struct {
		before, after, elsewhere tree
		present                  bool
	}{
		"a new line, moved":           {tree{"f": "a b"}, tree{"f": "a x b"}, tree{"f": "c d a x b"}, true},
		"an indent, undone":           {tree{"f": "a x b"}, tree{"f": "a \tx b"}, tree{"f": "c a x b"}, false},
		"a new line, reverted":        {tree{"f": "a b"}, tree{"f": "a x b"}, tree{"f": "a b"}, false},
		"another edit of that line":   {tree{"f": "a n=20"}, tree{"f": "a n=0"}, tree{"f": "a n=50"}, false},
		"that line, beside the old":   {tree{"f": "a guard b"}, tree{"f": "a log b"}, tree{"f": "a guard log b"}, false},
		"that line in another file":   {tree{"f": "a b"}, tree{"f": "a x b"}, tree{"f": "a b", "g": "x"}, false},
		"a removed line":              {tree{"f": "a guard b"}, tree{"f": "a b"}, tree{"f": "c a b"}, true},
		"a removed line, put back":    {tree{"f": "a guard b"}, tree{"f": "a b"}, tree{"f": "c a guard b"}, false},
		"a removed last line":         {tree{"f": "a guard"}, tree{"f": "a"}, tree{"f": "c a"}, true},
		"a deleted file":              {tree{"f": "a"}, tree{}, tree{"g": "a"}, true},
		"a deleted file, still there": {tree{"f": "a"}, tree{}, tree{"f": "b"}, false},
		"a new file":                  {tree{}, tree{"f": "a b"}, tree{"f": "a b c"}, true},
		"another file of that name":   {tree{}, tree{"f": "a b"}, tree{"f": "c d"}, false},
	} {
		if got := test.elsewhere.version().hasChange(groundsOf(test.before, test.after, state.SeverityHigh)); got != test.present {
			t.Errorf("%s: the change is present: %t, want %t", name, got, test.present)
		}
	}
}

func TestADecisionLastsAsLongAsItsGrounds(t *testing.T) {
	buggy, mended, later := tree{"f": "a divide"}, tree{"f": "a guard divide"}, tree{"f": "a guard divide more"}
	decide := func(status state.FindingStatus, grounds *state.Grounds) state.Decision {
		return state.Decision{Kind: state.DecisionTriage, Status: status, Grounds: grounds}
	}
	fixed := decide(state.FindingFixed, groundsOf(buggy, mended, state.SeverityHigh))
	dismissedAsLow := decide(state.FindingWontFix, new(mended.version().Grounds(state.SeverityLow)))
	reopened := decide(state.FindingOpen, nil)
	for name, test := range map[string]struct {
		history  []state.Decision
		here     tree
		severity state.Severity
		want     state.FindingStatus
	}{
		"fixed, on its tree":                     {[]state.Decision{fixed}, mended, state.SeverityHigh, state.FindingFixed},
		"fixed, later":                           {[]state.Decision{fixed}, later, state.SeverityHigh, state.FindingFixed},
		"fixed, and reverted":                    {[]state.Decision{fixed}, buggy, state.SeverityHigh, state.FindingOpen},
		"fixed, and reopened by hand":            {[]state.Decision{fixed, reopened}, mended, state.SeverityHigh, state.FindingOpen},
		"dismissed, on changed code":             {[]state.Decision{dismissedAsLow}, buggy, state.SeverityLow, state.FindingWontFix},
		"dismissed, and graver on the same code": {[]state.Decision{dismissedAsLow}, mended, state.SeverityCritical, state.FindingWontFix},
		"dismissed, and graver on changed code":  {[]state.Decision{dismissedAsLow}, buggy, state.SeverityCritical, state.FindingOpen},
	} {
		finding := &state.Finding{Status: test.history[len(test.history)-1].Status, History: test.history}
		if got, _ := test.here.version().statusOf(finding, claim{severity: test.severity}); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
