package state

import (
	"fmt"
	"testing"
	"time"
)

// mapFeatures writes records of about 2 KB, the size of a feature with a dozen files.
func mapFeatures(b *testing.B, store *Store, count int) {
	must(b, store.Features().Upsert(b.Context(), numbered("feat_", count), func(id string, feature *Feature) error {
		feature.ID, feature.Title, feature.Summary = id, "Go package "+id, "A package with twelve source files."
		feature.OwnedFiles = nil
		for _, name := range numbered("internal/"+id+"/file", 12) {
			feature.OwnedFiles = append(feature.OwnedFiles, FileRef{Path: name + ".go", Reason: "go package source"})
		}
		return nil
	}))
}

func storeInCheckout(b *testing.B) *Store {
	checkout := b.TempDir()
	return openStore(b, Options{Dir: checkout + "/.clawpatch", Within: checkout})
}

func BenchmarkFirstMap(b *testing.B) {
	for b.Loop() {
		mapFeatures(b, storeInCheckout(b), 1000)
	}
}

func BenchmarkUnchangedMap(b *testing.B) {
	store := storeInCheckout(b)
	mapFeatures(b, store, 1000)
	for b.Loop() {
		mapFeatures(b, store, 1000)
	}
}

func BenchmarkAllFeatures(b *testing.B) {
	for _, count := range []int{1000, 10000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			store := withHook(storeInCheckout(b), skipSyncs)
			mapFeatures(b, store, count)
			store = openStore(b, Options{Dir: store.Dir(), Within: store.Dir() + "/.."})
			b.ReportAllocs()
			for b.Loop() {
				equal(b, "features", len(got(store.Features().All(b.Context()))(b)), count)
			}
		})
	}
}

func BenchmarkAllFindings(b *testing.B) {
	for _, count := range []int{5000, 50000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			store := withHook(storeInCheckout(b), skipSyncs)
			must(b, store.Findings().Upsert(b.Context(), numbered("fnd_", count), func(id string, finding *Finding) error {
				*finding = report(id)
				return nil
			}))
			store = openStore(b, Options{Dir: store.Dir(), Within: store.Dir() + "/.."})
			b.ReportAllocs()
			for b.Loop() {
				equal(b, "findings", len(got(store.Findings().All(b.Context()))(b)), count)
			}
		})
	}
}

func BenchmarkClaimAndCommit(b *testing.B) {
	store := storeInCheckout(b)
	mapFeatures(b, store, 1)
	for b.Loop() {
		must(b, got(store.ClaimFeature(b.Context(), "feat_00000", "run"))(b).Commit(b.Context(), reviewed("a", "b")))
	}
}

// BenchmarkHandOver measures from the return of a release to the return of a waiter's claim.
func BenchmarkHandOver(b *testing.B) {
	store := storeInCheckout(b)
	mapFeatures(b, store, 1)
	lease := got(store.ClaimFeature(b.Context(), "feat_00000", "run"))(b)
	ticks := store.WatchLocks(b.Context())
	var total time.Duration
	for b.Loop() {
		next := make(chan *Lease)
		go func() {
			for range ticks {
				if lease, err := store.ClaimFeature(b.Context(), "feat_00000", "run"); err == nil {
					next <- lease
					return
				}
			}
		}()
		must(b, lease.Release(b.Context()))
		released := time.Now()
		lease = receive(b, "the waiter", next)
		total += time.Since(released)
	}
	b.ReportMetric(total.Seconds()*1000/float64(b.N), "ms/handover")
}
