package workflow

import "github.com/clawrun/clawrun/internal/review"

// EventKind says what happened in a run.
type EventKind = review.EventKind

// The event kinds. EventStored follows each answer, and each turn of look-ups, that was paid for.
const (
	EventStart         = review.EventStart
	EventFeatureStart  = review.EventFeatureStart
	EventFeatureDone   = review.EventFeatureDone
	EventFeatureError  = review.EventFeatureError
	EventLockWait      = review.EventLockWait
	EventLockReclaimed = review.EventLockReclaimed
	EventStored        = review.EventStored
	EventStopping      = review.EventStopping
	EventDone          = review.EventDone
)

// Event is one step of a run. Its fields are:
//
//	Kind                      EventKind
//	RunID                     string
//	Index, Total              int                this feature's place in the plan, from 1, and the plan's length
//	FeatureID, Title          string
//	Jobs                      int                set at the start, as are the next two
//	Provider, ProviderReason  string
//	Findings                  int                those of the feature, or at the end those of the run
//	Reviewed                  int                the features that are finished
//	Elapsed                   time.Duration
//	Usage                     state.Usage        what the run has cost so far
//	Lock                      *state.LockStatus  the lock that is waited for or was reclaimed
//	Err                       error
type Event = review.Event
