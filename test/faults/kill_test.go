package faults

import (
	"os"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

func TestPlainReviewAfterSIGKILLTakesTheFeatureAndClosesTheRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	gate := r.model.HoldIf(func(call harness.Call) bool { return call.Number == 3 })
	killed := r.Start("review", "--all", "--jobs", "1")
	gate.WaitFor(1)
	killed.Kill()

	result := r.Run("review", "--json").WantExit(0).WantStderr("lock-reclaimed")
	if summary := harness.JSON[harness.Summary](result); summary.Reviewed != 1 {
		t.Errorf("want the interrupted feature reviewed, but %s", result)
	}
	r.model.WantCount(4)
	harness.WantReviewed(t, r.state, 3)
	harness.WantRuns(t, r.state, state.RunCancelled, state.RunCompleted)
}

// Each kill comes as a call arrives, which finds the other jobs anywhere between claim and release.
func TestRepeatedKillsCostOnlyTheCallsInFlight(t *testing.T) {
	t.Parallel()
	const features, jobs, kills, callsPerLife = 48, 4, 5, 6
	r := newRig(t, features)
	for range kills {
		last := r.model.Count() + callsPerLife
		gate := r.model.HoldIf(func(call harness.Call) bool { return call.Number >= last })
		process := r.Start("review", "--all", "--jobs", "4")
		gate.WaitFor(1)
		stderr := process.Kill().Stderr
		gate.Release()
		wantReportedWorkKept(r, stderr)
	}

	r.finish()
	if calls := r.model.Count(); calls > features+kills*jobs {
		t.Errorf("%d calls for %d features, but %d kills may cost only %d each", calls, features, kills, jobs)
	}
}

func wantReportedWorkKept(r *rig, stderr string) {
	r.t.Helper()
	for _, feature := range harness.Records[state.Feature](r.t, r.state, "features") {
		for line := range strings.Lines(stderr) {
			if strings.Contains(line, "feature-done") && strings.Contains(line, feature.ID) && len(feature.FindingIDs) != 1 {
				r.t.Errorf("%q was printed, but the feature has findings %v", line, feature.FindingIDs)
			}
		}
	}
}

func TestLockLeftBetweenCommitAndReleaseGoesWithTheNextRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	process, gate := r.startHeld(1, "review")
	// The second link keeps the very file that the holder locked.
	lock, kept := r.files("locks/*.json")[0], r.repo.Path(".git/kept-lock")
	harness.Must(t, os.Link(lock, kept))
	gate.Release()
	process.Wait().WantExit(0)
	harness.Must(t, os.Rename(kept, lock))

	r.finish()
	r.model.WantCount(1)
}

func TestTwelveProcessesMeetOneDeadLock(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	killed, _ := r.startHeld(1, "review")
	killed.Kill()

	// The winner's call is held until all the others have met its lock.
	gate := r.model.Hold()
	var processes []*harness.Process
	for range 12 {
		processes = append(processes, r.Start("review", "--all"))
	}
	winners := 0
	for _, process := range processes {
		if strings.Contains(process.WaitStderr(" lock-"), "lock-reclaimed") {
			winners++
		}
	}
	gate.Release()
	for _, process := range processes {
		process.Wait().WantExit(0)
	}
	if winners != 1 {
		t.Errorf("%d processes took the lock over, want 1", winners)
	}
	r.model.WantCount(2)
	harness.WantReviewed(t, r.state, 1)
}
