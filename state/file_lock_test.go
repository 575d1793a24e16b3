package state

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func storeWithFeature(t *testing.T, options Options) *Store {
	t.Helper()
	fallBack(&options.Dir, t.TempDir())
	store := openStore(t, options)
	addFeatures(t, store, "f")
	return store
}

func lockOf(t *testing.T, store *Store) LockStatus {
	t.Helper()
	locks := got(store.Locks(t.Context()))(t)
	equal(t, "locks", len(locks), 1)
	return locks[0]
}

func wantVerdict(t *testing.T, store *Store, rule Rule, stale bool) {
	t.Helper()
	if lock := lockOf(t, store); lock.Rule != rule || lock.Stale != stale {
		t.Fatalf("lock = %+v, want rule %s and stale %v", lock, rule, stale)
	}
}

func TestARealHolderStoppedKilledAndReaped(t *testing.T) {
	kernel := storeWithFeature(t, Options{StaleAfter: time.Millisecond})
	byPID := openStore(t, Options{Dir: kernel.Dir(), StaleAfter: time.Millisecond, DisableProbe: true})
	c := newCrew(t, kernel.Dir(), 1)
	c.tellAll(order{Do: "hold", Feature: "f"})
	c.await("claimed")
	holder := c.workers[0]

	must(t, holder.process.Process.Signal(syscall.SIGSTOP))
	setAge(t, filepath.Join(kernel.Dir(), "locks/f.json"), 24*time.Hour)
	wantVerdict(t, kernel, RuleKernel, false)
	wantVerdict(t, byPID, RuleProcess, false)

	must(t, holder.process.Process.Kill())
	eventually(t, "the holder is defunct", func() bool { return strings.Contains(lockOf(t, byPID).Reason, "defunct") })
	wantVerdict(t, byPID, RuleProcess, true)
	wantVerdict(t, kernel, RuleKernel, true)

	holder.kill()
	wantVerdict(t, byPID, RuleProcess, true)
	must(t, got(byPID.ClaimFeature(t.Context(), "f", "next"))(t).Commit(t.Context(), reviewed()))
}

func TestPlainLocksOnThisHost(t *testing.T) {
	store, hostname := storeWithFeature(t, Options{StaleAfter: time.Millisecond}), got(os.Hostname())(t)
	pids := []int{os.Getpid(), newCrew(t, store.Dir(), 1).workers[0].process.Process.Pid}
	for _, pid := range pids {
		lock := writeFile(t, store.Dir(), "locks/f.json", plainLock("r", hostname, pid, 24*time.Hour))
		// File times are coarse, and could put the lock just before a process that has only just started.
		setAge(t, lock, -time.Second)
		wantVerdict(t, store, RuleProcess, false)
		setAge(t, lock, 24*time.Hour)
		wantVerdict(t, store, RuleProcess, true)
	}
}

func TestOurThreadsAreNotHolders(t *testing.T) {
	threads := glob(t, "/proc/self/task", "*")
	if len(threads) == 0 {
		t.Skip("only on Linux do threads have pids")
	}
	for _, thread := range threads {
		lock := got(parseLock([]byte(`{"lockedByRunId":"r","pid":` + filepath.Base(thread) + `}`)))(t)
		found := findProcess(lock.PID)
		equal(t, "a thread is us or has ended", found.self || found.state == processGone, true)
	}
}

func TestAnEmptyLockIsHeldUntilItIsOld(t *testing.T) {
	store := storeWithFeature(t, Options{Grace: time.Hour})
	lock := writeFile(t, store.Dir(), "locks/f.json", "")
	equal(t, "rule", wantErrorAs[*LockedError](t, errorOf(store.ClaimFeature(t.Context(), "f", "r"))).Lock.Rule, RuleUnreadable)
	setAge(t, lock, 2*time.Hour)
	equal(t, "rule", got(store.ClaimFeature(t.Context(), "f", "r"))(t).Reclaimed().Rule, RuleUnreadable)
}

