package faults

import (
	"net/http"
	"os"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func TestAServerIsNotReadyWhileItsDiskIsFull(t *testing.T) {
	t.Parallel()
	for _, backEnd := range []string{"files", "postgres"} {
		t.Run(backEnd, func(t *testing.T) {
			t.Parallel()
			disk, repo := newTmpfs(t), harness.NewRepo(t, harness.Packages(1))
			disk.run("mount", "-t", "tmpfs", "-o", "size=20m,mode=700", "tmpfs", disk.inside)
			cli := harness.NewCLI(t, repo.Dir, harness.NewModel(t).Env()...).WithPrepare(disk.prepare).
				WithEnv("CLAWPATCH_STATE_DIR="+disk.inside, "CLAWPATCH_ALLOWED_REPOS="+repo.Dir, "CLAWPATCH_RETRY_DELAY_MS=20", "CLAWPATCH_MAX_ATTEMPTS=1")
			if backEnd == "postgres" {
				cli = cli.WithEnv("CLAWPATCH_DATABASE_URL=" + postgres.NewDatabase(t))
			}
			server, ballast := servetest.Start(t, cli), disk.outside+"/ballast"
			server.Get("/readyz")

			// A small write still succeeds, but no fetch would.
			harness.Must(t, os.WriteFile(ballast, make([]byte, 19<<20), 0o600))
			server.Do(http.MethodGet, "/readyz", "").Want(http.StatusServiceUnavailable, "is full")
			server.Get("/healthz")

			if backEnd == "postgres" {
				_ = os.WriteFile(ballast, make([]byte, 21<<20), 0o600) // It is meant to fail.
			}
			id := server.Submit(repo.Dir, "main", "")
			server.WaitUntil(id, "to end or be tried again", func(run servetest.Run) bool { return run.Status.Final() || run.Attempts > 1 })
			harness.Must(t, os.Remove(ballast))
			server.Get("/readyz")
			server.Await(id, queue.Completed)
		})
	}
}
