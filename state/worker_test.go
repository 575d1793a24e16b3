package state

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// The test binary is also the worker: a real process that uses a store as it is told to.
const workerVariable = "STATE_TEST_WORKER_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(workerVariable); dir != "" {
		serveOrders(dir)
		return
	}
	os.Exit(m.Run())
}

type order struct {
	// Do is hold, creep or contend.
	Do      string
	Feature string
	// Foreign has the worker pose as another host, with a threshold of stormThreshold.
	Foreign bool
	// Count is the number of commits that the feature has had so far.
	Count int
}

type event struct {
	// What is ready, judged, waiting, publishing, begin, claimed, refused, committed, lost, done, failed or exited.
	What string
	// Tenure names one claim. Count is the count that it saw, or that its commit wrote.
	Tenure string
	Count  int
	Call   string
	At     int64
	Detail string
	from   *worker
}

const stormThreshold = 40 * time.Millisecond

// monotonic is one clock for all processes.
func monotonic() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return now.Nano()
}

type workerSide struct {
	dir    string
	orders *json.Decoder
}

func tell(e event) {
	e.At = monotonic()
	_ = json.NewEncoder(os.Stdout).Encode(e)
}

func serveOrders(dir string) {
	w := workerSide{dir: dir, orders: json.NewDecoder(os.Stdin)}
	tell(event{What: "ready"})
	for {
		var o order
		if w.orders.Decode(&o) != nil {
			return
		}
		if err := w.obey(o); err != nil {
			tell(event{What: "failed", Detail: err.Error()})
		}
	}
}

func (w workerSide) obey(o order) error {
	options := Options{Dir: w.dir}
	if o.Foreign {
		options.StaleAfter = stormThreshold
	}
	store, err := Open(context.Background(), options)
	if err != nil {
		return err
	}
	if o.Foreign {
		onAnotherHost(store)
	}
	if o.Do == "contend" {
		if err := errors.Join(contend(store, o), store.Close()); err != nil {
			return err
		}
		tell(event{What: "done"})
		return nil
	}
	if o.Do == "creep" {
		withHook(store, w.stopAtEachStep(key{kindFeatureLease, o.Feature}))
	}
	_, err = claimAndTell(store, o.Feature)
	return err
}

// stopAtEachStep waits for a word before taking the guard, and before publishing the lock.
func (w workerSide) stopAtEachStep(lease key) hook {
	var judged, waiting sync.Once
	stop := func(what string) {
		tell(event{What: what})
		_ = w.orders.Decode(new(order))
	}
	return func(op *operation, do func() error) error {
		if op.name == guardOf(lease) {
			judged.Do(func() { stop("judged") })
		}
		if op.to == lease.name() {
			stop("publishing")
		}
		err := do()
		if op.refused && op.name == guardOf(lease) {
			waiting.Do(func() { tell(event{What: "waiting"}) })
		}
		return err
	}
}

// claimAndTell returns a nil lease if the feature is locked.
func claimAndTell(store *Store, featureID string) (*Lease, error) {
	tenure := randomHex(6)
	tell(event{What: "begin", Call: "claim", Tenure: tenure})
	lease, err := store.ClaimFeature(context.Background(), featureID, tenure)
	if _, locked := errors.AsType[*LockedError](err); locked {
		tell(event{What: "refused"})
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	claimed := event{What: "claimed", Tenure: tenure, Count: countOf(lease.Feature())}
	if lease.Reclaimed() != nil {
		claimed.Detail = string(lease.Reclaimed().Rule)
	}
	tell(claimed)
	return lease, nil
}

func countOf(feature Feature) int {
	count, _ := strconv.Atoi(feature.Summary)
	return count
}

// contend tries for the feature until someone has committed. Its commit builds on what
// it saw at the claim, so a second writer would show as a count that is written twice.
func contend(store *Store, o order) error {
	const tenuresKept = 32
	ctx := context.Background()
	for ; ; time.Sleep(rand.N(8 * time.Millisecond)) {
		feature, err := store.Features().Get(ctx, o.Feature)
		if err != nil || countOf(feature) > o.Count {
			return err
		}
		lease, err := claimAndTell(store, o.Feature)
		if err != nil {
			return err
		}
		if lease == nil {
			continue
		}
		time.Sleep(rand.N(2 * time.Millisecond))
		seen := lease.Feature()
		tell(event{What: "begin", Call: "commit", Tenure: lease.runID, Count: countOf(seen) + 1})
		err = lease.Commit(ctx, Change{Feature: func(feature *Feature, _ []Finding) {
			feature.Summary = strconv.Itoa(countOf(seen) + 1)
			feature.Tags = append(seen.Tags[max(0, len(seen.Tags)-tenuresKept):], lease.runID)
		}})
		switch {
		case err == nil:
			tell(event{What: "committed", Tenure: lease.runID, Count: countOf(seen) + 1})
			return nil
		case errors.Is(err, ErrLeaseLost):
			tell(event{What: "lost"})
		default:
			return err
		}
	}
}

// crew is the test's side of some workers.
type crew struct {
	t       *testing.T
	dir     string
	events  chan event
	workers []*worker
}

type worker struct {
	process *exec.Cmd
	orders  io.Writer
}

func newCrew(t *testing.T, dir string, size int) *crew {
	c := &crew{t: t, dir: dir, events: make(chan event, 1<<12)}
	t.Cleanup(func() {
		for _, w := range c.workers {
			w.kill()
		}
	})
	c.fill(size)
	return c
}

func (c *crew) fill(size int) {
	missing := size - len(c.workers)
	for range missing {
		process := exec.Command(got(os.Executable())(c.t))
		process.Env, process.Stderr = []string{workerVariable + "=" + c.dir}, os.Stderr
		w := &worker{process: process, orders: got(process.StdinPipe())(c.t)}
		reports := json.NewDecoder(got(process.StdoutPipe())(c.t))
		must(c.t, process.Start())
		c.workers = append(c.workers, w)
		go func() {
			for e := (event{from: w}); reports.Decode(&e) == nil; {
				c.events <- e
			}
			c.events <- event{What: "exited", from: w}
		}()
	}
	for range missing {
		c.await("ready")
	}
}

func (c *crew) next() event {
	c.t.Helper()
	e := receive(c.t, "a worker", c.events)
	if e.What == "failed" {
		c.t.Fatalf("a worker failed: %s", e.Detail)
	}
	return e
}

// await returns the next event other than a begin, which must be one of wanted.
func (c *crew) await(wanted ...string) event {
	c.t.Helper()
	e := c.next()
	for e.What == "begin" {
		e = c.next()
	}
	if !slices.Contains(wanted, e.What) {
		c.t.Fatalf("a worker says %s, want one of %v", e.What, wanted)
	}
	return e
}

func (c *crew) tellAll(o order) {
	for _, w := range c.workers {
		w.tell(o)
	}
}

func (w *worker) tell(o order) { _ = json.NewEncoder(w.orders).Encode(o) }

func (w *worker) kill() {
	_ = w.process.Process.Kill()
	_ = w.process.Wait()
}
