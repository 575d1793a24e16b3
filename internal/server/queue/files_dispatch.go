package queue

import (
	"cmp"
	"context"
	"maps"
	"time"
)

// pollPeriod is for runs that another process accepted or dropped.
const pollPeriod = 200 * time.Millisecond

func (f *Files) wakeDispatcher() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// offer is a run that work has handed back.
type offer struct {
	Request
	again time.Duration
}

// Dispatch implements [Queue].
func (f *Files) Dispatch(ctx context.Context, stop <-chan struct{}, work Work) error {
	turns := newTurns(f.limits.Workers)
	returned := make(chan offer)
	poll := time.NewTicker(pollPeriod)
	defer poll.Stop()
	var lastFailure string
	for {
		pending, err := f.Unfinished(ctx, "")
		if err != nil && ctx.Err() == nil && err.Error() != lastFailure {
			lastFailure = err.Error()
			f.log.Error("cannot read the queue", "error", err)
		}
		for request, ok := turns.take(pending); ok; request, ok = turns.take(pending) {
			go func() {
				again := work(ctx, request.ID)
				if again == 0 {
					f.removePending(ctx, request.ID)
				}
				returned <- offer{request, again}
			}()
		}
		select {
		case done := <-returned:
			turns.giveBack(done)
			continue
		case <-f.wake:
			continue
		case <-poll.C:
			continue
		case <-stop:
		case <-ctx.Done():
		}
		for len(turns.busy) > 0 {
			turns.giveBack(<-returned)
		}
		return nil
	}
}

// turns shares workers between repositories.
type turns struct {
	workers int
	busy    map[string]bool
	resting map[string]time.Time
	// running and lastTurn are by repository.
	running, lastTurn map[string]int
	count             int
}

func newTurns(workers int) *turns {
	return &turns{
		workers: workers, busy: map[string]bool{}, resting: map[string]time.Time{},
		running: map[string]int{}, lastTurn: map[string]int{},
	}
}

// take picks the oldest run of the repository that has the fewest workers, and then has waited
// longest. No repository gets the last worker too, so a newcomer does not wait behind long runs.
func (t *turns) take(pending []Request) (best Request, found bool) {
	now := time.Now()
	maps.DeleteFunc(t.resting, func(_ string, until time.Time) bool { return !until.After(now) })
	if len(pending) == 0 {
		clear(t.lastTurn)
	}
	if len(t.busy) >= t.workers {
		return Request{}, false
	}
	for _, request := range pending {
		if _, rests := t.resting[request.ID]; rests || t.busy[request.ID] || t.running[request.Repo] >= max(1, t.workers-1) {
			continue
		}
		if !found || t.compare(request.Repo, best.Repo) < 0 {
			best, found = request, true
		}
	}
	if found {
		t.count++
		t.running[best.Repo]++
		t.busy[best.ID], t.lastTurn[best.Repo] = true, t.count
	}
	return best, found
}

func (t *turns) compare(a, b string) int {
	return cmp.Or(cmp.Compare(t.running[a], t.running[b]), cmp.Compare(t.lastTurn[a], t.lastTurn[b]))
}

func (t *turns) giveBack(done offer) {
	delete(t.busy, done.ID)
	if t.running[done.Repo]--; t.running[done.Repo] == 0 {
		delete(t.running, done.Repo)
	}
	// Even a final run rests, in case it could not be taken off the shelf.
	t.resting[done.ID] = time.Now().Add(cmp.Or(done.again, time.Second))
}
