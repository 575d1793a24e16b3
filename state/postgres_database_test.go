package state

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clawrun/clawrun/test/harness/postgres"
)

// asReplica returns a URL for the same database that shares no pool with any other.
func asReplica(t testing.TB, databaseURL, name string) string {
	return postgres.Change(t, databaseURL, func(u *url.URL) { u.RawQuery += "&application_name=" + name })
}

func wantText(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("error = %v, want one that says %q", err, text)
	}
}

func TestReplicasMigrateTogether(t *testing.T) {
	for _, route := range []string{"direct", "pooler"} {
		t.Run(route, func(t *testing.T) {
			address := postgres.NewDatabase(t)
			postgres.Exec(t, address, "ALTER DATABASE "+postgres.Value[string](t, address, "SELECT current_database()")+
				" SET default_transaction_isolation = serializable")
			if route == "pooler" {
				address = postgres.NewPooler(t, address)
			}
			var group errgroup.Group
			for _, name := range numbered("replica", 8) {
				own := asReplica(t, address, name)
				group.Go(func() error {
					store, err := Open(t.Context(), Options{DatabaseURL: own, Project: name})
					if err != nil {
						return err
					}
					defer store.Close()
					return store.Shelf(Plans).Put(t.Context(), "a", nil)
				})
			}
			must(t, group.Wait())
			for _, name := range numbered("replica", 8) {
				got(openAt(t, address, Options{Project: name}).Shelf(Plans).Get(t.Context(), "a"))(t)
			}
		})
	}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	address := postgres.NewDatabase(t)
	running := got(OpenDatabase(t.Context(), address))(t)
	defer running.Close()
	must(t, running.Ping(t.Context()))
	postgres.Exec(t, address, "INSERT INTO clawrun.migrations VALUES (999)")
	wantText(t, errorOf(Open(t.Context(), Options{DatabaseURL: address, Project: "p"})), "schema version 999")
	wantText(t, running.Ping(t.Context()), "upgrade clawrun")
}

func TestAUserWithFewRights(t *testing.T) {
	server, role := postgres.SharedURL(t), postgres.NewName()
	postgres.Exec(t, server, fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD 'pw'", role))
	t.Cleanup(func() { postgres.Exec(t, server, "DROP ROLE "+role) })
	admin := postgres.NewDatabase(t)
	address := postgres.Change(t, admin, func(u *url.URL) { u.User = url.UserPassword(role, "pw") })
	wantText(t, errorOf(OpenDatabase(t.Context(), address)), "grant the user CREATE")

	postgres.Exec(t, admin, "CREATE SCHEMA clawrun AUTHORIZATION "+role)
	store := openAt(t, address, Options{Project: "p"})
	addFeatures(t, store, "f")
	must(t, got(store.Inspect(t.Context()))(t).Writable)
	postgres.Exec(t, admin, "REVOKE INSERT, UPDATE, DELETE ON clawrun.entries FROM "+role)
	wantText(t, got(store.Inspect(t.Context()))(t).Writable, "permission denied")
	equal(t, "title", featureOf(t, store, "f").Title, "Feature f")
}

func TestProjectsShareAPoolAndNothingElse(t *testing.T) {
	name, ctx := postgres.NewName(), t.Context()
	address := asReplica(t, postgres.SharedURL(t), name)
	one, other := openAt(t, address, Options{Project: name + "'; --\\"}), openAt(t, address, Options{Project: name + "/é"})
	equal(t, "pool", databaseOf(one).database.pool, databaseOf(other).database.pool)
	for _, store := range []*Store{one, other} {
		equalList(t, "features", got(store.Features().IDs(ctx))(t))
		addFeatures(t, store, "f")
		got(store.ClaimFeature(ctx, "f", "run"))(t)
		store.WatchLocks(ctx)
	}
	count := func(condition string) int {
		return postgres.Value[int](t, postgres.SharedURL(t), "SELECT count(*) FROM pg_stat_activity WHERE application_name = $1"+condition, name)
	}
	equal(t, "listener", databaseOf(one).database.listener, databaseOf(other).database.listener)
	eventually(t, "one connection listens", func() bool { return count(" AND query LIKE 'LISTEN%'") == 1 })
	must(t, one.Close())
	equal(t, "the other's locks", len(got(other.Locks(ctx))(t)), 1)
	must(t, other.Close())
	eventually(t, "all connections are closed", func() bool { return count("") == 0 })
}

func TestAReleaseNotifiesAWaiter(t *testing.T) {
	project, ctx := postgres.NewName(), t.Context()
	holder := openAt(t, postgres.SharedURL(t), Options{Project: project})
	waiter := openAt(t, asReplica(t, postgres.SharedURL(t), project), Options{Project: project, StaleAfter: time.Hour})
	lease := got(holder.Hold(ctx, "name", "first"))(t)
	ticks := databaseOf(waiter).watchEvery(ctx, time.Hour)
	receive(t, "the listener to connect", ticks)
	postgres.Exec(t, postgres.SharedURL(t), "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = $1", project)
	receive(t, "the listener to connect again", ticks)

	_ = wantErrorAs[*LockedError](t, errorOf(waiter.Hold(ctx, "name", "second")))
	must(t, lease.Release(ctx))
	soon, cancel := context.WithTimeout(ctx, listenerCheckPeriod/2)
	defer cancel()
	select {
	case <-ticks:
	case <-soon.Done():
		t.Fatal("no notification came")
	}
}

func TestWhatADatabaseCannotHold(t *testing.T) {
	store, ctx := databaseSite(t, postgres.SharedURL(t)).client(t), t.Context()
	wantError(t, errorOf(store.Findings().Get(ctx, "\xff")), ErrNotFound)
	wantError(t, store.Shelf(Plans).Put(ctx, "\xff", nil), ErrInvalidID)
	wantError(t, errorOf(store.Hold(ctx, "\xff", "run")), ErrInvalidID)
	wantError(t, store.Shelf(Plans).Put(ctx, "large", make([]byte, maxWriteBytes+1)), errWriteTooLarge)
	for _, scope := range []string{"", "a\nb", "\xff", strings.Repeat("x", maxScopeBytes+1)} {
		wantError(t, errorOf(Open(ctx, Options{DatabaseURL: postgres.SharedURL(t), Project: scope})), ErrInvalidID)
	}
}
