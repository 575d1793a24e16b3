package engine

import (
	"os/exec"
	"strconv"
	"testing"

	"github.com/testcontainers/testcontainers-go"

	"github.com/clawrun/clawrun/test/harness"
)

// Container is a started container, in which the entrypoint is pid 1.
type Container struct {
	Hostname string

	t     testing.TB
	args  []string
	inner *testcontainers.DockerContainer
	// since is when the previous life ended, because logs accumulate over restarts.
	since string
}

// ID returns the engine's id, for [Docker].
func (c *Container) ID() string { return c.inner.ID }

// Wait waits for the container to end, and returns the output since it last started.
func (c *Container) Wait() *harness.Result {
	c.t.Helper()
	code, err := strconv.Atoi(Docker(c.t, "wait", c.ID()))
	harness.Must(c.t, err)
	logs := c.logs().Wait().WantExit(0)
	return harness.NewResult(c.t, c.args, logs.Stdout, logs.Stderr, code)
}

// WaitStderr waits for a line on stderr that contains text, and returns the first.
func (c *Container) WaitStderr(text string) string {
	c.t.Helper()
	return c.logs("--follow").WaitStderr(text)
}

func (c *Container) logs(flags ...string) *harness.Process {
	c.t.Helper()
	if c.since != "" {
		flags = append(flags, "--since", c.since)
	}
	return harness.Start(c.t, exec.Command("docker", append([]string{"logs", c.ID()}, flags...)...))
}

// Exec starts another program in the container.
func (c *Container) Exec(args ...string) *harness.Process {
	c.t.Helper()
	return harness.Start(c.t, exec.Command("docker", append([]string{"exec", c.ID()}, args...)...))
}

// Signal sends a signal, such as TERM, to pid 1.
func (c *Container) Signal(name string) {
	c.t.Helper()
	Docker(c.t, "kill", "--signal", name, c.ID())
}

// Kill sends SIGKILL and waits for the container to end.
func (c *Container) Kill() *harness.Result {
	c.t.Helper()
	c.Signal("KILL")
	return c.Wait()
}

// Stop does what docker stop does: SIGTERM, and SIGKILL after ten seconds.
func (c *Container) Stop() *harness.Result {
	c.t.Helper()
	harness.Must(c.t, c.inner.Stop(c.t.Context(), nil))
	return c.Wait()
}

// Restart starts a container that has ended again, with the same hostname and command.
func (c *Container) Restart() {
	c.t.Helper()
	state, err := c.inner.State(c.t.Context())
	harness.Must(c.t, err)
	c.since = state.FinishedAt
	harness.Must(c.t, c.inner.Start(c.t.Context()))
}

// Pause freezes every process of the container.
func (c *Container) Pause() {
	c.t.Helper()
	Docker(c.t, "pause", c.ID())
}

// Resume thaws a paused container.
func (c *Container) Resume() {
	c.t.Helper()
	Docker(c.t, "unpause", c.ID())
}
