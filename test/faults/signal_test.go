package faults

import (
	"syscall"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

const (
	// draining is in the line that acknowledges the first signal.
	draining = "stopping"
	// endlessGrace outlasts the harness's patience, so a test that waits it out fails.
	endlessGrace = "CLAWPATCH_SHUTDOWN_GRACE_MS=3600000"
)

func (r *rig) wantCancelledCleanly() {
	r.t.Helper()
	harness.WantReleased(r.t, r.state)
	harness.WantRuns(r.t, r.state, state.RunCancelled)
	r.wantNoTempFiles()
}

func TestFirstSignalLetsCallsFinishAndClaimsNoMore(t *testing.T) {
	t.Parallel()
	for signal, exit := range map[syscall.Signal]int{syscall.SIGTERM: 143, syscall.SIGINT: 130} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 5, endlessGrace)
			process, gate := r.startHeld(2, "review", "--all", "--jobs", "2")
			process.Signal(signal)
			process.WaitStderr(draining)
			gate.Release()

			process.Wait().WantExit(exit)
			r.model.WantCount(2)
			r.wantCancelledCleanly()
			if findings := r.files("findings/*.json"); len(findings) != 2 {
				t.Errorf("%d findings, want those of the 2 calls in flight", len(findings))
			}
			r.finish()
			r.model.WantCount(5)
		})
	}
}

func TestCallsThatOutlastTheGraceAreCancelled(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3, "CLAWPATCH_SHUTDOWN_GRACE_MS=200")
	process, _ := r.startHeld(2, "review", "--all", "--jobs", "2")
	process.Signal(syscall.SIGTERM)

	process.Wait().WantExit(143)
	r.wantCancelledCleanly()
	for _, feature := range harness.Records[state.Feature](t, r.state, "features") {
		if feature.Status != state.FeaturePending {
			t.Errorf("feature %s is %s: an interruption is not its failure", feature.ID, feature.Status)
		}
	}
	r.finish().WantAbsent("lock-reclaimed")
}

func TestSecondSignalStopsNow(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3, endlessGrace)
	process, _ := r.startHeld(2, "review", "--all", "--jobs", "2")
	process.Signal(syscall.SIGTERM)
	process.WaitStderr(draining)
	process.Signal(syscall.SIGTERM)

	process.Wait().WantExit(143)
	r.wantCancelledCleanly()
	r.finish()
}

func TestSignalEndsAWaitForAnotherRunsLock(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, endlessGrace)
	holder, gate := r.startHeld(1, "review")
	waiter := r.Start("review", "--all")
	waiter.WaitStderr("lock-wait")
	waiter.Signal(syscall.SIGTERM)
	waiter.Wait().WantExit(143)

	gate.Release()
	holder.Wait().WantExit(0)
	harness.WantReviewed(t, r.state, 1)
	harness.WantRuns(t, r.state, state.RunCompleted, state.RunCancelled)
}
