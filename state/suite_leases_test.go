package state

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// claimed returns a client, and its lease on the new feature f.
func claimed(t *testing.T, s site) (*Store, *Lease) {
	t.Helper()
	store := s.client(t)
	addFeatures(t, store, "f")
	return store, got(store.ClaimFeature(t.Context(), "f", "first"))(t)
}

func claimExcludesOthers(t *testing.T, s site) {
	store, lease := claimed(t, s)
	equal(t, "status before the claim", lease.Feature().Status, FeaturePending)
	equal(t, "reclaimed", lease.Reclaimed(), nil)
	feature := featureOf(t, store, "f")
	equal(t, "status", feature.Status, FeatureClaimed)
	equal(t, "copy of the lock", feature.Lock.RunID, "first")
	for _, rival := range []*Store{store, s.client(t)} {
		lock := wantErrorAs[*LockedError](t, errorOf(rival.ClaimFeature(t.Context(), "f", "first"))).Lock
		equal(t, "holder", lock.Holder, *feature.Lock)
		equal(t, "name", lock.Name, "f")
	}
}

func aRepeatedChangeWouldChangeNothing(t *testing.T, s site) {
	store, lease := claimed(t, s)
	wouldChange := func(id string, change Change) bool { return got(store.WouldChange(t.Context(), id, change))(t) }
	equal(t, "while claimed", wouldChange("f", Change{}), true)
	must(t, lease.Commit(t.Context(), reviewed("a")))
	must(t, triage(t.Context(), store, "a", "seen"))
	equal(t, "a repeat", wouldChange("f", reviewed("a")), false)

	reworded := reviewed("a")
	reworded.Findings[0].Title = "Other words"
	equal(t, "other words", wouldChange("f", reworded), true)
	equal(t, "a new finding", wouldChange("f", reviewed("a", "b")), true)
	equal(t, "a new status", wouldChange("f", Change{Feature: func(f *Feature, _ []Finding) { f.Status = FeatureError }}), true)
	equal(t, "a feature that is gone", wouldChange("gone", Change{}), true)
	equalList(t, "findings", got(store.Findings().IDs(t.Context()))(t), "a")
	equal(t, "a repeat, after all that", wouldChange("f", reviewed("a")), false)
}

func releaseRestoresTheStatus(t *testing.T, s site) {
	store, lease := claimed(t, s)
	must(t, lease.Commit(t.Context(), reviewed()))
	ended, cancel := context.WithCancel(t.Context())
	lease = got(store.ClaimFeature(ended, "f", "second"))(t)
	cancel()
	must(t, lease.Release(ended))
	feature := featureOf(t, store, "f")
	equal(t, "status", feature.Status, FeatureReviewed)
	equal(t, "copy of the lock", feature.Lock, nil)

	next := got(store.ClaimFeature(t.Context(), "f", "third"))(t)
	must(t, lease.Release(t.Context()))
	must(t, next.Check(t.Context()))
}

func commitStoresAndReleases(t *testing.T, s site) {
	store, lease := claimed(t, s)
	ctx, change := t.Context(), reviewed("x", "y", "x")
	change.Findings[0].Lanes, change.Findings[2].Lanes = []string{"general"}, []string{"security"}
	change.Feature = func(feature *Feature, findings []Finding) {
		if len(findings) == 2 && findings[0].Status == FindingOpen && feature.Status == FeaturePending {
			feature.Status = FeatureNeedsFix
		}
	}
	must(t, lease.Commit(ctx, change))
	feature, finding := featureOf(t, store, "f"), got(store.Findings().Get(ctx, "x"))(t)
	equal(t, "status", feature.Status, FeatureNeedsFix)
	equal(t, "copy of the lock", feature.Lock, nil)
	equalList(t, "finding ids", feature.FindingIDs, "x", "y")
	equalList(t, "finding", []string{finding.FeatureID, finding.CreatedByRunID}, "f", "first")
	equalList(t, "lanes", finding.Lanes, "general", "security")
	equal(t, "locks", len(got(store.Locks(ctx))(t)), 0)
	equal(t, "cause", context.Cause(lease.Context()), context.Canceled)
	wantError(t, lease.Commit(ctx, change), ErrLeaseLost)
}

func replayKeepsTriage(t *testing.T, s site) {
	store, lease := claimed(t, s)
	ctx := t.Context()
	must(t, lease.Commit(ctx, reviewed("x")))
	must(t, triage(ctx, store, "x", "intended"))
	before := rawOf(t, store, key{kindFinding, "x"})
	must(t, got(store.ClaimFeature(ctx, "f", "second"))(t).Commit(ctx, reviewed("x")))
	equal(t, "finding", rawOf(t, store, key{kindFinding, "x"}), before)
	equalList(t, "finding ids", featureOf(t, store, "f").FindingIDs, "x")
}

