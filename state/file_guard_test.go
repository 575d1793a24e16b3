package state

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"
)

// sweepUntilTheEnd removes idle guards as fast as it can.
func sweepUntilTheEnd(t *testing.T, dir string) {
	store := openStore(t, Options{Dir: dir})
	d := got(filesOf(store).location.forWriting())(t)
	var sweeping sync.WaitGroup
	sweeping.Go(func() {
		for t.Context().Err() == nil {
			store.sweepGuards(t.Context(), filesOf(store), d)
		}
	})
	t.Cleanup(sweeping.Wait)
}

func increment(ctx context.Context, store *Store) error {
	return store.Shelf(Plans).Update(ctx, "count", func(old []byte) ([]byte, error) {
		count, _ := strconv.Atoi(string(old)) // None is zero.
		return strconv.AppendInt(nil, int64(count+1), 10), nil
	})
}

func TestASweepLeavesOnlyTheGuardsOfHeldLeases(t *testing.T) {
	store := storeWithFeature(t, Options{})
	for i := range 30 {
		id := "f" + strconv.Itoa(i)
		addFeatures(t, store, id)
		must(t, got(store.ClaimFeature(t.Context(), id, "r"))(t).Release(t.Context()))
		must(t, got(store.Hold(t.Context(), id, "r"))(t).Release(t.Context()))
	}
	leases := []*Lease{
		got(store.ClaimFeature(t.Context(), "f", "r"))(t), got(store.Hold(t.Context(), "named", "r"))(t), got(store.StartRun(t.Context(), Run{ID: "r"}))(t),
	}
	guardsAfterSweep := func(dryRun bool) int {
		got(store.SweepTemp(t.Context(), dryRun))(t)
		return len(glob(t, store.Dir(), "guards/*")) - len(glob(t, store.Dir(), clockFile))
	}
	equal(t, "a dry run leaves the guards", guardsAfterSweep(true) > 30, true)
	equal(t, "guards", guardsAfterSweep(false), len(leases))
	for _, lease := range leases {
		must(t, lease.Release(t.Context()))
	}
	equal(t, "guards with no lease", guardsAfterSweep(false), 0)
}

// The slow writer has opened the guard. That is removed, and a rival holds the new one when the slow writer locks the old.
func TestALockOnARemovedGuardDoesNotCount(t *testing.T) {
	rival := storeWithFeature(t, Options{})
	must(t, increment(t.Context(), rival))
	guard, hasRaced := guardOf(got(rival.Shelf(Plans).key("count"))(t)), false
	var held file
	slow := withHook(openStore(t, Options{Dir: rival.Dir()}), func(op *operation, do func() error) error {
		if op.name == guard && op.verb == "lock" && !hasRaced {
			hasRaced = true
			got(rival.SweepTemp(t.Context(), false))(t)
			held = got(got(filesOf(rival).location.forWriting())(t).lockGuard(t.Context(), guard, time.Minute))(t)
		}
		return do()
	})
	filesOf(slow).guardWait = 10 * time.Millisecond
	wantError(t, increment(t.Context(), slow), errGuardBusy)
	unlockAndClose(held)
	must(t, increment(t.Context(), slow))
	equal(t, "the count", readFile(t, rival.Dir(), "plans/count"), "2")
}

func TestNoUpdateIsLostWhileGuardsAreRemoved(t *testing.T) {
	const writers, each = 8, 100
	dir := storeWithFeature(t, Options{}).Dir()
	sweepUntilTheEnd(t, dir)
	sweepUntilTheEnd(t, dir)
	var writing sync.WaitGroup
	for range writers {
		store := withHook(openStore(t, Options{Dir: dir}), skipSyncs)
		writing.Go(func() {
			for range each {
				if err := increment(t.Context(), store); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writing.Wait()
	equal(t, "the count", readFile(t, dir, "plans/count"), strconv.Itoa(writers*each))
}
