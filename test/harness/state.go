package harness

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
)

// Summary is the part of the output of review --json and ci --json that most tests need.
type Summary struct {
	Run, Report, Verdict              string
	Reviewed, Findings, Calls, Reused int
}

// Lock is an entry in the output of locks --json.
type Lock struct {
	Feature, Verdict, Rule, Reason string
}

// OnlyLock returns the lock in the output of locks --json, which must list exactly one.
func OnlyLock(r *Result) Lock {
	r.t.Helper()
	locks := JSON[struct{ Locks []Lock }](r.WantExit(0)).Locks
	if len(locks) != 1 {
		r.t.Fatalf("want one lock, but %s", r)
	}
	return locks[0]
}

// ReadTree returns the files in the given folders of dir, or in all of dir if none is given.
func ReadTree(t testing.TB, dir string, folders ...string) Files {
	t.Helper()
	files := Files{}
	Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		name := filepath.ToSlash(strings.TrimPrefix(path, dir+string(filepath.Separator)))
		if folder, _, _ := strings.Cut(name, "/"); len(folders) == 0 || slices.Contains(folders, folder) {
			files[name] = ReadFile(t, path)
		}
		return nil
	}))
	return files
}

// WantReleased requires state in which nothing is in progress: no lock, no lease, no claimed
// feature and no running run.
func WantReleased(t testing.TB, stateDir string) {
	t.Helper()
	for name := range ReadTree(t, stateDir, "locks", "leases") {
		if strings.HasSuffix(name, ".json") {
			t.Errorf("%s is still there", name)
		}
	}
	for _, feature := range Records[state.Feature](t, stateDir, "features") {
		if feature.Status == state.FeatureClaimed || feature.Lock != nil {
			t.Errorf("feature %s has status %s and lock %v", feature.ID, feature.Status, feature.Lock)
		}
	}
	for _, run := range Records[state.Run](t, stateDir, "runs") {
		if run.Status == state.RunRunning {
			t.Errorf("run %s is still running", run.ID)
		}
	}
}

// WantReviewed requires the state that a complete review of count [Packages] leaves: all is
// released, and each feature has its one finding and one analysis, however often it was tried.
func WantReviewed(t testing.TB, stateDir string, count int) {
	t.Helper()
	WantReleased(t, stateDir)
	features := Records[state.Feature](t, stateDir, "features")
	findings := Records[state.Finding](t, stateDir, "findings")
	if len(features) != count || len(findings) != count {
		t.Fatalf("%d features and %d findings, want %d of each", len(features), len(findings), count)
	}
	owners := map[string]string{}
	for _, finding := range findings {
		owners[finding.ID] = finding.FeatureID
	}
	for _, feature := range features {
		feature.AnalysisHistory = slices.DeleteFunc(feature.AnalysisHistory, func(a state.Analysis) bool { return a.Kind == "review-error" })
		done := feature.Status == state.FeatureNeedsFix || feature.Status == state.FeatureReviewed
		if !done || len(feature.FindingIDs) != 1 || owners[feature.FindingIDs[0]] != feature.ID || len(feature.AnalysisHistory) != 1 {
			t.Errorf("feature %s has status %s, findings %v and %d analyses, want it reviewed once",
				feature.ID, feature.Status, feature.FindingIDs, len(feature.AnalysisHistory))
		}
	}
}

// WantRuns requires the runs to have these statuses, in the order in which they started.
func WantRuns(t testing.TB, stateDir string, want ...state.RunStatus) {
	t.Helper()
	runs := Records[state.Run](t, stateDir, "runs")
	// Ids of one second sort at random.
	slices.SortFunc(runs, func(a, b state.Run) int { return strings.Compare(string(a.StartedAt), string(b.StartedAt)) })
	var got []state.RunStatus
	for _, run := range runs {
		got = append(got, run.Status)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the runs are %v, want %v", got, want)
	}
}
