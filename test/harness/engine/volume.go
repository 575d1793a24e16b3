package engine

import (
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// Volume is a named volume for state. It outlives the containers that mount it.
type Volume struct {
	// Name is the engine's name for the volume.
	Name string
	t    testing.TB
}

// NewVolume returns an empty volume that is removed when the test ends.
func NewVolume(t testing.TB) *Volume {
	t.Helper()
	name := Docker(t, "volume", "create", "clawrun-test-"+uniqueName())
	removeLater(t, "volume", "rm", name)
	return &Volume{Name: name, t: t}
}

// Snapshot copies the volume to a new directory on this machine, for [harness.Records].
func (v *Volume) Snapshot() string {
	v.t.Helper()
	dir := harness.TempDir(v.t)
	id := Docker(v.t, "create", "--network", "none", "--volume", v.Name+":"+StateDir, Image(v.t))
	defer Docker(v.t, "rm", id)
	Docker(v.t, "cp", id+":"+StateDir+"/.", dir)
	return dir
}

// Shell runs a script in the volume as the image's user, and returns its output, trimmed.
func (v *Volume) Shell(script string) string {
	v.t.Helper()
	return Docker(v.t, "run", "--rm", "--network", "none", "--volume", v.Name+":"+StateDir,
		"--workdir", StateDir, "--entrypoint", "sh", Image(v.t), "-ec", script)
}
