package state

import (
	"flag"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

var stormRounds = flag.Int("storm-rounds", 40, "rounds of TestTakeoverStorm")

const stormSize = 12

// All twelve have judged the lock stale before any may act, and the first to act is
// held just short of its rename until the others have done all they can.
func TestTwelveProcessesMeetOneDeadLock(t *testing.T) {
	dir := t.TempDir()
	store := openStore(t, Options{Dir: dir})
	addFeatures(t, store, "f")
	c := newCrew(t, dir, stormSize)
	die(got(store.ClaimFeature(t.Context(), "f", "dead"))(t))

	c.tellAll(order{Do: "creep", Feature: "f"})
	for range stormSize {
		c.await("judged")
	}
	c.tellAll(order{})
	var publishing []*worker
	for range stormSize {
		if e := c.await("waiting", "publishing"); e.What == "publishing" {
			publishing = append(publishing, e.from)
		}
	}
	equal(t, "processes about to replace the lock", len(publishing), 1)
	publishing[0].tell(order{})
	for range stormSize {
		e := c.await("claimed", "refused")
		equal(t, "claimed", e.What == "claimed", e.from == publishing[0])
	}
	locks := got(store.Locks(t.Context()))(t)
	equal(t, "holder", locks[0].Holder.PID, publishing[0].process.Process.Pid)
}

// Each round, twelve processes go for one dead lock while some are killed or paused, and idle guards are removed.
// In half the rounds they share a kernel. In the rest each poses as a host of its own,
// with a threshold so short that live holders are replaced and only the fence is left.
func TestTakeoverStorm(t *testing.T) {
	dir := t.TempDir()
	s := &storm{t: t, store: openStore(t, Options{Dir: dir}), random: rand.New(rand.NewPCG(1, 2))}
	addFeatures(t, s.store, "kernel", "hosts")
	s.crew = newCrew(t, dir, stormSize)
	sweepUntilTheEnd(t, dir)
	for round := range *stormRounds {
		s.round(round)
		if done := round + 1; done%1000 == 0 || done == *stormRounds {
			t.Logf("%d rounds: %+v", done, s.tally)
		}
	}
	if s.tally.DoubleCommits+s.tally.LostUpdates+s.tally.IllegalHistories+s.tally.LiveHoldersRobbed > 0 {
		t.Fail()
	}
}

type storm struct {
	t      *testing.T
	store  *Store
	crew   *crew
	random *rand.Rand
	tally  struct {
		Claims, Takeovers, Commits, Fenced, Kills, Pauses               int
		DoubleCommits, LostUpdates, IllegalHistories, LiveHoldersRobbed int
	}
}

func (s *storm) round(number int) {
	t, ctx := s.t, s.t.Context()
	o := order{Do: "contend", Feature: "kernel"}
	if number%2 == 1 {
		o.Feature, o.Foreign = "hosts", true
	}
	s.crew.fill(stormSize)
	lock := key{kindFeatureLease, o.Feature}
	must(t, s.store.backend.clear(ctx, lock, func(*LockStatus) bool { return true }, nil))
	dead := got(s.store.ClaimFeature(ctx, o.Feature, "dead"))(t)
	die(dead)
	setAge(t, s.store.backend.path(lock), time.Hour)
	o.Count = countOf(dead.Feature())

	s.crew.tellAll(o)
	history := s.watch()
	final := featureOf(t, s.store, o.Feature)
	history = append(history, porcupine.Operation{
		Input: event{Call: "read"}, Call: monotonic(), Output: event{What: "read", Count: countOf(final)}, Return: monotonic(),
	})
	s.count(history, final, o.Foreign)
	if !porcupine.CheckOperations(leaseModel(o.Count), history) {
		s.tally.IllegalHistories++
		t.Errorf("round %d has no legal order: %+v", number, history)
	}
}

// watch records the workers' calls until all are done, and strikes at some of them.
func (s *storm) watch() (history []porcupine.Operation) {
	begun := map[*worker]event{}
	working := slices.Clone(s.crew.workers)
	var killed []*worker
	for len(working)+len(killed) > 0 {
		e := s.crew.next()
		is := func(w *worker) bool { return w == e.from }
		switch e.What {
		case "begin":
			begun[e.from] = e
		case "refused":
			delete(begun, e.from)
		case "done":
			working = slices.DeleteFunc(working, is)
		case "exited":
			equal(s.t, "the worker that exited was killed", slices.Contains(killed, e.from), true)
			e.from.kill()
			working, killed = slices.DeleteFunc(working, is), slices.DeleteFunc(killed, is)
			s.crew.workers = slices.DeleteFunc(s.crew.workers, is)
			e.At = monotonic()
			fallthrough
		default:
			if call, ok := begun[e.from]; ok {
				history = append(history, porcupine.Operation{Input: call, Call: call.At, Output: e, Return: e.At})
			}
			delete(begun, e.from)
		}
		if !slices.Contains(killed, e.from) && s.strike(e) {
			killed = append(killed, e.from)
		}
	}
	return history
}

// strike may kill or pause a worker that has just reported. It favours one that holds the lease.
func (s *storm) strike(e event) (killed bool) {
	odds := 400
	switch {
	case e.What == "claimed" || e.Call == "commit":
		odds = 16
	case e.What != "begin":
		return false
	}
	process := e.from.process.Process
	switch s.random.IntN(odds) {
	case 0:
		s.tally.Kills++
		_ = process.Kill()
		return true
	case 1, 2:
		s.tally.Pauses++
		_ = process.Signal(syscall.SIGSTOP)
		time.AfterFunc(time.Duration(s.random.Int64N(int64(3*stormThreshold))), func() { _ = process.Signal(syscall.SIGCONT) })
	}
	return false
}

func (s *storm) count(history []porcupine.Operation, final Feature, foreign bool) {
	written := map[int]bool{}
	for _, call := range history {
		switch result := call.Output.(event); result.What {
		case "claimed":
			s.tally.Claims++
			if result.Detail != "" {
				s.tally.Takeovers++
			}
		case "lost":
			s.tally.Fenced++
			if !foreign {
				s.tally.LiveHoldersRobbed++
			}
		case "committed":
			s.tally.Commits++
			if written[result.Count] {
				s.tally.DoubleCommits++
			}
			if !slices.Contains(final.Tags, result.Tenure) {
				s.tally.LostUpdates++
			}
			written[result.Count] = true
		}
	}
}

// leaseModel lets any claim succeed, since liveness is a guess, and only the latest claim
// commit. A call that was cut off by a kill may or may not have taken effect.
func leaseModel(count int) porcupine.Model {
	type lease struct {
		holder string
		count  int
	}
	model := porcupine.NondeterministicModel{
		Init: func() []any { return []any{lease{holder: "dead", count: count}} },
		Step: func(current, input, output any) []any {
			now, call, result := current.(lease), input.(event), output.(event)
			holds := now.holder == call.Tenure
			switch {
			case result.What == "claimed" && result.Count == now.count:
				return []any{lease{call.Tenure, now.count}}
			case result.What == "committed" && holds && result.Count == now.count+1:
				return []any{lease{"", result.Count}}
			case result.What == "exited" && call.Call == "claim":
				return []any{now, lease{call.Tenure, now.count}}
			case result.What == "exited" && holds:
				return []any{now, lease{"", call.Count}}
			case result.What == "exited", result.What == "lost" && !holds, result.What == "read" && result.Count == now.count:
				return []any{now}
			default:
				return nil
			}
		},
	}
	return model.ToModel()
}
