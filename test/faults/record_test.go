package faults

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

// damages are the ways in which a crash or an editor spoils a record.
var damages = map[string]func(content string) string{
	"empty":     func(string) string { return "" },
	"cut short": func(content string) string { return content[:len(content)/2] },
}

func TestDamagedRecordIsNamedKeptAndRepaired(t *testing.T) {
	t.Parallel()
	// Each kind of record, and a command that reads it.
	for pattern, reader := range map[string]string{
		"features/*.json": "status", "findings/*.json": "report", "runs/*.json": "runs", "project.json": "status",
	} {
		for name, damage := range damages {
			t.Run(strings.TrimSuffix(pattern, "/*.json")+"/"+name, func(t *testing.T) {
				t.Parallel()
				r := newRig(t, 3)
				r.finish()
				path := r.files(pattern)[0]
				sound := soundFinding(r, path)
				damaged := damage(harness.ReadFile(t, path))
				harness.Must(t, os.WriteFile(path, []byte(damaged), 0o600))

				r.Run("doctor").WantStdout(filepath.Base(path))
				r.Run(reader).WantExit(0).WantStderr(filepath.Base(path))
				for _, args := range [][]string{
					{"status"}, {"report"}, {"runs"}, {"next"}, {"locks"}, {"clean-locks"}, {"show", "--finding", sound},
					{"triage", "--finding", sound, "--status", "uncertain"}, {"map"}, {"review", "--all"}, {"ci", "--all"},
				} {
					r.Run(args...).WantExit(0)
				}
				wantKept(r, path, damaged)

				r.Run("doctor", "--repair").WantExit(0)
				wantKept(r, path, damaged)
				r.Run(reader).WantExit(0).WantAbsent(filepath.Base(path))
				r.finish()
				r.model.WantCount(3)
			})
		}
	}
}

func TestRepairAloneSetsAsideAndRebuilds(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	r.finish()
	paths := []string{r.files("features/*.json")[0], r.files("findings/*.json")[1], r.files("project.json")[0]}
	for _, path := range paths {
		harness.Must(t, os.WriteFile(path, []byte("{"), 0o600))
	}

	repair := r.Run("doctor", "--repair").WantExit(0)
	for _, path := range paths {
		repair.WantStdout(filepath.Base(path))
		wantKept(r, path, "{")
	}
	if features := harness.Records[state.Feature](t, r.state, "features"); len(features) != 3 {
		t.Errorf("%d features after the repair, want 3", len(features))
	}
	r.finish()
	r.model.WantCount(3)
}

func TestDamagedAnswerIsAskedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.finish()
	for name := range harness.ReadTree(t, r.state, "answers") {
		harness.WriteFiles(t, r.state, harness.Files{name: `{"findings": [`})
	}
	feature := harness.Records[state.Feature](t, r.state, "features")[0]

	for range 2 {
		r.Run("review", "--feature", feature.ID).WantExit(0)
		r.model.WantCount(2)
	}
}

// soundFinding returns the id of a finding that has nothing to do with the record at path.
func soundFinding(r *rig, path string) string {
	r.t.Helper()
	findings := harness.Records[state.Finding](r.t, r.state, "findings")
	return findings[slices.IndexFunc(findings, func(finding state.Finding) bool {
		return filepath.Base(path) != finding.ID+".json" && filepath.Base(path) != finding.FeatureID+".json"
	})].ID
}

// wantKept requires the damaged bytes to be in the state still, in place or set aside.
func wantKept(r *rig, path, damaged string) {
	r.t.Helper()
	files := harness.ReadTree(r.t, r.state)
	for name, content := range files {
		if kept, _ := filepath.Match("*"+filepath.Base(path)+"*", filepath.Base(name)); kept && content == damaged {
			return
		}
	}
	r.t.Errorf("the damaged %s is gone; the state holds %v", filepath.Base(path), slices.Sorted(maps.Keys(files)))
}
