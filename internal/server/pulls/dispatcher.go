package pulls

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/clawrun/clawrun/state"
)

const (
	// pollPeriod is how soon a task of another replica's, or the end of a run, is noticed.
	pollPeriod = 500 * time.Millisecond
	// maxWorkers is how many tasks of one kind a process works on at once.
	maxWorkers = 8
	// A task that fails is tried at growing intervals up to longestDelay, for maxTrying in all.
	longestDelay = 10 * time.Minute
	maxTrying    = 24 * time.Hour
)

// progress is what one process knows of a stored task.
type progress struct {
	task
	name string
	// following is set once a run's status is pending. Nothing more is to be done until the run ends.
	following bool
	notBefore time.Time
	delay     time.Duration
	// failingSince is zero unless the last try failed.
	failingSince time.Time
}

// batch is shared by tasks that one try does all of.
func (t *progress) batch() string {
	if t.Kind == followRun {
		return t.Request.ID
	}
	if t.Kind == saySkipped {
		return t.name
	}
	return string(t.Kind) + " " + t.Request.Group()
}

// noteTry says when the task is due again, after a try that ended with err.
func (t *progress) noteTry(err error, now time.Time, firstDelay time.Duration) {
	t.following = err == nil
	if err == nil {
		t.notBefore, t.delay, t.failingSince = now.Add(pollPeriod), 0, time.Time{}
		return
	}
	if t.failingSince.IsZero() {
		t.failingSince = now
	}
	t.delay = min(max(3*t.delay, firstDelay), longestDelay)
	t.notBefore = now.Add(t.delay)
}

// isHopeless reports whether to give the task up after a try that ended with err.
func (t *progress) isHopeless(err error, now time.Time) bool {
	return isLasting(err) || !t.failingSince.IsZero() && now.Sub(t.failingSince) > maxTrying
}

// dispatcher starts the tasks that are due.
type dispatcher struct {
	*Pulls
	workers sync.WaitGroup

	mu    sync.Mutex
	known map[string]*progress
	// busy holds the batches that are being worked on, by their kind.
	busy map[taskKind]map[string]bool
}

// Run works on tasks until stop is closed. Those in hand then get the shutdown grace.
func (p *Pulls) Run(ctx context.Context, stop <-chan struct{}) {
	working, cancel := context.WithCancel(ctx)
	defer cancel()
	d := &dispatcher{Pulls: p, known: map[string]*progress{}, busy: map[taskKind]map[string]bool{}}
	defer d.workers.Wait()
	looking, stopLooking := context.WithCancel(ctx)
	defer stopLooking()
	go func() {
		select {
		case <-stop:
			time.AfterFunc(p.Settings.Current().ShutdownGrace, cancel)
			stopLooking()
		case <-looking.Done():
		}
	}()
	for complaint := ""; looking.Err() == nil; {
		if err := d.startDue(looking, working); err == nil {
			complaint = ""
		} else if looking.Err() == nil && err.Error() != complaint {
			complaint = err.Error()
			p.Log.Warn("cannot read the tasks for pull requests", "error", err)
		}
		select {
		case <-p.woken():
		case <-time.After(pollPeriod):
		case <-looking.Done():
		}
	}
}

// startDue reads the tasks under ctx, and starts those that are due under working.
func (d *dispatcher) startDue(ctx, working context.Context) error {
	tasks, err := d.list(ctx)
	if err != nil || len(tasks) == 0 {
		return err
	}
	unfinished, err := d.Queue.Unfinished(ctx, "")
	if err != nil {
		return err
	}
	underWay := map[string]bool{}
	for _, request := range unfinished {
		underWay[request.ID] = true
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range tasks {
		if d.busy[t.Kind] == nil {
			d.busy[t.Kind] = map[string]bool{}
		}
		busy := d.busy[t.Kind]
		if busy[t.batch()] || len(busy) >= maxWorkers || t.following && underWay[t.Request.ID] || time.Now().Before(t.notBefore) {
			continue
		}
		busy[t.batch()] = true
		batch := slices.DeleteFunc(slices.Clone(tasks), func(other *progress) bool { return other.Kind != t.Kind || other.batch() != t.batch() })
		d.workers.Go(func() { d.work(working, batch) })
	}
	return nil
}

// list returns the stored tasks, oldest first. A task never changes, so each is read once.
func (d *dispatcher) list(ctx context.Context) ([]*progress, error) {
	shelf := d.Store.Shelf(taskShelf)
	entries, err := shelf.List(ctx)
	if err != nil {
		return nil, err
	}
	var tasks []*progress
	listed := map[string]bool{}
	for _, entry := range entries {
		if d.known[entry.Name] == nil {
			t := &progress{name: entry.Name}
			data, err := shelf.Get(ctx, entry.Name)
			if err != nil && !errors.Is(err, state.ErrNotFound) {
				return nil, err
			}
			if json.Unmarshal(data, &t.task) != nil || t.Request.Pull == nil {
				_ = shelf.Delete(ctx, entry.Name) // It is done, or damaged.
				continue
			}
			d.known[entry.Name] = t
		}
		tasks, listed[entry.Name] = append(tasks, d.known[entry.Name]), true
	}
	maps.DeleteFunc(d.known, func(name string, _ *progress) bool { return !listed[name] })
	return tasks, nil
}

// work tries a batch once. Its tasks were all stored before the try began, so it has seen what each was about.
func (d *dispatcher) work(ctx context.Context, batch []*progress) {
	first := batch[0]
	done, err := d.do(ctx, first.task)
	if err != nil && ctx.Err() == nil && first.isHopeless(err, time.Now()) {
		if !errors.Is(err, ErrNoToken) {
			d.Log.Warn("gave up a task for a pull request", "pull", first.Request.Group(), "task", first.Kind, "error", err)
		}
		done, err = true, nil
	}
	for _, t := range batch {
		if done && err == nil {
			err = d.Store.Shelf(taskShelf).Delete(ctx, t.name)
		}
	}
	if err != nil && ctx.Err() == nil {
		d.Log.Warn("a task for a pull request will be tried again", "pull", first.Request.Group(), "task", first.Kind, "error", err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.busy[first.Kind], first.batch())
	for _, t := range batch {
		t.noteTry(err, time.Now(), d.Settings.Current().Server.RetryDelay)
	}
	d.wakeUp()
}
