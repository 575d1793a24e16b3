package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// job is a small review that passes through every write path: it starts a run, takes over
// a dead lock, stores an answer, commits it, claims and releases a free feature, and finishes.
type job struct {
	// These are what the store has acknowledged.
	answered, committed, finished bool
	// asked counts calls of the reviewer.
	asked int
}

func seedJob(t *testing.T, store *Store) {
	ctx := t.Context()
	addFeatures(t, store, "taken", "free")
	must(t, got(store.ClaimFeature(ctx, "taken", "earlier"))(t).Commit(ctx, Change{Findings: []Finding{report("old")}}))
	must(t, triage(ctx, store, "old", "intended"))
	plant(t, store, key{kindFeatureLease, "taken"}, plainLock("dead", "elsewhere", 3, 24*time.Hour))
}

func (j *job) run(ctx context.Context, store *Store, id string) error {
	if _, err := store.CloseAbandonedRuns(ctx); err != nil {
		return err
	}
	run, err := store.StartRun(ctx, Run{ID: id})
	if err != nil {
		return err
	}
	lease, err := store.ClaimFeature(ctx, "taken", id)
	if err != nil {
		return err
	}
	answer, err := store.Shelf(Answers).Get(ctx, "question")
	if errors.Is(err, ErrNotFound) {
		j.asked, answer = j.asked+1, []byte("old new")
		err = store.Shelf(Answers).Put(ctx, "question", answer)
	}
	if j.answered = err == nil; err != nil {
		return err
	}
	change := reviewed(strings.Fields(string(answer))...)
	change.Findings[0].Title = "Reworded"
	if err := lease.Commit(ctx, change); err != nil {
		return err
	}
	j.committed = true
	if lease, err = store.ClaimFeature(ctx, "free", id); err != nil {
		return err
	}
	if err := lease.Release(ctx); err != nil {
		return err
	}
	err = store.FinishRun(ctx, run, nil)
	j.finished = err == nil
	return err
}

// recoverFrom checks the state that an interrupted job left, runs the job again, and checks the result.
func recoverFrom(t *testing.T, interrupted job, store *Store) {
	ctx := t.Context()
	equal(t, "unreadable records", len(got(store.Inspect(ctx))(t).Unreadable), 0)
	feature := featureOf(t, store, "taken")
	for _, id := range feature.FindingIDs {
		got(store.Findings().Get(ctx, id))(t)
	}
	if interrupted.committed || feature.Status == FeatureReviewed {
		equal(t, "status after a commit", feature.Status, FeatureReviewed)
		equalList(t, "findings after a commit", feature.FindingIDs, "old", "new")
		equal(t, "title after a commit", got(store.Findings().Get(ctx, "old"))(t).Title, "Reworded")
	}
	if interrupted.finished {
		equal(t, "finished run", statusOfRun(t, store, "first"), RunCompleted)
	}

	var again job
	must(t, again.run(ctx, store, "second"))
	if interrupted.answered {
		equal(t, "calls for a stored answer", again.asked, 0)
	}
	var result []string
	for _, f := range got(store.Features().All(ctx))(t) {
		result = append(result, fmt.Sprint(f.ID, " ", f.Status, f.FindingIDs, f.Lock))
	}
	for _, f := range got(store.Findings().All(ctx))(t) {
		result = append(result, fmt.Sprint(f.Title, " ", f.Status, " ", len(f.History)))
	}
	equalList(t, "result", result, "free pending[] <nil>", "taken reviewed[old new] <nil>", "Finding new open 0", "Reworded wont-fix 1")
	for _, run := range got(store.Runs().All(ctx))(t) {
		equal(t, "run "+run.ID+" is left running", run.Status == RunRunning, false)
	}
	equalList(t, "leftovers", slices.Concat(glob(t, store.Dir(), "l*/*"), glob(t, store.Dir(), "*/.tmp-*")))
}

// interruption runs the job once, with fault in the place of each operation. step counts
// the operations so far that counts accepts.
type interruption struct {
	counts func(*operation) bool
	fault  func(step int, op *operation, do func() error) error
}

func (i interruption) run(t *testing.T, disk *platter, j *job) (dir string, steps int, err error) {
	dir = t.TempDir()
	var mu sync.Mutex
	armed := false
	store := withHook(openStore(t, Options{Dir: dir}), func(op *operation, do func() error) error {
		mu.Lock()
		defer mu.Unlock()
		perform := func() error { return disk.perform(op, do) }
		if !armed {
			return perform()
		}
		if !i.counts(op) {
			return i.fault(-1, op, perform)
		}
		steps++
		return i.fault(steps-1, op, perform)
	})
	seedJob(t, store)
	armed = true
	err = j.run(t.Context(), store, "first")
	_ = store.Close()
	mu.Lock()
	defer mu.Unlock()
	return dir, steps, err
}

