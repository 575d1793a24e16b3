package state

import (
	"context"
	"testing"
)

func statusOfRun(t testing.TB, store *Store, id string) RunStatus {
	t.Helper()
	return got(store.Runs().Get(t.Context(), id))(t).Status
}

func runsFinish(t *testing.T, s site) {
	store := s.client(t)
	ctx, interrupt := context.WithCancel(t.Context())
	lease := got(store.StartRun(ctx, Run{ID: "r", Command: "review"}))(t)
	equal(t, "status", statusOfRun(t, store, "r"), RunRunning)
	_ = wantErrorAs[*LockedError](t, errorOf(s.client(t).StartRun(ctx, Run{ID: "r"})))
	got(store.Runs().Update(ctx, "r", func(run *Run) error { run.ClaimedFeatureIDs = []string{"f"}; return nil }))(t)
	interrupt()
	must(t, store.FinishRun(ctx, lease, func(run *Run) { run.Verdict = VerdictPass }))
	must(t, lease.Release(ctx))
	run := got(store.Runs().Get(t.Context(), "r"))(t)
	equal(t, "finished", run.Status == RunCompleted && run.FinishedAt != "" && run.Verdict == VerdictPass, true)
	equalList(t, "claimed", run.ClaimedFeatureIDs, "f")
}

func abandonedRunsAreClosed(t *testing.T, s site) {
	store, next, ctx := s.client(t), s.client(t), t.Context()
	got(store.StartRun(ctx, Run{ID: "live"}))(t)
	paused := got(store.StartRun(ctx, Run{ID: "paused"}))(t)
	s.expire(t, paused)
	equalList(t, "closed", got(next.CloseAbandonedRuns(ctx))(t), "paused")
	equalList(t, "closed again", got(next.CloseAbandonedRuns(ctx))(t))
	wantError(t, store.FinishRun(ctx, paused, nil), ErrLeaseLost)
	equal(t, "paused", statusOfRun(t, next, "paused"), RunCancelled)
	equal(t, "live", statusOfRun(t, next, "live"), RunRunning)
}

func takeoverClosesOnlyDeadRuns(t *testing.T, s site) {
	store, next, ctx := s.client(t), s.client(t), t.Context()
	addFeatures(t, store, "f")
	got(store.StartRun(ctx, Run{ID: "live"}))(t)
	s.expire(t, got(store.StartRun(ctx, Run{ID: "dead"}))(t))
	must(t, store.Runs().Upsert(ctx, []string{"leaseless"}, func(id string, run *Run) error { run.ID = id; return nil }))
	for id, want := range map[string]RunStatus{"live": RunRunning, "dead": RunCancelled, "leaseless": RunCancelled} {
		s.expire(t, got(store.ClaimFeature(ctx, "f", id))(t))
		must(t, got(next.ClaimFeature(ctx, "f", "next"))(t).Release(ctx))
		equal(t, id, statusOfRun(t, next, id), want)
	}
}

func cleanLocksSparesTheLiving(t *testing.T, s site) {
	store, cleaner, ctx := s.client(t), s.client(t), t.Context()
	addFeatures(t, store, "dead", "idle", "live", "orphan")
	s.expire(t, got(store.ClaimFeature(ctx, "dead", "r"))(t))
	live, run := got(store.ClaimFeature(ctx, "live", "r"))(t), got(store.StartRun(ctx, Run{ID: "r"}))(t)
	got(store.Features().Update(ctx, "orphan", func(f *Feature) error { f.markClaimed(Holder{RunID: "gone"}); return nil }))(t)

	for _, dryRun := range []bool{true, false} {
		cleaned := got(cleaner.CleanLocks(ctx, CleanOptions{StaleOnly: true, DryRun: dryRun}))(t)
		equalList(t, "features", cleaned.Features, "dead", "orphan")
		equalList(t, "locks", cleaned.Locks, "dead")
		equal(t, "kept", len(cleaned.Kept) == 1 && cleaned.Kept[0].Name == "live", true)
		equal(t, "still claimed", featureOf(t, store, "orphan").Status == FeatureClaimed, dryRun)
	}
	must(t, live.Check(ctx))
	got(store.Hold(ctx, "named", "r"))(t)
	equalList(t, "locks", got(cleaner.CleanLocks(ctx, CleanOptions{}))(t).Locks, "live", "named")
	must(t, run.Check(ctx))
}

func closeReleases(t *testing.T, s site) {
	store, _ := claimed(t, s)
	got(store.StartRun(t.Context(), Run{ID: "first"}))(t)
	must(t, store.Close())
	next := s.client(t)
	equal(t, "feature", featureOf(t, next, "f").Status, FeaturePending)
	equal(t, "run", statusOfRun(t, next, "first"), RunCancelled)
	equal(t, "locks", len(got(next.Locks(t.Context()))(t)), 0)
}
