package service

import (
	"context"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
)

// Shift is one worker's unbroken time on a run.
type Shift struct {
	Worker  string
	Attempt int
	// Helper is set if the worker joined another's attempt.
	Helper bool
	// Takeover is the stale lease of the worker before, if this one found it dead.
	Takeover   *queue.Lock
	Start, End time.Time
	// Outcome is Done, Open or Lost. Message says why a shift that is Done did not finish the run.
	Outcome Outcome
	Message string
	Spans   []Span
}

// Span is a worker's time on one feature, or its wait for one.
type Span struct {
	Feature, Title string
	Waiting        bool
	// Start and End bound the span. While it is Open, End is now.
	Start, End time.Time
	Outcome    Outcome
	Findings   int
	Message    string
	// Lock is the lock that was waited for or, on a review, the one that was taken over.
	Lock *queue.Lock
}

// Outcome says how a shift or a span ended.
type Outcome string

// The outcomes.
const (
	Open   Outcome = "open"
	Done   Outcome = "done"
	Failed Outcome = "failed"
	// Interrupted is a span that its worker gave up in good order.
	Interrupted Outcome = "interrupted"
	// Lost means that the worker died. The end is then its last sign of life.
	Lost Outcome = "lost"
)

// Timeline returns the shifts of a run in the order in which they began.
func (s *Service) Timeline(ctx context.Context, run queue.Run) ([]Shift, error) {
	events, err := s.Events(ctx, run.ID, 0)
	return shiftsOf(run, events, queue.Now()), err
}

// shiftLog builds a shift from its events.
type shiftLog struct {
	Shift
	// open holds the index of each feature's open span, and reclaimed the lock that its next span took over.
	open      map[string]int
	reclaimed map[string]*queue.Lock
}

func shiftsOf(run queue.Run, events []queue.Event, now time.Time) []Shift {
	var logs []*shiftLog
	for _, event := range events {
		if event.Kind == queue.AttemptStart || event.Kind == queue.HelpStart {
			logs = append(logs, &shiftLog{open: map[string]int{}, reclaimed: map[string]*queue.Lock{}, Shift: Shift{
				Worker: event.Worker, Attempt: event.Attempt, Helper: event.Kind == queue.HelpStart,
				Takeover: event.Lock, Start: event.At, Outcome: Open,
			}})
		}
		for _, log := range slices.Backward(logs) {
			if log.Worker == event.Worker && log.Attempt == event.Attempt {
				log.add(event)
				break
			}
		}
	}
	shifts := make([]Shift, len(logs))
	for i, log := range logs {
		switch {
		case log.Outcome != Open:
		case run.Status != queue.Running || !log.Helper && log.Attempt < run.Attempts:
			log.Outcome = Lost
			log.endAll(log.End, Lost)
		default:
			log.End = now
			log.endAll(now, Open)
		}
		shifts[i] = log.Shift
	}
	return shifts
}

func (l *shiftLog) add(event queue.Event) {
	l.End = event.At
	switch event.Kind {
	case queue.LockReclaimed:
		l.reclaimed[event.Feature] = event.Lock
	case queue.LockWait:
		l.start(event, Span{Waiting: true, Lock: event.Lock})
	case queue.FeatureStart:
		l.end(event, Done)
		l.start(event, Span{Lock: l.reclaimed[event.Feature]})
	case queue.FeatureDone:
		l.end(event, Done)
	case queue.FeatureError:
		if _, started := l.open[event.Feature]; !started {
			l.start(event, Span{})
		}
		l.end(event, Failed)
	case queue.WorkEnd:
		l.Outcome, l.Message = Done, event.Message
		l.endAll(event.At, Interrupted)
	}
}

func (l *shiftLog) start(event queue.Event, span Span) {
	span.Feature, span.Title, span.Start = event.Feature, event.Title, event.At
	l.open[event.Feature], l.Spans = len(l.Spans), append(l.Spans, span)
}

func (l *shiftLog) end(event queue.Event, outcome Outcome) {
	if i, found := l.open[event.Feature]; found {
		span := &l.Spans[i]
		span.End, span.Outcome, span.Findings, span.Message = event.At, outcome, event.Findings, event.Message
		delete(l.open, event.Feature)
	}
}

func (l *shiftLog) endAll(at time.Time, outcome Outcome) {
	for feature := range l.open {
		l.end(queue.Event{Feature: feature, At: at}, outcome)
	}
}
