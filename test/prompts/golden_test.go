package prompts

import (
	"flag"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/clawrun/clawrun/test/harness"
)

var update = flag.Bool("update", false, "rewrite the archives of the selected scenarios")

func TestPromptsAreAsRecordedAndTheirAnswersAreReused(t *testing.T) {
	for _, s := range scenarios {
		for _, p := range s.providers {
			name := s.name + "." + string(p)
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				first, path := newRig(t, s, p), filepath.Join("testdata", name+".txtar")
				s.run(first)
				files := first.asked()
				files["outcome"] = first.outcome()
				if *update {
					harness.WriteFiles(t, ".", harness.Files{path: archiveOf(files)})
				}
				if diff := cmp.Diff(harness.ReadFile(t, path), archiveOf(files)); diff != "" {
					t.Errorf("if this is meant, run again with -update (-recorded +now):\n%s", diff)
				}

				// Another clone, with nothing but the stored answers.
				second := newRig(t, s, p)
				harness.WriteFiles(t, second.repo.StateDir(), first.stored())
				s.run(second)
				second.model.WantCount(0)
				if harness.ReadFile(t, second.linterLog) != "" {
					t.Error("the linter ran again")
				}
				if diff := cmp.Diff(files["outcome"], second.outcome()); diff != "" {
					t.Errorf("the stored answers led elsewhere:\n%s", diff)
				}
			})
		}
	}
}

// archiveOf adds a line feed to every file, so that one which lacks its own is kept exactly.
func archiveOf(files harness.Files) string {
	var archive txtar.Archive
	for _, name := range slices.Sorted(maps.Keys(files)) {
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(files[name] + "\n")})
	}
	return string(txtar.Format(&archive))
}
