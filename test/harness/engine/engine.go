// Package engine runs clawrun in Docker containers for end-to-end tests. It pulls nothing:
// base images are made from this machine's own programs, so it needs a local engine on Linux.
//
//	func TestMain(m *testing.M) { engine.Main(m) }
//
//	volume := engine.NewVolume(t)
//	app := engine.Spec{Repo: repo, State: volume, Env: model.Env()}
//	app.Run(t, "ci", "--all").WantExit(0)
//	runs := harness.Records[state.Run](t, volume.Snapshot(), "runs")
//
// Containers share the host's network, so they reach servers that the test has on loopback.
// Each has its own hostname and its own pid and mount namespaces.
package engine

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// sessionTag is the tag of the images that the tests of one process share.
var sessionTag = uniqueName()

var probe = sync.OnceValue(func() error {
	if runtime.GOOS != "linux" {
		return errors.New("the test images are made from this machine's programs, which needs Linux")
	}
	output, err := exec.Command("docker", "version", "--format", "{{.Server.Version}}").CombinedOutput()
	if err != nil {
		return fmt.Errorf("no Docker engine answers: %w: %s", err, strings.TrimSpace(string(output)))
	}
	return nil
})

// Main runs a package's tests, then removes the images that they shared.
func Main(m *testing.M) {
	// Tests remove what they made, and testcontainers' reaper is an image that it would pull.
	if err := os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true"); err != nil {
		panic(err)
	}
	m.Run()
	for _, image := range []*sharedImage{&appImage, &baseImage} {
		if image.ready {
			_ = exec.Command("docker", "rmi", "--force", image.tag).Run() // a leftover image harms no later run
		}
	}
}

// Require calls [harness.Missing] unless an engine answers.
func Require(t testing.TB) {
	t.Helper()
	if err := probe(); err != nil {
		harness.Missing(t, "%v", err)
	}
}

// Docker runs the docker command, requires it to succeed, and returns its output, trimmed.
func Docker(t testing.TB, args ...string) string {
	t.Helper()
	Require(t)
	return strings.TrimSpace(harness.Start(t, exec.Command("docker", args...)).Wait().WantExit(0).Stdout)
}

// removeLater runs a docker command when the test ends.
func removeLater(t testing.TB, args ...string) {
	t.Cleanup(func() {
		if output, err := exec.Command("docker", args...).CombinedOutput(); err != nil {
			t.Errorf("docker %s: %v: %s", strings.Join(args, " "), err, output)
		}
	})
}

// uniqueName looks like the hostname that Docker gives a container.
func uniqueName() string { return strings.ToLower(rand.Text()[:12]) }
