package change_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/change"
)

const twoFunctions = "import os\n\ndef first():\n    return 1\n\ndef second():\n    return 2\n"

func TestAPushMakesNewUnitsOnlyOfWhatItEdits(t *testing.T) {
	for name, test := range map[string]struct{ from, to, want string }{
		"a line of one function": {"return 2", "return 3", "second code"},
		"lines above both":       {"import os\n", "import os\nimport sys\n", " code"},
		"a comment inside":       {"    return 1", "    # One.\n    return 1", "first prose"},
		"a comment after code":   {"return 1", "return 1  # One.", "first prose"},
		"a blank line":           {"\ndef second", "\n\ndef second", ""},
		"the order of the two":   {"def first():\n    return 1\n\ndef second():\n    return 2", "def second():\n    return 2\n\ndef first():\n    return 1", ""},
		"an indent":              {"    return 1", "        return 1", "first code"},
		"a name":                 {"def first", "def third", "third code"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBranch(t, nil)
			before := b.push(files{"a.py": twoFunctions}).Units
			var got []string
			for _, unit := range b.push(files{"a.py": strings.Replace(twoFunctions, test.from, test.to, 1)}).Units {
				if !slices.ContainsFunc(before, func(old *change.Unit) bool { return old.Digest == unit.Digest }) {
					got = append(got, unit.Name+map[bool]string{true: " code", false: " prose"}[unit.IsCode])
				}
			}
			if strings.Join(got, ", ") != test.want {
				t.Errorf("the new units are %q, want %q", got, test.want)
			}
		})
	}
}

func TestUnitsThatAreNotWantedAreOnlyContext(t *testing.T) {
	b := newBranch(t, nil)
	b.wanted = func(unit *change.Unit) bool { return unit.Name == "second" }
	got := code(t, b.push(files{"a.py": strings.Replace(twoFunctions, "return 2", "return first()", 1)}))
	wantIn(t, got, "+|     return first()", "4|     return 1")
	wantOut(t, got, "+| def first")
}
