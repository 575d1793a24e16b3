package serve

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func readsLast(call harness.Call) bool {
	return len(call.Paths()) > 0 && strings.HasPrefix(call.Paths()[0], "pkg002")
}

func TestAKilledRunResumesUnderItsID(t *testing.T) {
	onBothBackEnds(t, 3, func(t *testing.T, r *rig) {
		server := r.start()
		gate := r.model.HoldIf(readsLast)
		id := r.submit(server)
		gate.WaitFor(1)
		server.WaitUntil(id, "to have two features done", func(run servetest.Run) bool { return run.Progress.Done == 2 && run.Usage.Calls == 3 })
		server.Kill()
		gate.Release()

		server = r.start()
		run := server.Await(id, queue.Completed)
		equal(t, "attempts", run.Attempts, 2)
		equal(t, "findings", len(run.Findings), 3)
		equal(t, "progress", run.Progress, queue.Progress{Done: 3, Total: 3})
		equal(t, "calls of both attempts, with the one that was cut off", run.Usage.Calls, 4)
		r.model.WantCount(4)
		starts := ofKind(server.Events(id), queue.AttemptStart)
		if len(starts) != 2 || starts[1].Lock == nil || starts[1].Lock.Verdict != "stale" {
			t.Fatalf("want a takeover, got %+v", starts)
		}
		server.Get("/metrics").Want(http.StatusOK, `clawrun_lock_reclaims_total{rule="`+string(starts[1].Lock.Rule)+`"} 2`)
		harness.Eventually(t, "the dead server's tree to be swept", func() bool { return len(r.glob("mirrors/*/trees/*")) == 0 })
	})
}

func TestADrainHandsTheRunToAnOverlappingServer(t *testing.T) {
	onBothBackEnds(t, 3, func(t *testing.T, r *rig) {
		// One call at a time leaves the others waiting at the drain, and a large run would draw help.
		old := r.start("CLAWPATCH_MAX_IN_FLIGHT=1", "CLAWPATCH_SHUTDOWN_GRACE_MS=100000")
		gate := r.model.Hold()
		id := r.submit(old)
		gate.WaitFor(1)
		next := r.start()
		equal(t, "attempts while the old server lives", next.Run(id).Attempts, 1)

		old.Signal(syscall.SIGTERM)
		old.WaitStderr(`"msg":"stopping","run"`)
		old.Do(get, "/readyz", "").Want(http.StatusServiceUnavailable, "stopping")
		old.Get("/healthz")
		late := r.submit(old)
		gate.Release()
		old.Wait().WantExit(0)

		run := next.Await(id, queue.Completed)
		equal(t, "attempts", run.Attempts, 2)
		equal(t, "calls", run.Usage.Calls+next.Await(late, queue.Completed).Usage.Calls, 3)
		r.model.WantCount(3)
	})
}

func TestOnlyTheRunThatKeepsKillingIsParked(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "CLAWPATCH_MAX_ATTEMPTS=3")
	gate := r.model.Hold()
	server := r.start()
	a := server.Submit(r.repo.Dir, branch(r.repo, "a", 1), "main")
	b := server.Submit(r.repo.Dir, branch(r.repo, "b", 1), "main")
	for _, calls := range []int{2, 4} {
		gate.WaitFor(calls)
		server.Kill()
		server = r.start()
	}
	// Both are suspects now, so they take turns, and the third death is one run's alone.
	deadly, innocent := a, b
	if gate.WaitFor(5)[4].Reads("b0/code.go") {
		deadly, innocent = b, a
	}
	server.Kill()
	gate.Release()

	server = r.start()
	equal(t, "attempts at the parked run", server.Await(deadly, queue.Parked).Attempts, 3)
	equal(t, "attempts at the other", server.Await(innocent, queue.Completed).Attempts, 3)
}

func TestAnOutageIsRetriedAndThenReported(t *testing.T) {
	onBothBackEnds(t, 1, func(t *testing.T, r *rig) {
		server := r.start("CLAWPATCH_MAX_ATTEMPTS=2", "CLAWPATCH_OUTAGE_LIMIT_MS=0")
		r.model.Fail(3, http.StatusBadGateway, "the model is down")
		run := server.Await(r.submit(server), queue.Failed)
		equal(t, "attempts", run.Attempts, 2)
		equal(t, "reason "+run.Reason, strings.Contains(run.Reason, "the model is down"), true)
		equal(t, "verdict", run.Verdict, state.VerdictWarn)
		equal(t, "coverage", run.Coverage.Complete, false)
		equal(t, "attempts at the next run", server.Await(r.submit(server), queue.Completed).Attempts, 2)
	})
}

