package faults

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

const (
	noProbe   = "CLAWPATCH_LOCK_PROBE=false"
	noWait    = "CLAWPATCH_LOCK_WAIT_MS=0"
	noRetries = "CLAWPATCH_REVIEW_RETRIES=0"
)

// rig is a mapped repository with one bug in each feature, and a model to review it.
type rig struct {
	*harness.CLI
	t        *testing.T
	repo     *harness.Repo
	model    *harness.Model
	state    string
	features int
}

func newRig(t *testing.T, features int, env ...string) *rig {
	t.Helper()
	r := newUnmappedRig(t, features, env...)
	r.initAndMap()
	return r
}

func newUnmappedRig(t *testing.T, features int, env ...string) *rig {
	t.Helper()
	repo, model := harness.NewRepo(t, harness.Packages(features)), harness.NewModel(t)
	cli := harness.NewCLI(t, repo.Dir, model.Env()...).WithEnv(env...)
	return &rig{CLI: cli, t: t, repo: repo, model: model, state: repo.StateDir(), features: features}
}

func (r *rig) initAndMap() {
	r.t.Helper()
	r.Run("init").WantExit(0)
	r.Run("map").WantExit(0)
}

// startHeld starts a command and returns once it has that many calls in flight. They stay
// held until the gate is released, while later calls are answered.
func (r *rig) startHeld(calls int, args ...string) (*harness.Process, *harness.Gate) {
	r.t.Helper()
	gate := r.model.Hold()
	process := r.Start(args...)
	gate.WaitFor(calls)
	gate.Bypass()
	return process, gate
}

// finish reviews what is due without waiting for any lock, and requires a complete result.
func (r *rig) finish() *harness.Result {
	r.t.Helper()
	result := r.WithEnv(noWait).Run("review", "--all", "--json").WantExit(0)
	harness.WantReviewed(r.t, r.state, r.features)
	return result
}

// files returns the paths in the state that match a pattern, of which there must be some.
func (r *rig) files(pattern string) []string {
	r.t.Helper()
	paths, err := filepath.Glob(filepath.Join(r.state, pattern))
	if err != nil || len(paths) == 0 {
		r.t.Fatalf("nothing in the state matches %s (%v)", pattern, err)
	}
	return paths
}

// wantNoTempFiles requires that no write was left half done.
func (r *rig) wantNoTempFiles() {
	r.t.Helper()
	for name := range harness.ReadTree(r.t, r.state) {
		if strings.HasPrefix(filepath.Base(name), ".tmp") {
			r.t.Errorf("%s was left behind", name)
		}
	}
}
