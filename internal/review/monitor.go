package review

import (
	"context"
	"sync"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/state"
)

// EventKind says what happened in a run.
type EventKind string

// The event kinds.
const (
	EventStart         EventKind = "start"
	EventFeatureStart  EventKind = "feature-start"
	EventFeatureDone   EventKind = "feature-done"
	EventFeatureError  EventKind = "feature-error"
	EventLockWait      EventKind = "lock-wait"
	EventLockReclaimed EventKind = "lock-reclaimed"
	EventStopping      EventKind = "stopping"
	EventDone          EventKind = "done"
)

// Event is one step of a run. workflow.Event documents the fields.
type Event struct {
	Kind                                              EventKind
	RunID, FeatureID, Title, Provider, ProviderReason string
	Index, Total, Jobs, Findings, Reviewed            int
	Elapsed                                           time.Duration
	Usage                                             state.Usage
	Lock                                              *state.LockStatus
	Err                                               error
}

// monitor is what a run's workers share: the progress listener, the failures, and the signal to stop.
type monitor struct {
	runID string
	// total counts the planned features.
	total    int
	progress func(Event)
	usage    func() state.Usage
	// halted is closed when no new work may start.
	halted chan struct{}

	mu        sync.Mutex
	haltCause error
	failures  []error
}

func newMonitor(runID string, progress func(Event), usage func() state.Usage) *monitor {
	return &monitor{runID: runID, progress: progress, usage: usage, halted: make(chan struct{})}
}

func (m *monitor) emit(event Event) {
	if m.progress == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	event.RunID, event.Total, event.Usage = m.runID, m.total, m.usage()
	m.progress(event)
}

// halt lets no new work start. The first cause stands.
func (m *monitor) halt(cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.haltCause == nil {
		m.haltCause = cause
		close(m.halted)
	}
}

func (m *monitor) isHalted() bool {
	select {
	case <-m.halted:
		return true
	default:
		return false
	}
}

func (m *monitor) addFailure(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failures = append(m.failures, err)
}

// questionLease returns the lease of a question, whose waits are reported as those of j.
func (m *monitor) questionLease(key ask.Key, j *job) *ask.Lease {
	return &ask.Lease{Key: key, RunID: m.runID, Waiting: m.lockReporter(EventLockWait, j), Reclaimed: m.lockReporter(EventLockReclaimed, j)}
}

func (m *monitor) lockReporter(kind EventKind, j *job) func(*state.LockStatus) {
	return func(lock *state.LockStatus) {
		event := j.event(kind)
		event.Lock = lock
		m.emit(event)
	}
}

// untilHalted returns a context that also ends when the run halts.
func (m *monitor) untilHalted(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancel(ctx)
	go func() {
		select {
		case <-m.halted:
			stop()
		case <-ctx.Done():
		}
	}()
	return ctx, stop
}
