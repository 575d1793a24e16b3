package containers

import (
	"fmt"
	"testing"
	"time"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

func TestL2RecreatedContainerRecoversAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	r.killDuringCall()

	r.review().WantExit(0).WantStderr("lock-reclaimed", "rule=L2").WantAbsent("lock-wait")
	r.model.WantCount(4)
	snapshot := r.State.Snapshot()
	harness.WantReviewed(t, snapshot, 3)
	harness.WantRuns(t, snapshot, state.RunCancelled, state.RunCompleted)
}

func TestL4ForeignLockIsReclaimedOnlyPastTheThreshold(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, noProbe)
	hostname := r.killDuringCall()

	r.review("CLAWPATCH_LOCK_STALE_MS=3600000", "CLAWPATCH_LOCK_WAIT_MS=500").
		WantExit(7).WantStderr("error: feature locked: ", hostname, "L4", "clean-locks")
	r.model.WantCount(1)

	r.review("CLAWPATCH_LOCK_STALE_MS=1000").WantExit(0).WantStderr("lock-reclaimed", "rule=L4")
	harness.WantReviewed(t, r.State.Snapshot(), 1)
}

func TestL4PlainLockFromAnotherContainerIsReclaimedOnlyPastTheThreshold(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.killDuringCall()
	lockedAt := time.Now().Add(-10 * time.Minute).UTC().Format("2006-01-02T15:04:05.000Z")
	// Pid 1 is alive in every container, so a rule that looked at the pid would never reclaim this.
	r.State.Shell(fmt.Sprintf(
		`echo '{"lockedByRunId": "20260101T000000-abcdef", "lockedAt": %q, "hostname": "323247be3da5", "pid": 1}' >%s`, lockedAt, r.lockFile()))

	r.review(noWait).WantExit(7).WantStderr("error: feature locked: ", "323247be3da5", "L4")
	r.model.WantCount(1)

	r.review(noWait, "CLAWPATCH_LOCK_STALE_MS=60000").WantExit(0).WantStderr("lock-reclaimed", "rule=L4")
	harness.WantReviewed(t, r.State.Snapshot(), 1)
}

func TestL3PidDecidesInsideOneContainer(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, noProbe)
	idle := r.Spec
	idle.Entrypoint = "sleep"
	container := idle.Start(t, "3600")
	clawrun := func(env string, args string) *harness.Result {
		return container.Exec("sh", "-c", env+" exec clawrun "+args).Wait()
	}

	gate := r.model.Hold()
	holder := container.Exec("sh", "-c", "echo $$; exec clawrun ci --all")
	pid := holder.WaitStdout("")
	gate.WaitFor(1)
	gate.Bypass()

	// A stopped holder renews nothing, so only its pid can keep the lock.
	container.Exec("sh", "-c", "kill -STOP "+pid+"; touch -d '-1 day' /state/"+r.lockFile()).Wait().WantExit(0)
	wantLock(t, clawrun("CLAWPATCH_LOCK_STALE_MS=1000", "locks --json"), "live", "L3")
	clawrun("CLAWPATCH_LOCK_STALE_MS=1000 "+noWait, "ci --all").WantExit(7).WantStderr("L3")
	r.model.WantCount(1)

	container.Exec("sh", "-c", "kill -KILL "+pid+"; touch /state/"+r.lockFile()).Wait().WantExit(0)
	holder.Wait()
	clawrun("CLAWPATCH_LOCK_STALE_MS=3600000 "+noWait, "ci --all").WantExit(0).WantStderr("lock-reclaimed", "rule=L3")
	harness.WantReviewed(t, r.State.Snapshot(), 1)
}

func TestL1EmptyLockIsHeldWhileFreshAndReclaimedWhenOld(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, noWait)
	r.killDuringCall()
	lock := r.lockFile()

	r.State.Shell(": >" + lock)
	r.review().WantExit(7).WantStderr("error: feature locked: ", "L1")
	r.model.WantCount(1)

	r.State.Shell("touch -d '-2 minutes' " + lock)
	wantLock(t, r.Run(t, "locks", "--json"), "stale", "L1")
	r.review().WantExit(0).WantStderr("lock-reclaimed", "rule=L1")
	harness.WantReviewed(t, r.State.Snapshot(), 1)
}

func TestAConversationGoesOnInARecreatedContainer(t *testing.T) {
	t.Parallel()
	r := newRig(t, 0)
	r.Repo.Commit("Add a package", harness.Packages(1))
	r.model.Handle("", harness.LookUp(harness.Search("prices"), harness.ReadLines("pkg000/pkg000.go")))
	args := []string{"ci", "--since", "HEAD~1", "--fail-on", "high"}
	gate := r.model.HoldIf(func(call harness.Call) bool { return len(call.Results) == 2 })
	container := r.Start(t, args...)
	gate.WaitFor(1)
	gate.Bypass()
	container.Kill().WantExit(137)

	r.Run(t, args...).WantExit(9).WantStderr("lock-reclaimed", "rule=L2").WantAbsent("lock-wait")
	r.model.WantCount(4)
	if resumed := r.model.Calls()[3]; len(resumed.Results) != 2 {
		t.Errorf("the new container's first call had %d results, want those of both stored turns", len(resumed.Results))
	}
	snapshot := r.State.Snapshot()
	harness.WantReviewed(t, snapshot, 1)
	harness.WantRuns(t, snapshot, state.RunCancelled, state.RunCompleted)
}

func TestAPullRequestKeepsItsRecordThroughARecreateInItsSecondRound(t *testing.T) {
	t.Parallel()
	r := newRig(t, 0)
	r.Repo.Git("switch", "-q", "-c", "pr")
	r.Repo.Commit("Add a package", harness.Packages(1))
	args := []string{"ci", "--since", "main", "--fail-on", "high"}
	r.Run(t, args...).WantExit(9)

	// From now on the reviewer says nothing of the blocker.
	r.model.Handle("", func(harness.Call) harness.Reply { return harness.ReviewReply() })
	r.Repo.Commit("Add a rate", harness.Files{"tax/tax.go": "package tax\n\nconst Rate = 19\n"})
	gate := r.model.Hold()
	container := r.Start(t, args...)
	gate.WaitFor(1)
	gate.Bypass()
	container.Kill().WantExit(137)

	r.Run(t, args...).WantExit(9).WantStdout("pkg000 reads past the end").WantAbsent("lock-wait")
	r.Run(t, args...).WantExit(9)
	r.model.WantCount(3)
	if resumed := r.model.Calls()[2]; resumed.ID("pkg000 reads past the end") == "" || resumed.Reads("pkg000/pkg000.go") {
		t.Errorf("the new container should list the blocker, and ask only about the push:\n%s", resumed.Prompt)
	}
}
