package state

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clawrun/clawrun/test/harness/postgres"
)

const aWrite = "clawrun.write"

// behindProxy returns two clients of a project with the feature f. Only the first goes through the proxy.
func behindProxy(t *testing.T, options Options) (proxy *postgres.Proxy, far, near *Store, s site) {
	t.Parallel()
	s = databaseSite(t, postgres.SharedURL(t))
	near = s.client(t)
	addFeatures(t, near, "f")
	proxy = postgres.NewProxy(t, postgres.SharedURL(t))
	options.Project = databaseOf(near).project
	return proxy, openAt(t, proxy.URL, options), near, s
}

func tagged(tag string) Change {
	return Change{Findings: []Finding{report(tag)}, Feature: func(f *Feature, _ []Finding) { f.Tags = append(f.Tags, tag) }}
}

func inBackground(do func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- do() }()
	return done
}

func TestAWriteWhoseReplyIsLostIsDoneOnce(t *testing.T) {
	proxy, far, near, _ := behindProxy(t, Options{})
	ctx := t.Context()
	var lease *Lease
	for _, write := range []func() error{
		func() (err error) { lease, err = far.ClaimFeature(ctx, "f", "run"); return err },
		func() error { return lease.Update(ctx, tagged("update")) },
		func() error { return lease.Commit(ctx, tagged("commit")) },
		func() error { return triage(ctx, far, "commit", "intended") },
	} {
		lost := proxy.LoseReply(aWrite)
		must(t, write())
		receive(t, "the reply to be lost", lost)
	}
	equalList(t, "tags", featureOf(t, near, "f").Tags, "update", "commit")
	equal(t, "decisions", len(got(near.Findings().Get(ctx, "commit"))(t).History), 1)
	equal(t, "locks", len(got(near.Locks(ctx))(t)), 0)
}

func TestALostReplyIsFoundAfterOthersMovedOn(t *testing.T) {
	proxy, far, near, _ := behindProxy(t, Options{})
	ctx := t.Context()
	lease := got(far.ClaimFeature(ctx, "f", "first"))(t)
	lost := proxy.LoseReply(aWrite)
	proxy.Refuse()
	done := inBackground(func() error { return lease.Commit(ctx, tagged("first")) })
	receive(t, "the reply to be lost", lost)
	must(t, got(near.ClaimFeature(ctx, "f", "second"))(t).Commit(ctx, tagged("second")))
	proxy.Restore()
	must(t, receive(t, "the commit", done))
	equalList(t, "tags", featureOf(t, near, "f").Tags, "first", "second")
}

func TestAHolderPausedInItsCommitBlocksNoOne(t *testing.T) {
	proxy, far, near, s := behindProxy(t, Options{})
	ctx := t.Context()
	lease := got(far.ClaimFeature(ctx, "f", "paused"))(t)
	s.expire(t, lease)
	stalled := proxy.Stall(aWrite)
	proxy.Refuse()
	done := inBackground(func() error { return lease.Commit(ctx, tagged("late")) })
	receive(t, "the commit to stall", stalled)

	// The stalled connection stays open throughout, so any lock that it held would stop this.
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	must(t, got(near.ClaimFeature(bounded, "f", "next"))(t).Commit(bounded, tagged("next")))
	proxy.Restore()
	wantError(t, receive(t, "the late commit", done), ErrLeaseLost)
	equalList(t, "findings", got(near.Findings().IDs(ctx))(t), "next")
}

func TestARenewalUndoesAVerdictOfStale(t *testing.T) {
	_, holder, rival, s := behindProxy(t, Options{})
	ctx := t.Context()
	lease := got(holder.Hold(ctx, "name", "slow"))(t)
	s.expire(t, lease)
	_, _, err := rival.backend.claim(ctx, lease.key, "rival", func(Holder) edit {
		return edit{key{kindFeature, "f"}, func(content) (revision, error) { return revision{}, lease.Check(ctx) }}
	})
	_ = wantErrorAs[*LockedError](t, err)
}

func TestAnAnswerOutwaitsAnOutage(t *testing.T) {
	proxy, far, near, _ := behindProxy(t, Options{DatabaseWait: 50 * time.Millisecond})
	ctx := t.Context()
	proxy.Cut()
	done := inBackground(func() error { return far.Shelf(Answers).Put(ctx, "a", []byte("paid")) })
	for range 3 {
		wantError(t, far.Shelf(Plans).Put(ctx, "a", nil), ErrUnavailable)
	}
	wantError(t, databaseOf(far).database.Ping(ctx), ErrUnavailable)
	touched := inBackground(func() error { return far.Shelf(Answers).Touch(ctx, "a") })
	wantError(t, receive(t, "a touch, which loses nothing, to give up", touched), ErrUnavailable)
	ending, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	wantError(t, far.Shelf(Answers).Put(ending, "b", nil), context.DeadlineExceeded)
	proxy.Restore()
	must(t, receive(t, "the answer", done))
	equal(t, "answer", string(got(near.Shelf(Answers).Get(ctx, "a"))(t)), "paid")
}

func TestSilentConnectionsAreReplaced(t *testing.T) {
	proxy, far, _, _ := behindProxy(t, Options{})
	lease := got(far.ClaimFeature(t.Context(), "f", "run"))(t)
	proxy.Silence()
	must(t, lease.Commit(t.Context(), reviewed("x")))
}

func TestCommitsAcrossRestarts(t *testing.T) {
	t.Parallel()
	server, ctx := postgres.NewServer(t), t.Context()
	features := numbered("f", 4)
	reader := openAt(t, server.URL(), Options{Project: "p"})
	addFeatures(t, reader, features...)
	var (
		group     errgroup.Group
		commits   atomic.Int64
		stop      atomic.Bool
		succeeded = make([][]string, len(features))
	)
	for i, id := range features {
		store := openAt(t, asReplica(t, server.URL(), id), Options{Project: "p"})
		group.Go(func() error {
			for !stop.Load() {
				tag := randomHex(4)
				lease, err := store.ClaimFeature(ctx, id, "run")
				if err == nil {
					err = lease.Commit(ctx, tagged(tag))
				}
				if err != nil {
					return err
				}
				succeeded[i] = append(succeeded[i], tag)
				commits.Add(1)
			}
			return nil
		})
	}
	progress := func() {
		goal := commits.Load() + 20
		eventually(t, "more commits", func() bool { return commits.Load() >= goal })
	}
	for _, end := range []func(testing.TB){server.Crash, server.Stop, server.Crash} {
		progress()
		end(t)
		server.Start(t)
	}
	progress()
	stop.Store(true)
	must(t, group.Wait())
	for i, id := range features {
		equalList(t, "commits of "+id, featureOf(t, reader, id).Tags, succeeded[i]...)
	}
	equal(t, "findings", len(got(reader.Findings().IDs(ctx))(t)), int(commits.Load()))
}
