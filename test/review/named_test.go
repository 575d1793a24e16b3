package review_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

// store writes a record as another program would.
func store[T any](w *world, name string, record T) {
	data, err := json.Marshal(record)
	harness.Must(w, err)
	data = append([]byte(`{"schemaVersion":1,`), bytes.Replace(data[1:], []byte(`"schemaVersion":0,`), nil, 1)...)
	harness.WriteFiles(w, w.repo.StateDir(), harness.Files{name + ".json": string(data), ".gitignore": "*\n"})
}

// keepFeature stores a feature as clawpatch makes them, whose files others may own too.
func (w *world) keepFeature(id string, paths ...string) {
	feature := state.Feature{
		ID: id, Title: id, Kind: state.KindLibrary, Source: "go-package", Confidence: state.ConfidenceHigh, Status: state.FeaturePending,
	}
	for _, path := range paths {
		feature.OwnedFiles = append(feature.OwnedFiles, state.FileRef{Path: path, Reason: "source"})
	}
	store(w, "features/"+id, feature)
}

func TestANamedFeatureReadsTheFilesThatItShares(t *testing.T) {
	w := newWorld(t, twoPackages())
	w.keepFeature("feat_1", "a/a.go")
	w.keepFeature("feat_2", "./a/a.go")
	w.keepFeature("feat_3", "a/a.go", "b/b.go")
	w.branch("pr", buggyChange)
	for _, id := range []string{"feat_1", "feat_2", "feat_3"} {
		w.ci(9, "--feature", id, "--fail-on", "high")
		w.ci(9, "--feature", id, "--since", "main", "--fail-on", "high")
	}
	both := w.ci(0, "--feature", "feat_3", "--feature", "feat_1")
	want(w, "files read when the owner is named too", both.Coverage.Files.Total, 2)
}

func TestANamedFeaturesFileOverTheLimitIsAGap(t *testing.T) {
	w := newWorld(t, harness.Files{"a/a.go": goFile("a"), "a/huge.go": goFile("a", filler(2000)...)})
	w.keepFeature("feat_1", "a/a.go", "a/huge.go")
	w.cli = w.cli.WithEnv("CLAWPATCH_MAX_FILE_BYTES=50000")
	want(w, "gap", w.ci(10, "--feature", "feat_1", "--fail-on", "high").Coverage.Gaps[0].Path, "a/huge.go")
}

func TestAProjectHasEveryFeatureThatOwnsAFileInIt(t *testing.T) {
	files := twoPackages()
	files["a/go.mod"], files["b/go.mod"] = "module a\n", "module b\n"
	w := newWorld(t, files)
	w.keepFeature("feat_1", "b/b.go", "a/a.go")
	w.branch("pr", buggyChange)
	w.ci(9, "--since", "main", "--project", "a", "--fail-on", "high")
}

func TestAnOlderFindingOnAFileThatNobodyOwnsStillGates(t *testing.T) {
	w := newWorld(t, harness.Files{"package.json": "{}\n", "yarn.lock": "left-pad@1\n"})
	w.keepFeature("feat_1", "package.json", "yarn.lock")
	store(w, "findings/fnd_sig-1", state.Finding{
		ID: "fnd_sig-1", FeatureID: "feat_1", Title: "a bad pin", Category: state.CategorySecurity, Severity: state.SeverityCritical,
		Confidence: state.ConfidenceHigh, Triage: state.TriageRisk, Status: state.FindingOpen,
		Evidence: []state.Evidence{{Path: "yarn.lock", StartLine: 1, EndLine: 1}},
	})
	w.ci(9, "--all", "--fail-on", "high")
}
