package serve

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

// BenchmarkReadsWithAThousandQueued has one client read a run, the first page and a later page
// in turn, while the model holds its answers back.
func BenchmarkReadsWithAThousandQueued(b *testing.B) {
	for _, backEnd := range []string{"files", "postgres"} {
		b.Run(backEnd, func(b *testing.B) {
			r := newRig(b, 8)
			if backEnd == "postgres" {
				r.cli = r.cli.WithEnv("CLAWPATCH_DATABASE_URL=" + postgres.NewDatabase(b))
			}
			r.model.Hold()
			server := servetest.Start(b, r.cli)
			ids := make([]string, 1000)
			for i := range ids {
				ids[i] = server.Submit(r.repo.Dir, "main", "")
			}
			var times []time.Duration
			for i := 0; b.Loop(); i++ {
				id := ids[i*7%len(ids)]
				started := time.Now()
				server.Get([]string{"/v1/runs/" + id, "/v1/runs", "/v1/runs?before=" + id}[i%3])
				times = append(times, time.Since(started))
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
			if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.PID())); err == nil {
				var kilobytes float64
				_, peak, _ := strings.Cut(string(status), "VmHWM:")
				_, err := fmt.Sscan(peak, &kilobytes)
				harness.Must(b, err)
				b.ReportMetric(kilobytes*1024/1e6, "peak-MB")
			}
		})
	}
}

// BenchmarkRescue gives the time from a replica's kill to its run's next call, less the threshold.
func BenchmarkRescue(b *testing.B) {
	const threshold = 4 * time.Second
	r := newRig(b, 1, "CLAWPATCH_DATABASE_URL="+postgres.NewDatabase(b), fmt.Sprint("CLAWPATCH_LOCK_STALE_MS=", threshold.Milliseconds()))
	var worst time.Duration
	victim := servetest.Start(b, r.cli)
	for i := 0; b.Loop(); i++ {
		gate := r.model.Hold()
		id := victim.Submit(r.repo.Dir, branch(r.repo, fmt.Sprintf("b%dx", i), 1), "main")
		gate.WaitFor(1)
		survivor := servetest.Start(b, r.cli.WithEnv("CLAWPATCH_STATE_DIR="+harness.TempDir(b)))
		killed := time.Now()
		victim.Kill()
		gate.WaitFor(2)
		worst = max(worst, time.Since(killed))
		gate.Release()
		survivor.Await(id, queue.Completed)
		victim = survivor
	}
	b.ReportMetric((worst - threshold).Seconds(), "worst-s-over-threshold")
}
