package postgres_test

import (
	"syscall"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
)

// impatient has a process take a lease for stale as soon as the rules allow: after three missed renewals.
const impatient = "CLAWPATCH_LOCK_STALE_MS=1000"

func TestWorkersWithNoSharedDiskDivideTheWork(t *testing.T) {
	t.Parallel()
	p := newProject(t, postgres.NewDatabase(t), 9)
	pooled, gate := postgres.NewPooler(t, p.url), p.model.Hold()
	var workers []*harness.Process
	for _, url := range []string{p.url, pooled, pooled} {
		workers = append(workers, p.worker(url).Start("ci", "--all", "--jobs", "1"))
	}
	gate.WaitFor(3)
	gate.Release()
	for _, worker := range workers {
		worker.Wait().WantExit(0)
	}
	p.model.WantCount(9)
	p.wantReviewed(9)
}

func TestAKilledWorkersFeatureIsTakenOver(t *testing.T) {
	t.Parallel()
	p := newProject(t, postgres.SharedURL(t), 2)
	gate := p.model.Hold()
	killed := p.worker(p.url, impatient).Start("ci", "--all", "--jobs", "1")
	gate.WaitFor(1)
	killed.Kill()
	gate.Release()
	p.worker(p.url, impatient).Run("ci", "--all").WantExit(0).WantStderr("lock-reclaimed", "rule=L4")
	p.model.WantCount(3)
	p.worker(p.url, impatient).Run("clean-locks", "--stale-only").WantExit(0)
	p.wantReviewed(2)
}

func TestAPausedWorkerCannotCommit(t *testing.T) {
	t.Parallel()
	p := newProject(t, postgres.SharedURL(t), 1)
	gate := p.model.Hold()
	paused := p.worker(p.url, impatient).Start("ci", "--all")
	gate.WaitFor(1)
	paused.Signal(syscall.SIGSTOP)
	gate.Release()
	p.worker(p.url, impatient).Run("ci", "--all").WantExit(0).WantStderr("lock-reclaimed")
	paused.Signal(syscall.SIGCONT)
	paused.Wait().WantExit(7)
	p.wantReviewed(1)
}

func TestAnswersWaitForADatabaseThatCrashed(t *testing.T) {
	t.Parallel()
	server := postgres.NewServer(t)
	p := newProject(t, server.URL(), 4)
	gate := p.model.Hold()
	worker := p.worker(p.url).Start("ci", "--all", "--jobs", "2")
	gate.WaitFor(2)
	server.Crash(t)
	gate.Release()
	worker.WaitStderr("waiting for it")
	server.Start(t)
	worker.Wait().WantExit(0).WantAbsent(postgres.Password)
	p.model.WantCount(4)
	p.wantReviewed(4)
}

func TestAnAnswerIsKeptThoughItsLeaseWasLostInACut(t *testing.T) {
	t.Parallel()
	p := newProject(t, postgres.SharedURL(t), 1)
	proxy, gate := postgres.NewProxy(t, p.url), p.model.Hold()
	worker := p.worker(proxy.URL).Start("ci", "--all")
	gate.WaitFor(1)
	proxy.Cut()
	gate.Release()
	worker.WaitStderr("waiting for it")
	p.worker(p.url).Run("clean-locks").WantExit(0)
	proxy.Restore()
	worker.Wait().WantExit(7)

	p.worker(p.url).Run("ci", "--all").WantExit(0)
	p.model.WantCount(1)
	p.wantReviewed(1)
}
