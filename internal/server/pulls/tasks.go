package pulls

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
)

const (
	taskShelf state.ShelfName = "pull-tasks"
	// pollPeriod is how soon a task of another replica's, or the end of a run, is noticed.
	pollPeriod = 500 * time.Millisecond
	// maxWorkers is how many tasks of one kind a process works on at once.
	maxWorkers = 8
	// A task that fails is tried at growing intervals up to longestDelay, for maxTrying in all.
	longestDelay = 10 * time.Minute
	maxTrying    = 24 * time.Hour
)

type taskKind string

const (
	// followRun lasts as long as its run, whose status it keeps true.
	followRun        taskKind = "status"
	answerCommands   taskKind = "commands"
	answerQuestions  taskKind = "questions"
	publishDecisions taskKind = "decisions"
	saySkipped       taskKind = "skipped"
	refreshStatus    taskKind = "refresh"
)

// task is something to do on the pull request of a request. It says only where to look, so doing it twice is harmless.
type task struct {
	Kind    taskKind      `json:"kind"`
	Request queue.Request `json:"request"`
	// Reason says why the pull request was skipped.
	Reason string `json:"reason,omitempty"`
}

// Accepted notes a new run, whose commit is to be pending until it ends, or one that has begun to wait out an outage.
func (p *Pulls) Accepted(ctx context.Context, request queue.Request) error {
	return p.add(ctx, task{Kind: followRun, Request: request})
}

// Commented notes that a pull request may have a new command. The request needs only its repository and its pull request.
func (p *Pulls) Commented(ctx context.Context, request queue.Request) error {
	return p.add(ctx, task{Kind: answerCommands, Request: request})
}

// Decided notes that a person has decided on a finding of a run.
func (p *Pulls) Decided(ctx context.Context, request queue.Request) error {
	return p.add(ctx, task{Kind: publishDecisions, Request: request})
}

// Draft is the reason for skipping a draft.
const Draft = "a draft is reviewed once it is ready"

// Skipped notes that a pull request's head gets no review.
func (p *Pulls) Skipped(ctx context.Context, request queue.Request, reason string) error {
	return p.add(ctx, task{Kind: saySkipped, Request: request, Reason: reason})
}

// Refresh notes that the status of a pull request's head may be out of date.
func (p *Pulls) Refresh(ctx context.Context, request queue.Request) error {
	return p.add(ctx, task{Kind: refreshStatus, Request: request})
}

// add returns once the task is durable.
func (p *Pulls) add(ctx context.Context, t task) error {
	if t.Request.Pull == nil {
		return nil
	}
	data, err := json.Marshal(t)
	if err == nil {
		err = p.Store.Shelf(taskShelf).Put(ctx, queue.NewID(), data)
	}
	if err != nil {
		return fmt.Errorf("store the task for the pull request: %w", err)
	}
	p.wakeUp()
	return nil
}

func (p *Pulls) woken() chan struct{} {
	p.once.Do(func() { p.wake = make(chan struct{}, 1) })
	return p.wake
}

func (p *Pulls) wakeUp() {
	select {
	case p.woken() <- struct{}{}:
	default:
	}
}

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
	if err != nil && ctx.Err() == nil && (isLasting(err) || !first.failingSince.IsZero() && time.Since(first.failingSince) > maxTrying) {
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
		if t.following, t.notBefore = err == nil, time.Now().Add(pollPeriod); err == nil {
			t.delay, t.failingSince = 0, time.Time{}
			continue
		}
		if t.failingSince.IsZero() {
			t.failingSince = time.Now()
		}
		t.delay = min(max(3*t.delay, d.Settings.Current().Server.RetryDelay), longestDelay)
		t.notBefore = time.Now().Add(t.delay)
	}
	d.wakeUp()
}

func (p *Pulls) do(ctx context.Context, t task) (done bool, err error) {
	switch t.Kind {
	case followRun:
		return p.syncStatus(ctx, t.Request)
	case answerCommands:
		err = p.respond(ctx, commanding, t.Request)
	case answerQuestions:
		err = p.respond(ctx, asking, t.Request)
	case publishDecisions:
		err = p.publishDecisions(ctx, t.Request)
	case saySkipped:
		err = p.saySkipped(ctx, t.Request, t.Reason)
	case refreshStatus:
		err = p.refreshStatus(ctx, t.Request)
	}
	return true, err
}

// isLasting reports whether another try would meet the same refusal. A token or its rights may be mended at any time.
func isLasting(err error) bool {
	return slices.ContainsFunc([]error{ErrNoToken, forge.ErrNotFound, forge.ErrRejected},
		func(kind error) bool { return errors.Is(err, kind) })
}
