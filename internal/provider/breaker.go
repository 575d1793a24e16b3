package provider

import "sync"

const (
	// systemicLimit is how many questions in a row the service may fail before the run stops.
	systemicLimit = 5
	// timeoutLimit is lower, since each takes minutes.
	timeoutLimit = 3
)

// breaker ends a run's calls once no question can get through.
type breaker struct {
	// open is closed after cause is set.
	open  chan struct{}
	cause *Error
	// hasFallback opens the breaker for the first question that finds the service down.
	hasFallback bool

	mu             sync.Mutex
	systemicInARow int
}

// record takes the outcome of a question: nil for an answer.
func (b *breaker) record(failed *Error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case failed != nil && b.hasFallback && failed.IsDown():
		failed.StopRun()
	case failed != nil && failed.Systemic:
		if b.systemicInARow++; b.systemicInARow >= systemicLimit || failed.Kind == Timeout && b.systemicInARow >= timeoutLimit {
			failed.StopRun()
		}
	case failed == nil || failed.Kind != Overflow: // An overflow does not show that anything gets through.
		b.systemicInARow = 0
	}
	if failed != nil && failed.StopsRun() && b.cause == nil {
		b.cause = failed
		close(b.open)
	}
}