func staleLeaseIsTakenOver(t *testing.T, s site) {
	store, lease := claimed(t, s)
	must(t, lease.Commit(t.Context(), reviewed()))
	s.expire(t, got(store.ClaimFeature(t.Context(), "f", "dead"))(t))
	next := got(s.client(t).ClaimFeature(t.Context(), "f", "next"))(t)
	equal(t, "reclaimed from", next.Reclaimed().Holder.RunID, "dead")
	equal(t, "status before the claim", next.Feature().Status, FeatureClaimed)
	must(t, next.Release(t.Context()))
	equal(t, "status", featureOf(t, store, "f").Status, FeatureReviewed)
}

func replacedHolderIsFenced(t *testing.T, s site) {
	ctx, successor := t.Context(), s.client(t)
	addFeatures(t, successor, "f")
	for name, write := range map[string]func(*Lease) error{
		"commit":  func(l *Lease) error { return l.Commit(ctx, reviewed("late")) },
		"update":  func(l *Lease) error { return l.Update(ctx, reviewed("late")) },
		"release": func(l *Lease) error { return errors.Join(l.Release(ctx), context.Cause(l.Context())) },
	} {
		paused := got(s.client(t).ClaimFeature(ctx, "f", "same-run"))(t)
		s.expire(t, paused)
		next := got(successor.ClaimFeature(ctx, "f", "same-run"))(t)
		before := rawOf(t, successor, key{kindFeature, "f"})
		wantError(t, write(paused), ErrLeaseLost)
		equal(t, "feature after "+name, rawOf(t, successor, key{kindFeature, "f"}), before)
		equalList(t, "findings after "+name, got(successor.Findings().IDs(ctx))(t))
		must(t, next.Commit(ctx, Change{}))
	}
}

func clearedHolderIsFenced(t *testing.T, s site) {
	store, lease := claimed(t, s)
	got(s.client(t).CleanLocks(t.Context(), CleanOptions{}))(t)
	wantError(t, lease.Commit(t.Context(), reviewed("late")), ErrLeaseLost)
	equal(t, "status", featureOf(t, store, "f").Status, FeaturePending)
}

func renewalKeepsALease(t *testing.T, s site) {
	holder, rival := s.open(t, Options{StaleAfter: 40 * time.Millisecond}), s.client(t)
	addFeatures(t, holder, "f")
	draining, stop := context.WithCancel(t.Context())
	lease := got(holder.ClaimFeature(draining, "f", "slow"))(t)
	stop()
	for range 3 {
		s.age(t, lease.key)
		eventually(t, "the lease is renewed", func() bool { return got(rival.Locks(t.Context()))(t)[0].Age < time.Hour })
		_ = wantErrorAs[*LockedError](t, errorOf(rival.ClaimFeature(t.Context(), "f", "rival")))
	}
	must(t, lease.Commit(t.Context(), reviewed()))
}

func lossEndsTheContext(t *testing.T, s site) {
	holder := s.open(t, Options{StaleAfter: 40 * time.Millisecond})
	addFeatures(t, holder, "f")
	lease := got(holder.ClaimFeature(t.Context(), "f", "first"))(t)
	got(s.client(t).CleanLocks(t.Context(), CleanOptions{}))(t)
	receive(t, "the lease's context to end", lease.Context().Done())
	equal(t, "cause", context.Cause(lease.Context()), ErrLeaseLost)
	wantError(t, lease.Commit(lease.Context(), reviewed()), ErrLeaseLost)
}

func checkSeesALoss(t *testing.T, s site) {
	_, lease := claimed(t, s)
	must(t, lease.Check(t.Context()))
	s.expire(t, lease)
	successor := s.client(t)
	s.expire(t, got(successor.ClaimFeature(t.Context(), "f", "next"))(t))
	wantError(t, lease.Check(t.Context()), ErrLeaseLost)
	equal(t, "the successor's lock is still stale", got(successor.Locks(t.Context()))(t)[0].Stale, true)
}

