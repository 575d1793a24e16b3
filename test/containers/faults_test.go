package containers

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	docker "github.com/moby/moby/api/types/container"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

func TestRestartWithTheSameHostnameAndPidRecoversAtOnce(t *testing.T) {
	t.Parallel()
	for _, probe := range []string{"true", "false"} {
		t.Run("probe="+probe, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1, "CLAWPATCH_LOCK_PROBE="+probe, noWait)
			// With the probe off, the proof is a file in /tmp, which a tmpfs would lose in the restart.
			r.Modify = func(host *docker.HostConfig) { host.ReadonlyRootfs, host.Tmpfs = false, nil }
			container, _ := r.startHeld()
			container.Kill()

			container.Restart()
			container.Wait().WantExit(0).WantStderr("lock-reclaimed")
			snapshot := r.State.Snapshot()
			harness.WantReviewed(t, snapshot, 1)
			harness.WantRuns(t, snapshot, state.RunCancelled, state.RunCompleted)
		})
	}
}

func TestTwoLiveContainersWithOneHostnameShareTheAnswer(t *testing.T) {
	t.Parallel()
	for _, probe := range []string{"true", "false"} {
		t.Run("probe="+probe, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1, "CLAWPATCH_LOCK_PROBE="+probe)
			r.Hostname = "reviewer"
			first, gate := r.startHeld()
			second := r.Start(t, "ci", "--all", "--json")
			second.WaitStderr("lock-wait")

			gate.Release()
			first.Wait().WantExit(0)
			result := second.Wait().WantExit(0).WantAbsent("lock-reclaimed")
			if summary := harness.JSON[harness.Summary](result); summary.Calls != 0 || summary.Findings != 1 {
				t.Errorf("want the first container's finding and no call, but %s", result)
			}
			r.model.WantCount(1)
			harness.WantReviewed(t, r.State.Snapshot(), 1)
		})
	}
}

func TestPausedAndReplacedHolderIsFenced(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, noProbe, "CLAWPATCH_LOCK_STALE_MS=2000")
	// The old holder does not wait for the feature once it has lost it, so that it ends first.
	r.Spec = r.WithEnv(noWait)
	old, oldGate := r.startHeld()
	old.Pause()

	gate := r.model.Hold()
	successor := r.WithEnv("CLAWPATCH_LOCK_WAIT_MS=60000").Start(t, "ci", "--all", "--json")
	gate.WaitFor(1)
	records := func() harness.Files { return harness.ReadTree(t, r.State.Snapshot(), "features", "findings", "locks") }
	before := records()

	// The answer is waiting in its socket when the old holder wakes.
	oldGate.Release()
	old.Resume()
	old.Wait().WantExit(7).WantAbsent("feature-done")
	if diff := cmp.Diff(before, records()); diff != "" {
		t.Errorf("the replaced holder changed the state:\n%s", diff)
	}

	gate.Release()
	run := harness.JSON[harness.Summary](successor.Wait().WantExit(0).WantStderr("lock-reclaimed", "rule=L4")).Run
	snapshot := r.State.Snapshot()
	harness.WantReviewed(t, snapshot, 1)
	if author := harness.Records[state.Finding](t, snapshot, "findings")[0].CreatedByRunID; author != run {
		t.Errorf("the finding is from run %s, want the successor's, %s", author, run)
	}
}

func TestPausedHolderOnThisKernelKeepsItsLock(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "CLAWPATCH_LOCK_STALE_MS=400")
	holder, gate := r.startHeld()
	holder.Pause()

	r.review("CLAWPATCH_LOCK_WAIT_MS=1500").WantExit(7).WantStderr("L2")
	holder.Resume()
	gate.Release()
	holder.Wait().WantExit(0)
	r.model.WantCount(1)
}

func TestReviewFarLongerThanTheThresholdKeepsItsLease(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, noProbe, "CLAWPATCH_LOCK_STALE_MS=3000")
	holder, gate := r.startHeld()

	r.review("CLAWPATCH_LOCK_WAIT_MS=12000").WantExit(7).WantStderr(holder.Hostname, "L4")
	gate.Release()
	holder.Wait().WantExit(0)
	r.model.WantCount(1)
	harness.WantReviewed(t, r.State.Snapshot(), 1)
}

func TestDockerStopReleasesEverythingBeforeTheKill(t *testing.T) {
	t.Parallel()
	// With the default grace the call is given up after 8 s, and docker stop kills after 10.
	r := newRig(t, 2)
	container, _ := r.startHeld()

	container.Stop().WantExit(143)
	r.model.WantCount(1)
	snapshot := r.State.Snapshot()
	harness.WantReleased(t, snapshot)
	harness.WantRuns(t, snapshot, state.RunCancelled)
	r.review(noProbe, noWait).WantExit(0).WantAbsent("lock-reclaimed")
}

func TestPidOneLeavesNoZombies(t *testing.T) {
	t.Parallel()
	// Each subshell exits at once, so pid 1 inherits its child. The reviewer then stays, to keep the container up.
	r := newRig(t, 1, "CLAWPATCH_PROVIDER=command",
		"CLAWPATCH_COMMAND=for i in 1 2 3; do (sleep 0.1 & echo $! >>/tmp/orphans); done; touch /tmp/forked; sleep 3600")
	container := r.Start(t, "ci", "--all")

	// A process keeps its entry in /proc until it is reaped.
	orphans := container.Exec("sh", "-c", `until [ -e /tmp/forked ]; do sleep 0.05; done
		for pid in $(cat /tmp/orphans); do while [ -e /proc/$pid ]; do sleep 0.05; done; echo $pid; done`).Wait().WantExit(0)
	if len(strings.Fields(orphans.Stdout)) != 3 {
		t.Errorf("want 3 orphans reaped, but %s", orphans)
	}
}
