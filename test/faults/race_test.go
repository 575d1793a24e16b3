package faults

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

// Not parallel, like the next: its load would starve the tests that depend on a renewal.
func TestEightProcessesShareTwoHundredFeatures(t *testing.T) {
	const processes, features = 8, 200
	for selection, questions := range map[string]int{"--all": features, "--since=HEAD~1 --whole-features": features, "--since=HEAD~1": 1} {
		t.Run(selection, func(t *testing.T) {
			// The state does not exist yet, so the processes race to init and map as well.
			r := newUnmappedRig(t, 0)
			r.repo.Commit("Add the packages", harness.Packages(features))
			var running []*harness.Process
			for range processes {
				running = append(running, r.Start(strings.Fields("ci --json "+selection)...))
			}

			calls := 0
			for _, process := range running {
				summary := harness.JSON[harness.Summary](process.Wait().WantExit(0))
				calls += summary.Calls
				if listed := strings.Count(harness.ReadFile(t, summary.Report), "\n## high: "); listed != features {
					t.Errorf("the report of run %s lists %d findings, want %d", summary.Run, listed, features)
				}
			}
			r.model.WantCount(questions)
			if calls != questions {
				t.Errorf("the runs say that they made %d calls, want %d", calls, questions)
			}
			harness.WantReviewed(t, r.state, features)
			r.wantNoTempFiles()
		})
	}
}

func TestMapTriageAndCleanLocksDuringAReviewLoseNothing(t *testing.T) {
	const features, rounds = 200, 8
	r := newRig(t, features)
	r.Run("review", "--limit", fmt.Sprint(rounds)).WantExit(0)
	early := harness.Records[state.Finding](t, r.state, "findings")

	// Each round lets a batch of answers through as the commands start, so all meet live commits.
	gates := make([]*harness.Gate, rounds)
	for round := range gates {
		gates[round] = r.model.HoldIf(func(call harness.Call) bool { return call.Number <= (round+1)*features/rounds })
	}
	review := r.Start("review", "--all", "--jobs", "8")
	for round, gate := range gates {
		gate.WaitFor(1)
		commands := []*harness.Process{
			r.Start("map"),
			r.Start("clean-locks", "--stale-only"),
			r.Start("triage", "--finding", early[round].ID, "--status", "wont-fix", "--note", "by design"),
		}
		gate.Release()
		for _, command := range commands {
			command.Wait().WantExit(0)
		}
	}

	review.Wait().WantExit(0)
	r.model.WantCount(features)
	harness.WantReviewed(t, r.state, features)
	wantTriaged(r, rounds)
}

func TestTriageSurvivesTheCommitOfACallInFlight(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.finish()
	finding := harness.Records[state.Finding](t, r.state, "findings")[0]
	r.repo.Commit("Edit", harness.Files{"pkg000/pkg000.go": r.repo.Read("pkg000/pkg000.go") + "\nvar Edited bool\n"})

	review, gate := r.startHeld(1, "review")
	r.Run("triage", "--finding", finding.ID, "--status", "wont-fix", "--note", "by design").WantExit(0)
	gate.Release()
	review.Wait().WantExit(0)
	wantTriaged(r, 1)
}

func TestHolderWhoseLockWasClearedChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	old, oldGate := r.startHeld(1, "review")
	r.Run("clean-locks").WantExit(0)
	successor, gate := r.startHeld(1, "review")
	records := func() harness.Files { return harness.ReadTree(t, r.state, "features", "findings", "locks") }
	before := records()

	oldGate.Release()
	old.Wait().WantExit(7).WantAbsent("feature-done")
	if diff := cmp.Diff(before, records()); diff != "" {
		t.Errorf("the old holder changed the state:\n%s", diff)
	}
	gate.Release()
	successor.Wait().WantExit(0)
	harness.WantReviewed(t, r.state, 1)
}

func TestLosingTheLeaseCancelsTheCall(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "CLAWPATCH_LOCK_STALE_MS=1000")
	holder, gate := r.startHeld(1, "review")
	r.Run("clean-locks").WantExit(0)

	gate.WaitAbandoned(1)
	holder.Wait().WantExit(7)
	r.finish()
}

func wantTriaged(r *rig, want int) {
	r.t.Helper()
	got := 0
	for _, finding := range harness.Records[state.Finding](r.t, r.state, "findings") {
		if finding.Status == state.FindingWontFix && len(finding.History) == 1 {
			got++
		}
	}
	if got != want {
		r.t.Errorf("%d findings kept their triage, want %d", got, want)
	}
}