func TestAHoldersClockDoesNotMatter(t *testing.T) {
	for _, skew := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		holder := onAnotherHost(storeWithFeature(t, Options{}))
		lease := got(holder.ClaimFeature(t.Context(), "f", "r"))(t)
		lease.stopRenewing()
		skewed := Timestamp(time.Now().Add(skew).UTC().Format(time.RFC3339Nano))
		text := strings.Replace(readFile(t, holder.Dir(), "locks/f.json"), string(lease.holder.LockedAt), string(skewed), 1)
		lock := writeFile(t, holder.Dir(), "locks/f.json", text)
		rival := openStore(t, Options{Dir: holder.Dir(), StaleAfter: time.Hour})
		equal(t, "lockedAt", lockOf(t, rival).Holder.LockedAt, skewed)
		wantVerdict(t, rival, RuleAge, false)
		setAge(t, lock, 2*time.Hour)
		wantVerdict(t, rival, RuleAge, true)
	}
}

// The file server's clock is a day behind ours: it stamps the lock and the clock file alike.
func TestOurClockDoesNotMatter(t *testing.T) {
	holder := onAnotherHost(storeWithFeature(t, Options{}))
	got(holder.ClaimFeature(t.Context(), "f", "r"))(t).stopRenewing()
	lock := filepath.Join(holder.Dir(), "locks/f.json")
	rival := withHook(openStore(t, Options{Dir: holder.Dir(), StaleAfter: time.Hour}), func(op *operation, do func() error) error {
		if op.verb != "touch" {
			return do()
		}
		setAge(t, filepath.Join(holder.Dir(), op.name), 24*time.Hour)
		return nil
	})
	setAge(t, lock, 24*time.Hour)
	wantVerdict(t, rival, RuleAge, false)
	setAge(t, lock, 26*time.Hour)
	wantVerdict(t, rival, RuleAge, true)
}

func TestALockFromTheFutureStartsAgeingNow(t *testing.T) {
	store := storeWithFeature(t, Options{StaleAfter: 20 * time.Millisecond})
	const year = 365 * 24 * time.Hour
	setAge(t, writeFile(t, store.Dir(), "locks/f.json", plainLock("r", "elsewhere", 1, -year)), -year)
	eventually(t, "the lock is reclaimed", func() bool { return errorOf(store.ClaimFeature(t.Context(), "f", "next")) == nil })
}

func TestARestartedContainerIsToldFromItsTwin(t *testing.T) {
	dir, ownDisk := t.TempDir(), t.TempDir()
	container := func(disk string, pidNamespaceNumber uint64) *Store {
		store := openStore(t, Options{Dir: dir, DisableProbe: true, StaleAfter: time.Hour})
		filesOf(store).witness.dir = plainFS(disk)
		return pose(store, func(self *identity) { self.pid, self.namespaces = 1, namespaces{pidNamespace: pidNamespaceNumber} })
	}
	first, restarted, twin := container(ownDisk, 1), container(ownDisk, 2), container(t.TempDir(), 3)
	addFeatures(t, first, "f")
	lease := got(first.ClaimFeature(t.Context(), "f", "r"))(t)
	wantVerdict(t, twin, RuleAge, false)
	wantVerdict(t, restarted, RuleAge, false)

	die(lease)
	unlockAndClose(filesOf(first).witness.file)
	wantVerdict(t, twin, RuleAge, false)
	wantVerdict(t, restarted, RuleProcess, true)

	setAge(t, glob(t, ownDisk, "*")[0], 2*witnessLife)
	got(restarted.ClaimFeature(t.Context(), "f", "next"))(t)
	must(t, restarted.Close())
	equalList(t, "witnesses left", glob(t, ownDisk, "*"))
}

func TestAFirstClaimYieldsToAProgramWithoutGuards(t *testing.T) {
	store, theirs := storeWithFeature(t, Options{}), plainLock("theirs", "elsewhere", 1, 0)
	withHook(store, func(op *operation, do func() error) error {
		if op.to == "locks/f.json" {
			writeFile(t, store.Dir(), op.to, theirs)
		}
		return do()
	})
	_ = wantErrorAs[*LockedError](t, errorOf(store.ClaimFeature(t.Context(), "f", "r")))
	equal(t, "lock", readFile(t, store.Dir(), "locks/f.json"), theirs)
}

func TestClaimsWorkWithoutHardLinks(t *testing.T) {
	store := withHook(storeWithFeature(t, Options{}), func(op *operation, do func() error) error {
		if op.verb == "link" {
			return syscall.EPERM
		}
		return do()
	})
	got(store.ClaimFeature(t.Context(), "f", "r"))(t)
	wantVerdict(t, store, RuleKernel, false)
}

