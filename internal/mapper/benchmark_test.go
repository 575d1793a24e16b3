package mapper_test

import (
	"cmp"
	"os"
	"testing"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/test/harness"
)

// BenchmarkMap lists and maps the working tree that CLAWRUN_TEST_CHECKOUT names, or 1,000 Go packages.
func BenchmarkMap(b *testing.B) {
	dir := os.Getenv("CLAWRUN_TEST_CHECKOUT")
	if dir == "" {
		dir = harness.NewRepo(b, harness.Packages(1000)).Dir
	}
	var result *mapper.Result
	for b.Loop() {
		snap, err := open(b, dir).Snapshot(b.Context(), repo.SnapshotOptions{})
		harness.Must(b, err)
		result, err = mapper.Map(b.Context(), snap, mapper.Options{Exclude: defaultExclude})
		harness.Must(b, cmp.Or(err, snap.Close()))
	}
	owned, gaps := 0, 0
	for _, feature := range result.Features {
		owned += len(feature.Files)
	}
	for _, skip := range result.Skipped {
		if skip.Gap {
			gaps++
		}
	}
	b.ReportMetric(float64(len(result.Features)), "features")
	b.ReportMetric(float64(owned), "owned")
	b.ReportMetric(float64(len(result.Skipped)), "skipped")
	b.ReportMetric(float64(gaps), "gaps")
}
