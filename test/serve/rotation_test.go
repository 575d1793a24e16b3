package serve

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

// secretFile returns the path of a secret, and a function that replaces it in one step.
func secretFile(t *testing.T, first string) (path string, rotate func(string)) {
	dir := harness.TempDir(t)
	path = filepath.Join(dir, "secret")
	rotate = func(value string) {
		harness.WriteFiles(t, dir, harness.Files{"draft": value})
		harness.Must(t, os.Rename(filepath.Join(dir, "draft"), path))
	}
	rotate(first)
	return path, rotate
}

func TestARunOutlastsTheRotationOfTheReviewersKey(t *testing.T) {
	t.Parallel()
	path, rotate := secretFile(t, "an-old-made-up-key")
	r := newRig(t, 1, "GATEWAY_API_KEY=", "GATEWAY_API_KEY_FILE="+path, "CLAWPATCH_MAX_ATTEMPTS=100")
	server := r.start()
	harness.Must(t, os.Remove(path))
	id := r.submit(server)
	server.WaitUntil(id, "to be tried three times", func(run servetest.Run) bool { return run.Attempts >= 3 || run.Status.Final() })
	rotate(harness.ModelKey)
	server.Await(id, queue.Completed)

	// A fault of the repository's own is not waited out.
	broken := r.repo.Commit("Break the config", harness.Files{"clawpatch.config.json": "{"})
	run := server.Await(server.Submit(r.repo.Dir, broken, ""), queue.Failed)
	equal(t, "reason "+run.Reason, strings.Contains(run.Reason, "clawpatch.config.json") && run.Attempts == 2, true)
}

func TestARotatedDatabaseURLIsUsedOnceItWorks(t *testing.T) {
	t.Parallel()
	database := postgres.NewDatabase(t)
	old := postgres.NewProxy(t, database)
	path, rotate := secretFile(t, old.URL)
	r := newRig(t, 1, "CLAWPATCH_DATABASE_URL_FILE="+path, "CLAWPATCH_SHUTDOWN_GRACE_MS=100000")
	server := r.start()
	rotate(postgres.Change(t, database, func(u *url.URL) { u.Path = "/no_such_database" }))
	server.WaitStderr("new URL does not work yet")
	gate := r.model.Hold()
	id := r.submit(server)
	gate.WaitFor(1)

	rotate(database)
	server.WaitStderr(`"msg":"stopping","run"`)
	gate.Release()
	harness.Eventually(t, "the server to listen again", func() bool { return strings.Count(server.Stderr(), `"msg":"listening"`) == 2 })
	old.Cut()
	server.Get("/readyz")
	server.Await(id, queue.Completed)
	server.Await(r.submit(server), queue.Completed)
	r.model.WantCount(1)
	server.Signal(syscall.SIGTERM)
	server.Wait().WantExit(0).WantAbsent(postgres.Password)
}
