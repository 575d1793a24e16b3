package containers

import (
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/engine"
)

func TestMain(m *testing.M) { engine.Main(m) }

const (
	noProbe = "CLAWPATCH_LOCK_PROBE=false"
	noWait  = "CLAWPATCH_LOCK_WAIT_MS=0"
)

// rig is a deployment that reviews a repository with one bug in each feature.
type rig struct {
	engine.Spec
	t     *testing.T
	model *harness.Model
}

func newRig(t *testing.T, features int, env ...string) *rig {
	t.Helper()
	engine.Require(t)
	model := harness.NewModel(t)
	spec := engine.Spec{Repo: harness.NewRepo(t, harness.Packages(features)), State: engine.NewVolume(t), Env: model.Env()}
	return &rig{Spec: spec.WithEnv(env...), t: t, model: model}
}

// review runs the main job in a new container.
func (r *rig) review(env ...string) *harness.Result {
	r.t.Helper()
	return r.WithEnv(env...).Run(r.t, "ci", "--all", "--json")
}

// startHeld starts the main job and returns once it has a call in flight. That stays held
// until the gate is released, while later calls are answered.
func (r *rig) startHeld() (*engine.Container, *harness.Gate) {
	r.t.Helper()
	gate := r.model.Hold()
	container := r.Start(r.t, "ci", "--all", "--json", "--jobs", "1")
	gate.WaitFor(1)
	gate.Bypass()
	return container, gate
}

// killDuringCall leaves the lock of a container that was killed, and returns its hostname.
func (r *rig) killDuringCall() string {
	r.t.Helper()
	container, _ := r.startHeld()
	container.Kill().WantExit(137)
	return container.Hostname
}

// lockFile returns the path, within the volume, of the lock of the only feature.
func (r *rig) lockFile() string {
	r.t.Helper()
	return "locks/" + harness.Records[state.Feature](r.t, r.State.Snapshot(), "features")[0].ID + ".json"
}

// wantLock requires what the locks command says of the only lock.
func wantLock(t *testing.T, locks *harness.Result, verdict, rule string) {
	t.Helper()
	if lock := harness.OnlyLock(locks); lock.Verdict != verdict || lock.Rule != rule {
		t.Errorf("the lock is %+v, want it %s by rule %s", lock, verdict, rule)
	}
}
