package state

import (
	"context"
	"testing"

	"github.com/clawrun/clawrun/test/harness/postgres"
)

func init() {
	sites["postgres"] = func(t *testing.T) site { return databaseSite(t, postgres.SharedURL(t)) }
	sites["postgres behind a pooler"] = func(t *testing.T) site {
		return databaseSite(t, postgres.NewPooler(t, postgres.SharedURL(t)))
	}
}

// databaseSite is a new project in the database at url.
func databaseSite(t testing.TB, url string) site {
	project := postgres.NewName()
	database := got(OpenDatabase(t.Context(), url))(t)
	t.Cleanup(database.Close)
	return site{
		open: func(t testing.TB, options Options) *Store {
			options.Project = project
			return openAt(t, url, options)
		},
		age: func(t testing.TB, lease key) {
			got(database.pool.Exec(t.Context(), "UPDATE clawrun.leases SET renewed_at = now() - interval '1 day'"+whereKey,
				project, lease.kind.folder, lease.fileName()))(t)
		},
	}
}

func openAt(t testing.TB, url string, options Options) *Store {
	t.Helper()
	options.DatabaseURL = url
	store := got(Open(context.Background(), options))(t)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func databaseOf(store *Store) *postgresBackend { return store.backend.(*postgresBackend) }
