package serve

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/engine"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func TestMain(m *testing.M) {
	harness.RunMoreAtOnce()
	engine.Main(m)
}

const get, post = http.MethodGet, http.MethodPost

// rig is a repository, a model and the settings of a server that reviews the one with the other.
type rig struct {
	t     testing.TB
	repo  *harness.Repo
	model *harness.Model
	cli   *harness.CLI
	state string
}

func newRig(t testing.TB, packages int, env ...string) *rig {
	r := &rig{t: t, repo: harness.NewRepo(t, harness.Packages(packages)), model: harness.NewModel(t), state: harness.TempDir(t)}
	r.cli = harness.NewCLI(t, r.state, slices.Concat(r.model.Env(), []string{
		"CLAWPATCH_STATE_DIR=" + r.state, "CLAWPATCH_ALLOWED_REPOS=" + r.repo.Dir,
		"CLAWPATCH_RETRY_DELAY_MS=20", "CLAWPATCH_REVIEW_RETRIES=0",
	}, env)...)
	return r
}

// start starts a server whose every response is checked against the API's description.
func (r *rig) start(env ...string) *servetest.Server {
	r.t.Helper()
	server := servetest.Start(r.t, r.cli.WithEnv(env...))
	server.Observe = func(response *servetest.Response) { checkAgainstDescription(r.t, response) }
	return server
}

func (r *rig) submit(server *servetest.Server) string {
	r.t.Helper()
	return server.Submit(r.repo.Dir, r.repo.Head(), "")
}

func (r *rig) glob(pattern string) []string {
	r.t.Helper()
	matches, err := filepath.Glob(filepath.Join(r.state, pattern))
	harness.Must(r.t, err)
	return matches
}

// branch commits count new packages, each with a bug, on a new branch off main.
func branch(repo *harness.Repo, name string, count int) string {
	repo.Git("checkout", "--quiet", "-b", name, "main")
	return repo.Commit("Add "+name, buggy(name, count))
}

func buggy(name string, count int) harness.Files {
	files := harness.Files{}
	for i := range count {
		files[fmt.Sprintf("%s%d/code.go", name, i)] = fmt.Sprintf("package %s%d\n\n// BUG(high): %[1]s%[2]d is wrong\nfunc F() {}\n", name, i)
	}
	return files
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func ofKind(events []queue.Event, kind queue.EventKind) []queue.Event {
	return slices.DeleteFunc(slices.Clone(events), func(event queue.Event) bool { return event.Kind != kind })
}