func TestRepositoriesShareWorkersAndCalls(t *testing.T) {
	onBothBackEnds(t, 3, func(t *testing.T, r *rig) {
		other := harness.NewRepo(t, buggy("other", 1))
		var inFlight, most atomic.Int32
		r.model.Handle("", func(call harness.Call) harness.Reply {
			defer inFlight.Add(-1)
			if now := inFlight.Add(1); now > most.Load() {
				most.Store(now)
			}
			return harness.DefaultReply(call)
		})
		server := r.start("CLAWPATCH_WORKERS=1", "CLAWPATCH_MAX_IN_FLIGHT=2", "CLAWPATCH_ALLOWED_REPOS="+r.repo.Dir+","+other.Dir)
		gate := r.model.Hold()
		backlog := []string{r.submit(server)}
		gate.WaitFor(2)
		for range 3 {
			backlog = append(backlog, r.submit(server))
		}
		newcomer := server.Submit(other.Dir, "main", "")
		r.model.WantCount(2)
		gate.Release()

		started := server.Await(newcomer, queue.Completed).StartedAt
		equal(t, "the newcomer starts before the backlog's third run", started.Before(server.Await(backlog[2], queue.Completed).StartedAt), true)
		equal(t, "the limit on calls holds", most.Load() <= 2, true)
	})
}

func TestADamagedMirrorOrRecordIsNoObstacle(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	server := r.start()
	server.Await(r.submit(server), queue.Completed)
	harness.WriteFiles(t, r.glob("mirrors/*/mirror.git")[0], harness.Files{"refs/heads/main.lock": ""})
	r.repo.Commit("Move main", buggy("a", 1))
	server.Await(server.Submit(r.repo.Dir, "main", ""), queue.Completed)

	for _, pack := range r.glob("mirrors/*/mirror.git/objects/pack/*.pack") {
		harness.Must(t, os.Remove(pack))
	}
	r.repo.Commit("Move main again", buggy("b", 1))
	gate := r.model.Hold()
	id := server.Submit(r.repo.Dir, "main", "")
	gate.WaitFor(1)
	server.Kill()
	gate.Release()
	harness.WriteFiles(t, filepath.Join(r.state, "server"), harness.Files{"records/" + id: `{"id":`})
	equal(t, "findings", len(r.start().Await(id, queue.Completed).Findings), 3)
}

func TestScheduledCollectionBoundsTheDisk(t *testing.T) {
	onBothBackEnds(t, 1, func(t *testing.T, r *rig) {
		server := r.start("CLAWPATCH_GC_INTERVAL_MS=100", "CLAWPATCH_KEEP_RUNS=1")
		ask := func() string {
			return server.Do(post, "/v1/runs", `{"repo":"`+r.repo.Dir+`","head":"main"}`, "Idempotency-Key: k").Want(http.StatusAccepted).Header.Get("Location")
		}
		first := ask()
		server.Await(filepath.Base(first), queue.Completed)
		second := server.Await(r.submit(server), queue.Completed).ID
		harness.Eventually(t, "the older run to go", func() bool { return server.Do(get, first, "").Status == http.StatusNotFound })
		equal(t, "findings of the run that is kept", len(server.Run(second).Findings), 1)
		equal(t, "mirrors in use", len(r.glob("mirrors/*")), 1)
		server.Signal(syscall.SIGTERM)
		server.Wait().WantExit(0)

		harness.WriteFiles(t, r.state, harness.Files{"inbox/rejected/x.json": "", "inbox/rejected/x.json.reason": ""})
		for _, answer := range r.glob("repos/*/answers/*") {
			harness.Must(t, os.Chtimes(answer, time.Time{}, time.Now().AddDate(-2, 0, 0)))
		}
		server = r.start("CLAWPATCH_GC_INTERVAL_MS=100", "CLAWPATCH_KEEP_MS=1")
		harness.Eventually(t, "all to go", func() bool {
			left := len(server.Runs(""))
			for _, pattern := range []string{"mirrors", "inbox/rejected", "server/records", "server/events", "server/results", "server/keys", "repos/*/answers"} {
				left += len(r.glob(pattern + "/*"))
			}
			return left == 0
		})
		equal(t, "a forgotten key makes a new run", ask() != first, true)
	})
}

func TestTheCallsAMinuteHoldOverAllRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "CLAWPATCH_RPM=1")
	server := r.start()
	server.Await(r.submit(server), queue.Completed)
	id := server.Submit(r.repo.Dir, branch(r.repo, "a", 1), "main")
	server.WaitUntil(id, "to be planned", func(run servetest.Run) bool { return run.Progress.Total == 1 })
	server.Do(post, "/v1/runs/"+id+"/cancel", "").Want(http.StatusOK)
	server.Await(id, queue.Cancelled)
	r.model.WantCount(1)
}

func TestAMirrorThatIsNeverIdleIsRepacked(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	server := r.start("CLAWPATCH_GC_INTERVAL_MS=100", "CLAWPATCH_KEEP_RUNS=1")
	gate := r.model.Hold()
	id := r.submit(server)
	gate.WaitFor(1)
	// The fetch left one pack, and each checkpoint adds one.
	var stream strings.Builder
	for i := range 50 {
		fmt.Fprintf(&stream, "blob\ndata 2\n%02d\ncheckpoint\n", i)
	}
	fill := exec.Command("git", "--git-dir", r.glob("mirrors/*/mirror.git")[0], "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet")
	fill.Env, _ = harness.Env(t)
	fill.Stdin = strings.NewReader(stream.String())
	harness.Start(t, fill).Wait().WantExit(0)
	harness.Eventually(t, "the packs to be joined", func() bool { return len(r.glob("mirrors/*/mirror.git/objects/pack/*.pack")) <= 50 })
	gate.Release()
	equal(t, "attempts", server.Await(id, queue.Completed).Attempts, 1)
}
