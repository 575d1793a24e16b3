// Package postgres_test runs the real binary with its state in a real PostgreSQL server.
package postgres_test

import (
	"context"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
)

// project is a repository, a model, and a scope of its own in a database.
type project struct {
	t     testing.TB
	repo  *harness.Repo
	model *harness.Model
	url   string
	scope string
}

func newProject(t testing.TB, url string, packages int) *project {
	return &project{t, harness.NewRepo(t, harness.Packages(packages)), harness.NewModel(t), url, postgres.NewName()}
}

// worker returns a command line in a clone of its own, which reaches the database at url.
func (p *project) worker(url string, env ...string) *harness.CLI {
	return harness.NewCLI(p.t, p.repo.Clone().Dir, p.model.Env()...).
		WithEnv("CLAWPATCH_DATABASE_URL="+url, "CLAWPATCH_PROJECT="+p.scope).WithEnv(env...)
}

func (p *project) open() *state.Store {
	store, err := state.Open(context.Background(), state.Options{DatabaseURL: p.url, Project: p.scope})
	harness.Must(p.t, err)
	p.t.Cleanup(func() { _ = store.Close() })
	return store
}

// wantReviewed requires that nothing is in progress, and that each feature was committed once.
func (p *project) wantReviewed(count int) {
	p.t.Helper()
	if leases := postgres.Value[int](p.t, p.url, "SELECT count(*) FROM clawrun.leases WHERE project = $1", p.scope); leases != 0 {
		p.t.Errorf("%d leases are left", leases)
	}
	dir := harness.TempDir(p.t)
	p.worker(p.url).Run("state", "export", dir).WantExit(0)
	harness.WantReviewed(p.t, dir, count)
}
