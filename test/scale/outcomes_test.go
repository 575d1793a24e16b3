package scale_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/past"
	"github.com/clawrun/clawrun/test/harness/postgres"
)

// BenchmarkOutcomes times the commands that read every record, with 100,000 changes in three years.
// "first-s" is the time of the first, which fills the cache.
func BenchmarkOutcomes(b *testing.B) {
	const changes = 100_000
	repo, model, stateDir := harness.NewRepo(b, harness.Packages(1)), harness.NewModel(b), harness.TempDir(b)
	past.Write(b, stateDir, changes, 3*365)
	repo.Git("switch", "-q", "-c", "pr")
	repo.Commit("Add", harness.Packages(2))
	time.Sleep(3 * time.Second) // The cache leaves out files that were only just written.
	for _, backEnd := range []string{"files", "postgres"} {
		b.Run(backEnd, func(b *testing.B) {
			cli := harness.NewCLI(b, repo.Dir, append(model.Env(), "CLAWPATCH_STATE_DIR="+stateDir)...)
			cli.Run("init", "--force").WantExit(0)
			if backEnd == "postgres" {
				cli = cli.WithEnv("CLAWPATCH_DATABASE_URL="+postgres.NewDatabase(b), "CLAWPATCH_PROJECT=shop")
				cli.Run("state", "import").WantExit(0)
			}
			measure := func(name, want string, args ...string) {
				b.Run(name, func(b *testing.B) {
					started := time.Now()
					cli.Run(args...).WantExit(0).WantStdout(want)
					first := time.Since(started)
					for b.Loop() {
						cli.Run(args...).WantExit(0)
					}
					b.ReportMetric(first.Seconds(), "first-s")
				})
			}
			measure("stats", fmt.Sprint(`"changes": `, changes), "stats", "--json", "--since", "all")
			measure("month", "Fixed", "stats")
			measure("suggest", "REVIEW.md", "rules", "suggest")
			measure("review", "verdict", "review", "--fresh", "--commit", "HEAD")
		})
	}
}
