package review

import (
	"time"

	"github.com/clawrun/clawrun/state"
)

// EventKind says what happened in a run.
type EventKind string

// The event kinds. EventStored follows each answer, and each turn of look-ups, that was paid for.
const (
	EventStart         EventKind = "start"
	EventFeatureStart  EventKind = "feature-start"
	EventFeatureDone   EventKind = "feature-done"
	EventFeatureError  EventKind = "feature-error"
	EventLockWait      EventKind = "lock-wait"
	EventLockReclaimed EventKind = "lock-reclaimed"
	EventStored        EventKind = "stored"
	EventStopping      EventKind = "stopping"
	EventDone          EventKind = "done"
)

// Event is one step of a run.
type Event struct {
	Kind  EventKind
	RunID string
	// Total counts the features in the plan, and Index is this one's place in it, from 1.
	Index, Total     int
	FeatureID, Title string
	// Jobs, Provider and ProviderReason are set at the start.
	Jobs                     int
	Provider, ProviderReason string
	// Findings counts those of the feature, or at the end those of the run.
	Findings int
	// Reviewed counts the features that are finished.
	Reviewed int
	Elapsed  time.Duration
	// Usage is what the run has cost so far.
	Usage state.Usage
	// Lock is the lock that is waited for or was reclaimed.
	Lock *state.LockStatus
	Err  error
}
