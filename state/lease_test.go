package state

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

const outage = time.Minute

// awayTenure commits only after an outage, as one in a database that restarts does.
type awayTenure struct{ tenure }

func (a awayTenure) commit(ctx context.Context, edits []edit, release bool) error {
	select {
	case <-time.After(outage):
		return a.tenure.commit(ctx, edits, release)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func TestTheEndOfARunOutwaitsAnOutageUnlessItIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, ctx := openStore(t, Options{Dir: t.TempDir()}), t.Context()
		start := func(id string) *Lease {
			lease := got(store.StartRun(ctx, Run{ID: id}))(t)
			lease.stopRenewing()
			lease.tenure = awayTenure{lease.tenure}
			return lease
		}
		must(t, store.FinishRun(ctx, start("patient"), nil))
		equal(t, "status", statusOfRun(t, store, "patient"), RunCompleted)

		began := time.Now()
		stopped, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		wantError(t, store.FinishRun(stopped, start("stopped"), nil), context.DeadlineExceeded)
		equal(t, "wait after a stop", time.Since(began), time.Second+releaseTimeout)

		began = time.Now()
		wantError(t, start("released").Release(ctx), context.DeadlineExceeded)
		equal(t, "wait for a release", time.Since(began), releaseTimeout)
	})
}