func TestAFrozenWriterCostsABoundedWait(t *testing.T) {
	store := storeWithFeature(t, Options{})
	filesOf(store).guardWait = 10 * time.Millisecond
	writeFile(t, store.Dir(), "guards/f.feature", "")
	guard := got(plainFS(store.Dir()).open("guards/f.feature", os.O_RDWR, 0))(t)
	defer unlockAndClose(guard)
	got(guard.tryLock(syscall.LOCK_EX))(t)
	_ = wantErrorAs[*LockedError](t, errorOf(store.ClaimFeature(t.Context(), "f", "r")))
	wantError(t, store.Features().Delete(t.Context(), "f"), errGuardBusy)
}

func TestAReleaseWakesWaitersWithoutThePoll(t *testing.T) {
	store := storeWithFeature(t, Options{})
	lease := got(store.ClaimFeature(t.Context(), "f", "r"))(t)
	ticks := filesOf(store).watchEvery(t.Context(), time.Hour)
	must(t, lease.Release(t.Context()))
	receive(t, "a tick", ticks)
}

func TestSweepTakesOnlyWhatIsLeftOver(t *testing.T) {
	store := storeWithFeature(t, Options{Grace: time.Hour})
	dir := store.Dir()
	inUse := got(got(filesOf(store).location.forWriting())(t).createTemp("features"))(t)
	defer unlockAndClose(inUse)
	writeFile(t, dir, "findings/.tmp-0123456789abcdef", "left by a kill")
	others := writeFile(t, dir, "findings/.tmp-of-another-program", "")
	for name, age := range map[string]time.Duration{"locks/old.json.lock": 2 * time.Hour, "locks/new.json.lock": 0} {
		must(t, os.MkdirAll(filepath.Join(dir, name), 0o700))
		setAge(t, filepath.Join(dir, name), age)
	}
	got(store.CleanLocks(t.Context(), CleanOptions{StaleOnly: true}))(t)
	equalList(t, "temporary files", glob(t, dir, "*/.tmp-*"), filepath.Join(dir, inUse.name), others)
	equalList(t, "folders", glob(t, dir, "locks/*"), filepath.Join(dir, "locks/new.json.lock"))
	got(store.CleanLocks(t.Context(), CleanOptions{}))(t)
	equalList(t, "folders", glob(t, dir, "locks/*"))
}

func TestAWriteSurvivesASweepOfItsNewFile(t *testing.T) {
	sweeper, swept := storeWithFeature(t, Options{}), false
	writer := withHook(openStore(t, Options{Dir: sweeper.Dir()}), func(op *operation, do func() error) error {
		if op.verb == "lock" && isTempName(filepath.Base(op.name)) && !swept {
			sweeper.sweep(t.Context(), sweepAll)
			swept = len(glob(t, sweeper.Dir(), op.name)) == 0
		}
		return do()
	})
	addFeatures(t, writer, "g")
	equal(t, "swept", swept, true)
}

func TestClosingRunsReadsNoFinishedRun(t *testing.T) {
	store := openStore(t, Options{Dir: t.TempDir()})
	must(t, store.FinishRun(t.Context(), got(store.StartRun(t.Context(), Run{ID: "r"}))(t), nil))
	withHook(store, func(op *operation, do func() error) error {
		equal(t, op.verb+" of "+op.name+" concerns runs", strings.HasPrefix(op.name, kindRun.folder), false)
		return do()
	})
	got(store.CloseAbandonedRuns(t.Context()))(t)
}

// A new record is linked without a guard, so either of two first writers may lose the race.
func TestTwoFirstWritersBothCount(t *testing.T) {
	add := func(store *Store, letter byte) error {
		return store.Shelf(Plans).Update(t.Context(), "p", func(old []byte) ([]byte, error) { return append(old, letter), nil })
	}
	for name, guarded := range map[string]bool{"unguarded": false, "guarded": true} {
		t.Run(name, func(t *testing.T) {
			rival, refuse, raced := storeWithFeature(t, Options{}), guarded, false
			slow := withHook(openStore(t, Options{Dir: rival.Dir()}), func(op *operation, do func() error) error {
				if op.to != "plans/p" || raced {
					return do()
				}
				if refuse {
					refuse = false
					return fs.ErrExist
				}
				raced = true
				must(t, add(rival, 'a'))
				return do()
			})
			must(t, add(slow, 'b'))
			equal(t, "entry", readFile(t, rival.Dir(), "plans/p"), "ab")
			equalList(t, "temporary files", glob(t, rival.Dir(), "*/.tmp-*"))
		})
	}
}
