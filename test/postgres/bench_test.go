package postgres_test

import (
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
)

// durableURL is a server with PostgreSQL's default durability, unless the benchmark was given one.
func durableURL(b *testing.B) string {
	if os.Getenv("CLAWRUN_TEST_DATABASE_URL") != "" {
		return postgres.NewDatabase(b)
	}
	return postgres.NewServer(b, "fsync = on").URL()
}

// BenchmarkWorkers times processes that each review one feature at a time, from the start of the
// first to the exit of the last. "%linear" compares them with one worker.
func BenchmarkWorkers(b *testing.B) {
	const features, latency = 64, time.Second
	url := durableURL(b)
	var alone time.Duration
	for _, count := range []int{1, 2, 4, 8} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				p := newProject(b, url, features)
				p.model.Handle("", func(call harness.Call) harness.Reply {
					time.Sleep(latency)
					return harness.DefaultReply(call)
				})
				workers, running := make([]*harness.CLI, count), make([]*harness.Process, count)
				for i := range workers {
					workers[i] = p.worker(url)
				}
				b.StartTimer()
				for i, worker := range workers {
					running[i] = worker.Start("ci", "--all", "--jobs", "1")
				}
				for _, process := range running {
					process.Wait().WantExit(0)
				}
				p.model.WantCount(features)
			}
			each := b.Elapsed() / time.Duration(b.N)
			if count == 1 {
				alone = each
			}
			b.ReportMetric(each.Seconds(), "s/run")
			if alone > 0 {
				b.ReportMetric(100*alone.Seconds()/each.Seconds()/float64(count), "%linear")
			}
		})
	}
}

// addFeatures writes records of about 2 kB, the size of a feature with a dozen files.
func addFeatures(b *testing.B, store *state.Store, count int) []string {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = fmt.Sprintf("feat_%06d", i)
	}
	harness.Must(b, store.Features().Upsert(b.Context(), ids, func(id string, feature *state.Feature) error {
		feature.ID, feature.Title, feature.OwnedFiles = id, "Go package "+id, nil
		for i := range 12 {
			feature.OwnedFiles = append(feature.OwnedFiles, state.FileRef{Path: fmt.Sprintf("internal/%s/file%d.go", id, i), Reason: "go package source"})
		}
		return nil
	}))
	return ids
}

// BenchmarkCycles claims a feature, stores an answer of 2 kB, and commits two new findings, from several goroutines.
func BenchmarkCycles(b *testing.B) {
	url := durableURL(b)
	for _, clients := range []int{1, 8} {
		b.Run(fmt.Sprint(clients), func(b *testing.B) {
			store := (&project{t: b, url: url, scope: postgres.NewName()}).open()
			ids := addFeatures(b, store, b.N)
			var (
				group errgroup.Group
				next  atomic.Int64
			)
			b.ResetTimer()
			for range clients {
				group.Go(func() error {
					for i := int(next.Add(1)); i <= b.N; i = int(next.Add(1)) {
						if err := cycle(b, store, ids[i-1]); err != nil {
							return err
						}
					}
					return nil
				})
			}
			harness.Must(b, group.Wait())
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "cycles/s")
		})
	}
}

func cycle(b *testing.B, store *state.Store, id string) error {
	lease, err := store.ClaimFeature(b.Context(), id, "run")
	if err != nil {
		return err
	}
	if err := store.Shelf(state.Answers).Put(b.Context(), id, make([]byte, 2000)); err != nil {
		return err
	}
	change := state.Change{Feature: func(feature *state.Feature, _ []state.Finding) { feature.Status = state.FeatureNeedsFix }}
	for _, suffix := range []string{"a", "b"} {
		change.Findings = append(change.Findings, state.Finding{
			ID: id + suffix, Title: "A finding", Category: state.CategoryBug, Severity: state.SeverityHigh, Confidence: state.ConfidenceHigh,
		})
	}
	return lease.Commit(b.Context(), change)
}

// BenchmarkLeaseTraffic times what a fleet does between commits: a holder's renewal, and a waiter's refused claim.
func BenchmarkLeaseTraffic(b *testing.B) {
	store := (&project{t: b, url: durableURL(b), scope: postgres.NewName()}).open()
	id := addFeatures(b, store, 1)[0]
	lease, err := store.ClaimFeature(b.Context(), id, "holder")
	harness.Must(b, err)
	b.Run("renewal", func(b *testing.B) {
		for b.Loop() {
			harness.Must(b, lease.Check(b.Context()))
		}
	})
	b.Run("refusal", func(b *testing.B) {
		for b.Loop() {
			if _, err := store.ClaimFeature(b.Context(), id, "waiter"); err == nil {
				b.Fatal("a held feature was claimed")
			}
		}
	})
}

// BenchmarkStatus times the whole command on 100,000 features.
func BenchmarkStatus(b *testing.B) {
	p := newProject(b, durableURL(b), 1)
	addFeatures(b, p.open(), 100_000)
	postgres.Exec(b, p.url, "VACUUM ANALYZE clawrun.entries")
	cli := p.worker(p.url)
	for b.Loop() {
		cli.Run("status").WantExit(0).WantStdout("features: 100000")
	}
}
