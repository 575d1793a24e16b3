package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// stubborn is a reviewer that never answers. Its grandchild ignores TERM and holds its stdout,
// and it notes each TERM itself and carries on.
const stubborn = `cd %q
sh -c 'trap "" TERM; sleep 600 & echo $$ $! >>pids; wait' &
trap 'touch got-term' TERM
echo $$ >>pids
sleep 600 & wait $!; sleep 600`

// withReviewer returns a command line whose reviewer is a script, which is formatted with dir.
func (r *rig) withReviewer(script string) (cli *harness.CLI, dir string) {
	dir = harness.TempDir(r.t)
	return r.WithEnv("CLAWPATCH_PROVIDER=command", "CLAWPATCH_COMMAND="+fmt.Sprintf(script, dir), noRetries), dir
}

// waitForPids returns the pids that the reviewer's processes wrote down.
func waitForPids(t *testing.T, dir string, count int) []int {
	t.Helper()
	var fields []string
	harness.Eventually(t, "the reviewer to start", func() bool {
		content, _ := os.ReadFile(filepath.Join(dir, "pids"))
		fields = strings.Fields(string(content))
		return len(fields) == count
	})
	var pids []int
	for _, field := range fields {
		pid, err := strconv.Atoi(field)
		harness.Must(t, err)
		pids = append(pids, pid)
	}
	return pids
}

func waitUntilDead(t *testing.T, pids []int) {
	t.Helper()
	for _, pid := range pids {
		harness.Eventually(t, fmt.Sprint("the death of process ", pid), func() bool {
			// Reaping an orphan is up to this machine's init.
			return processState(pid) == "" || processState(pid) == "Z"
		})
	}
}

func TestHangingReviewerGetsTERMAndThenKILL(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	cli, dir := r.withReviewer(stubborn)

	cli.WithEnv("CLAWPATCH_PROVIDER_TIMEOUT_MS=2000").Run("review").WantExit(4).WantStderr("timed out")
	if _, err := os.Stat(filepath.Join(dir, "got-term")); err != nil {
		t.Errorf("the reviewer was not asked to stop before it was killed: %v", err)
	}
	waitUntilDead(t, waitForPids(t, dir, 3))
	harness.WantReleased(t, r.state)
	r.Run("review").WantExit(0).WantStderr("feature-done")
}

func TestNoReviewerOutlivesTheRun(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1, "CLAWPATCH_SHUTDOWN_GRACE_MS=100")
			cli, dir := r.withReviewer(stubborn)
			process := cli.Start("review")
			pids := waitForPids(t, dir, 3)

			process.Signal(signal)
			process.Wait()
			waitUntilDead(t, pids)
			r.finish()
		})
	}
}

func TestChildThatTheReviewerLeavesBehindIsEnded(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	cli, dir := r.withReviewer("sleep 600 & echo $! >%q/pids; " + r.model.CommandLine())

	cli.Run("review").WantExit(0)
	waitUntilDead(t, waitForPids(t, dir, 1))
	harness.WantReviewed(t, r.state, 1)
}

func TestGigabyteFromTheReviewerDoesNotFillMemory(t *testing.T) {
	const gigabyte, limitKiB = "head -c 1073741824 /dev/zero", 256 << 10
	t.Run("stdout", func(t *testing.T) {
		r := newRig(t, 1)
		cli, _ := r.withReviewer("cd %q; " + gigabyte)
		wantPeakBelow(t, cli.Run("review").WantExit(8), limitKiB)
		harness.WantReleased(t, r.state)
	})
	t.Run("stderr", func(t *testing.T) {
		r := newRig(t, 1)
		cli, _ := r.withReviewer("cd %q; " + gigabyte + " >&2; " + r.model.CommandLine())
		wantPeakBelow(t, cli.Run("review").WantExit(0), limitKiB)
		harness.WantReviewed(t, r.state, 1)
	})
}

func wantPeakBelow(t *testing.T, result *harness.Result, limitKiB int64) {
	t.Helper()
	peak := result.State.SysUsage().(*syscall.Rusage).Maxrss
	t.Logf("peak memory: %d KiB", peak)
	if peak > limitKiB {
		t.Errorf("the peak is over %d KiB", limitKiB)
	}
}
