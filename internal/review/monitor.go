package review

import (
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/wait"
	"github.com/clawrun/clawrun/state"
)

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

func (m *monitor) isHalted() bool { return wait.IsOver(m.halted) }

func (m *monitor) addFailure(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// One question of a change fails each feature that it spans.
	if !slices.ContainsFunc(m.failures, func(known error) bool { return known.Error() == err.Error() }) {
		m.failures = append(m.failures, err)
	}
}

func (m *monitor) lockReporter(kind EventKind, j *job) func(*state.LockStatus) {
	return func(lock *state.LockStatus) {
		event := j.event(kind)
		event.Lock = lock
		m.emit(event)
	}
}