func TestCrashAtEveryStep(t *testing.T) {
	anyOperation := func(*operation) bool { return true }
	for _, c := range []struct {
		name   string
		counts func(*operation) bool
		errno  syscall.Errno
		// after has the operation take effect before it fails. fatal fails all that follow too.
		after, fatal bool
	}{
		// To be killed after one change to the disk is to be killed before the next.
		{name: "killed", counts: (*operation).changesDisk, errno: syscall.ESRCH, fatal: true},
		{name: "ENOSPC once", counts: (*operation).changesDisk, errno: syscall.ENOSPC},
		{name: "EIO before", counts: anyOperation, errno: syscall.EIO},
		{name: "EIO after", counts: (*operation).changesDisk, errno: syscall.EIO, after: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			for at, struck := 0, true; struck && !t.Failed(); at++ {
				struck = false
				t.Run(fmt.Sprint(at), func(t *testing.T) {
					var j job
					dir, _, err := interruption{c.counts, func(step int, op *operation, do func() error) error {
						if step != at && (!struck || !c.fatal) {
							return do()
						}
						if !struck && op.verb == "write" && !c.after {
							op.data = op.data[:len(op.data)/2]
							_ = do()
						} else if c.after {
							_ = do()
						}
						struck = true
						return &fs.PathError{Op: op.verb, Path: op.name, Err: c.errno}
					}}.run(t, newPlatter(), &j)
					if err != nil || !struck {
						equal(t, fmt.Sprintf("the error %v is the injected one", err), errors.Is(err, c.errno), struck)
					}
					if !struck && at < 50 {
						t.Fatalf("the job has only %d steps", at)
					}
					recoverFrom(t, j, withHook(openStore(t, Options{Dir: dir}), skipSyncs))
				})
			}
		})
	}
}

func TestPowerCutAtEveryStep(t *testing.T) {
	type outcome struct {
		files image
		job   job
	}
	var j job
	disk, outcomes := newPlatter(), map[string]outcome{}
	cut := func() {
		for _, files := range disk.afterPowerCut() {
			outcomes[fmt.Sprint(files, j)] = outcome{files, j}
		}
	}
	_, steps, err := interruption{(*operation).changesDisk, func(step int, _ *operation, do func() error) error {
		if step >= 0 {
			cut()
		}
		return do()
	}}.run(t, disk, &j)
	must(t, err)
	cut()
	t.Logf("%d steps, %d distinct outcomes", steps, len(outcomes))
	for _, o := range outcomes {
		t.Run("", func(t *testing.T) {
			dir := t.TempDir()
			for name, data := range o.files {
				setAge(t, writeFile(t, dir, name, data), time.Hour)
			}
			rebooted := pose(openStore(t, Options{Dir: dir}), func(self *identity) { self.bootID = "next-boot" })
			recoverFrom(t, o.job, withHook(rebooted, skipSyncs))
		})
	}
}

// A replay finds its findings in place and writes none. They must be durable all the same.
func TestReplayMakesUnsyncedFindingsDurable(t *testing.T) {
	disk, failing := newPlatter(), true
	store := withHook(openStore(t, Options{Dir: t.TempDir()}), func(op *operation, do func() error) error {
		if failing && op.verb == "sync" && op.name == kindFinding.folder {
			return syscall.EIO
		}
		return disk.perform(op, do)
	})
	addFeatures(t, store, "f")
	lease := got(store.ClaimFeature(t.Context(), "f", "run"))(t)
	lease.stopRenewing()
	wantError(t, lease.Commit(t.Context(), reviewed("x")), syscall.EIO)
	failing = false
	must(t, lease.Commit(t.Context(), reviewed("x")))
	equal(t, "the finding survives", disk.afterPowerCut()[0]["findings/x.json"] != "", true)
}

// The disk stays full until the process has given up, as it does in life.
func TestFullDiskLeavesNothingStuck(t *testing.T) {
	for _, probe := range []bool{true, false} {
		dir, ctx := t.TempDir(), t.Context()
		options, full := Options{Dir: dir, DisableProbe: !probe}, filepath.Join(dir, "full")
		store := withHook(openStore(t, options), func(op *operation, do func() error) error {
			if _, err := os.Stat(full); err == nil && op.verb == "write" {
				return syscall.ENOSPC
			}
			return do()
		})
		addFeatures(t, store, "f", "g")
		run, lease := got(store.StartRun(ctx, Run{ID: "r"}))(t), got(store.ClaimFeature(ctx, "f", "r"))(t)
		writeFile(t, dir, "full", "")
		for _, err := range []error{
			errorOf(store.ClaimFeature(ctx, "g", "r")), lease.Commit(ctx, reviewed("x")), lease.Release(ctx), store.FinishRun(ctx, run, nil),
		} {
			wantError(t, err, syscall.ENOSPC)
		}
		next := openStore(t, options)
		equalList(t, "closed runs", got(next.CloseAbandonedRuns(ctx))(t), "r")
		must(t, got(next.ClaimFeature(ctx, "f", "next"))(t).Commit(ctx, reviewed("x")))
		equalList(t, "leftovers", slices.Concat(glob(t, dir, "l*/*"), glob(t, dir, "*/.tmp-*")))
	}
}