func oneOfManyClaimsWins(t *testing.T, s site) {
	_, dead := claimed(t, s)
	s.expire(t, dead)
	var group errgroup.Group
	var winners atomic.Int32
	for range 12 {
		store := s.client(t)
		group.Go(func() error {
			_, err := store.ClaimFeature(t.Context(), "f", NewRunID())
			if _, locked := errors.AsType[*LockedError](err); locked {
				return nil
			}
			winners.Add(1)
			return err
		})
	}
	must(t, group.Wait())
	equal(t, "winners", winners.Load(), 1)
}

func writersDuringAReviewLoseNothing(t *testing.T, s site) {
	const rounds = 30
	reviewer, lease := claimed(t, s)
	ctx := t.Context()
	must(t, lease.Commit(ctx, reviewed("x")))
	mapper, person, cleaner := s.client(t), s.client(t), s.client(t)
	var group errgroup.Group
	for _, write := range []func(name string) error{
		func(name string) error {
			lease, err := reviewer.ClaimFeature(ctx, "f", name)
			if err != nil {
				return err
			}
			change := reviewed("x", name)
			change.Findings[0].Lanes = []string{name}
			return lease.Commit(ctx, change)
		},
		func(name string) error {
			return mapper.Features().Upsert(ctx, []string{"f"}, func(_ string, f *Feature) error { f.Tags = append(f.Tags, name); return nil })
		},
		func(name string) error { return triage(ctx, person, "x", name) },
		func(string) error { return errorOf(cleaner.CleanLocks(ctx, CleanOptions{StaleOnly: true})) },
	} {
		group.Go(func() (err error) {
			for _, name := range numbered("n", rounds) {
				err = errors.Join(err, write(name))
			}
			return err
		})
	}
	must(t, group.Wait())
	feature, finding := featureOf(t, mapper, "f"), got(mapper.Findings().Get(ctx, "x"))(t)
	equalList(t, "findings, tags, lanes and decisions",
		[]int{len(feature.FindingIDs), len(feature.Tags), len(finding.Lanes), len(finding.History)}, rounds+1, rounds, rounds, rounds)
}

func updateKeepsTheLease(t *testing.T, s site) {
	store, lease := claimed(t, s)
	must(t, lease.Update(t.Context(), Change{Findings: []Finding{report("x")}}))
	equal(t, "status", featureOf(t, store, "f").Status, FeatureClaimed)
	must(t, lease.Update(t.Context(), Change{Feature: func(f *Feature, _ []Finding) { f.Status = FeatureFixing }}))
	feature := featureOf(t, store, "f")
	equal(t, "status", feature.Status, FeatureFixing)
	equal(t, "copy of the lock", feature.Lock.RunID, "first")
	equalList(t, "finding ids", feature.FindingIDs, "x")
	_ = wantErrorAs[*LockedError](t, errorOf(s.client(t).ClaimFeature(t.Context(), "f", "rival")))
}

func commitOutlivesItsFeature(t *testing.T, s site) {
	store, lease := claimed(t, s)
	plant(t, store, key{kindFeature, "f"}, "")
	must(t, lease.Commit(t.Context(), reviewed("x")))
	equal(t, "title", featureOf(t, store, "f").Title, "Feature f")

	lease = got(store.ClaimFeature(t.Context(), "f", "second"))(t)
	must(t, store.Features().Delete(t.Context(), "f"))
	must(t, lease.Release(t.Context()))
	equalList(t, "features after a release", got(store.Features().IDs(t.Context()))(t))
}

func namedLeasesExclude(t *testing.T, s site) {
	store, _ := claimed(t, s)
	ctx, rival := t.Context(), s.client(t)
	lease := got(store.Hold(ctx, "f", "first"))(t)
	_ = wantErrorAs[*LockedError](t, errorOf(rival.Hold(ctx, "f", "rival")))
	equal(t, "stale", got(rival.Held(ctx, "f"))(t).Stale, false)
	equal(t, "feature locks", len(got(rival.Locks(ctx))(t)), 1)
	s.expire(t, lease)
	must(t, got(rival.Hold(ctx, "f", "rival"))(t).Release(ctx))
	wantError(t, lease.Commit(ctx, Change{}), ErrLeaseLost)
	wantError(t, errorOf(rival.Held(ctx, "f")), ErrNotFound)
}

func waitersAreWoken(t *testing.T, s site) {
	_, lease := claimed(t, s)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	waiter := s.client(t)
	ticks := waiter.WatchLocks(ctx)
	s.expire(t, lease)
	receive(t, "a tick, though nothing was written", ticks)
	got(waiter.ClaimFeature(ctx, "f", "waiter"))(t)
	stop()
	eventually(t, "the channel closes", func() bool { _, open := <-ticks; return !open })
}
