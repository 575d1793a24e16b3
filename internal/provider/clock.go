package provider

import (
	"context"
	"errors"
	"sync"
	"time"
)

var (
	errDeadline = errors.New("the deadline passed")
	errSilence  = errors.New("the endpoint fell silent")
	errHung     = errors.New("the endpoint answers no call")
)

// Queues lets the clients of one server see each other's calls, and those of one reviewer keep one pace. The zero value is ready for use.
type Queues struct {
	mu        sync.Mutex
	byServer  map[string]*queue
	throttles sync.Map
}

// throttleOf returns the throttle of the first client with this identity, which is own if q is nil.
func (q *Queues) throttleOf(identity string, own *throttle) *throttle {
	if q == nil {
		return own
	}
	first, _ := q.throttles.LoadOrStore(identity, own)
	return first.(*throttle)
}

// of returns a queue that nobody shares if q is nil or the reviewer has no server.
func (q *Queues) of(server string) *queue {
	if q == nil || server == "" {
		return &queue{}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.byServer == nil {
		q.byServer = map[string]*queue{}
	}
	if q.byServer[server] == nil {
		q.byServer[server] = &queue{}
	}
	return q.byServer[server]
}

// queue holds the calls to one server. It may take them one at a time, whatever their model, so a
// call that has heard nothing is not charged for the time in which calls ahead of it are served.
type queue struct {
	mu      sync.Mutex
	watches map[*watch]bool
	// begun counts the replies that have begun to arrive.
	begun int
}

// clock times the calls of one client, under its queue's mutex. One model may hang while another answers.
type clock struct {
	*queue
	// answers counts the attempts that got through.
	answers int
	hung    bool
}

// watch ends one attempt at its deadline, or after a silence. It implements attempt.Progress.
type watch struct {
	clock  *clock
	cancel context.CancelCauseFunc
	// crowded is called if the attempt would have timed out in the server's queue.
	crowded func()
	// silence is zero for no limit.
	silence time.Duration

	// The clock's mutex guards the rest.
	timer                         *time.Timer
	started, deadline, quietSince time.Time
	queued                        time.Duration
	// place is the clock's begun when the request was sent. Those with no higher one may be ahead.
	place          int
	answersAtStart int
	// waiting is set from a request to the first byte of its reply.
	waiting bool
}

func (c *clock) start(ctx context.Context, deadline time.Time, silence time.Duration, crowded func()) (context.Context, *watch) {
	ctx, cancel := context.WithCancelCause(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	w := &watch{
		clock: c, cancel: cancel, crowded: crowded, silence: silence,
		started: now, deadline: deadline, quietSince: now, answersAtStart: c.answers,
	}
	if c.watches == nil {
		c.watches = map[*watch]bool{}
	}
	c.watches[w] = true
	due, _ := w.due()
	w.timer = time.AfterFunc(time.Until(due), w.check)
	return ctx, w
}

// giveUp ends the requests that have heard nothing, now and later.
func (c *clock) giveUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hung = true
	for w := range c.watches {
		if w.waiting && w.clock == c {
			w.cancel(errHung)
		}
	}
}

func (w *watch) Sent() {
	w.clock.mu.Lock()
	defer w.clock.mu.Unlock()
	w.waiting, w.place, w.quietSince = true, w.clock.begun, time.Now()
	if w.clock.hung {
		w.cancel(errHung)
	}
}

func (w *watch) Heard() {
	w.clock.mu.Lock()
	defer w.clock.mu.Unlock()
	now := time.Now()
	if w.waiting {
		w.clock.begun++
	}
	w.waiting, w.quietSince = false, now
	for other := range w.clock.watches {
		if other.waiting && w.place <= other.place {
			waited := now.Sub(other.quietSince)
			other.deadline, other.queued, other.quietSince = other.deadline.Add(waited), other.queued+waited, now
		}
	}
}

func (w *watch) due() (time.Time, error) {
	if quiet := w.quietSince.Add(w.silence); w.silence > 0 && quiet.Before(w.deadline) {
		return quiet, errSilence
	}
	return w.deadline, errDeadline
}

func (w *watch) check() {
	w.clock.mu.Lock()
	defer w.clock.mu.Unlock()
	due, cause := w.due()
	switch {
	case !w.clock.watches[w]:
	case time.Until(due) <= 0:
		w.cancel(cause)
	default:
		if w.queued > time.Since(w.started)/2 {
			w.crowded()
		}
		w.timer.Reset(time.Until(due))
	}
}

// stop ends the watch. It returns the deadline as it now stands, and whether any attempt got through meanwhile.
func (w *watch) stop(answered bool) (deadline time.Time, anyAnswered bool) {
	w.clock.mu.Lock()
	defer w.clock.mu.Unlock()
	w.timer.Stop()
	w.cancel(nil)
	delete(w.clock.watches, w)
	if answered {
		w.clock.answers++
	}
	return w.deadline, w.clock.answers > w.answersAtStart
}
