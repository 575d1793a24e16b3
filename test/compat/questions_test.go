package compat

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/clawrun/clawrun/test/harness"
)

var update = flag.Bool("update", false, "record the baselines of the selected tests")

func TestQuestionsAndAnswersAreAsReleased(t *testing.T) {
	forEachScenario(t, func(t *testing.T, r *rig, s scenario, archive string) {
		s.run(r)
		if *update {
			writeArchive(t, archive, r.asked(), r.stored(), harness.Files{"outcome": r.outcome()})
		}
		if diff := cmp.Diff(readArchive(t, archive, "asked"), r.asked()); diff != "" {
			t.Errorf("the questions changed, so every user would pay again (-released +now):\n%s", diff)
		}
		stored := r.stored()
		for name, released := range readArchive(t, archive, shelves...) {
			if now, found := stored[name]; !found {
				t.Errorf("nothing is stored as %s; the keys are now %v", name, slices.Sorted(maps.Keys(stored)))
			} else if lost := lostValues(name, decode(t, released), decode(t, now)); lost != nil {
				t.Errorf("a stored answer changed:\n%s", strings.Join(lost, "\n"))
			}
		}
		wantOutcome(t, r, archive)
	})
}

func TestReleasedAnswersAreReused(t *testing.T) {
	forEachScenario(t, func(t *testing.T, r *rig, s scenario, archive string) {
		harness.WriteFiles(t, r.repo.StateDir(), readArchive(t, archive, shelves...))
		s.run(r)
		r.model.WantCount(0)
		if harness.ReadFile(t, r.linterLog) != "" {
			t.Error("the linter ran again")
		}
		wantOutcome(t, r, archive)
	})
}

func forEachScenario(t *testing.T, test func(t *testing.T, r *rig, s scenario, archive string)) {
	for _, s := range scenarios {
		for _, p := range s.providers {
			name := s.name + "." + string(p)
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, newRig(t, s, p), s, filepath.Join("testdata", "questions", name+".txtar"))
			})
		}
	}
}

func wantOutcome(t *testing.T, r *rig, archive string) {
	t.Helper()
	if diff := cmp.Diff(readArchive(t, archive, "outcome")["outcome"], r.outcome()); diff != "" {
		t.Errorf("the answers led elsewhere (-released +now):\n%s", diff)
	}
}

// writeArchive adds a line feed to every file, so that one which lacks its own is kept exactly.
func writeArchive(t *testing.T, path string, groups ...harness.Files) {
	t.Helper()
	var archive txtar.Archive
	for _, files := range groups {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(files[name] + "\n")})
		}
	}
	harness.WriteFiles(t, ".", harness.Files{path: string(txtar.Format(&archive))})
}

// readArchive returns the files whose path starts with one of tops. There must be some.
func readArchive(t *testing.T, path string, tops ...string) harness.Files {
	t.Helper()
	files := harness.Files{}
	for _, file := range txtar.Parse([]byte(harness.ReadFile(t, path))).Files {
		if top, _, _ := strings.Cut(file.Name, "/"); slices.Contains(tops, top) {
			files[file.Name] = strings.TrimSuffix(string(file.Data), "\n")
		}
	}
	if len(files) == 0 {
		t.Fatalf("%s holds none of %v", path, tops)
	}
	return files
}

func decode(t *testing.T, text string) (value any) {
	t.Helper()
	harness.Must(t, json.Unmarshal([]byte(text), &value))
	return value
}

// lostValues describes where now differs from released. An object may gain keys, at any depth.
func lostValues(path string, released, now any) (lost []string) {
	switch released := released.(type) {
	case map[string]any:
		if now, ok := now.(map[string]any); ok {
			for _, key := range slices.Sorted(maps.Keys(released)) {
				if value, found := now[key]; found {
					lost = append(lost, lostValues(path+"."+key, released[key], value)...)
				} else {
					lost = append(lost, path+"."+key+" is gone")
				}
			}
			return lost
		}
	case []any:
		if now, ok := now.([]any); ok && len(now) == len(released) {
			for i := range released {
				lost = append(lost, lostValues(fmt.Sprintf("%s[%d]", path, i), released[i], now[i])...)
			}
			return lost
		}
	default:
		if released == now {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %v, and is %v", path, released, now)}
}

func TestAStoredAnswerMayOnlyGainKeys(t *testing.T) {
	const released = `{"a": [{"b": 1, "c": null}]}`
	for now, want := range map[string]int{
		`{"a": [{"b": 1, "c": null, "d": 2}], "e": 3}`: 0,
		`{"a": [{"b": 2, "c": null}]}`:                 1,
		`{"a": [{"b": 1}]}`:                            1,
		`{"a": [{"b": 1, "c": null}, {}]}`:             1,
		`{"a": {}}`:                                    1,
	} {
		if lost := lostValues("", decode(t, released), decode(t, now)); len(lost) != want {
			t.Errorf("%s: lost %q, want %d", now, lost, want)
		}
	}
}
