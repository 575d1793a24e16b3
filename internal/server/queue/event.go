package queue

import (
	"time"

	"github.com/clawrun/clawrun/state"
)

// EventKind says what happened in a run.
type EventKind string

// The kinds of event.
const (
	// AttemptStart has a Lock if the run was taken over from a dead worker.
	AttemptStart EventKind = "attempt-start"
	// HelpStart is an idle worker joining another's attempt.
	HelpStart EventKind = "help-start"
	// WorkEnd closes an attempt or a help. A worker that was killed leaves none.
	WorkEnd       EventKind = "work-end"
	Planned       EventKind = "planned"
	FeatureStart  EventKind = "feature-start"
	FeatureDone   EventKind = "feature-done"
	FeatureError  EventKind = "feature-error"
	LockWait      EventKind = "lock-wait"
	LockReclaimed EventKind = "lock-reclaimed"
	Stopping      EventKind = "stopping"
	Publishing    EventKind = "publishing"
)

// Event is one step of a run. Its text comes from repositories and reviewers.
type Event struct {
	// Seq rises within a run, with gaps.
	Seq     int64     `json:"seq"`
	At      time.Time `json:"at"`
	Kind    EventKind `json:"kind"`
	Attempt int       `json:"attempt"`
	Worker  string    `json:"worker"`

	Feature  string `json:"feature,omitempty"`
	Title    string `json:"title,omitempty"`
	Findings int    `json:"findings,omitempty"`
	// Lock is the lock that is waited for or was taken over.
	Lock    *Lock  `json:"lock,omitempty"`
	Message string `json:"message,omitempty"`
}

// Lock is a lease and the verdict on it.
type Lock struct {
	Name      string     `json:"name"`
	Hostname  string     `json:"hostname"`
	PID       int        `json:"pid"`
	AgeMS     int64      `json:"ageMs"`
	Verdict   string     `json:"verdict"`
	Rule      state.Rule `json:"rule"`
	Reason    string     `json:"reason"`
	StaleInMS int64      `json:"staleInMs,omitempty"`
}

// LockOf returns nil for nil.
func LockOf(status *state.LockStatus) *Lock {
	if status == nil {
		return nil
	}
	lock := &Lock{
		Name: status.Name, Hostname: status.Holder.Hostname, PID: status.Holder.PID, AgeMS: status.Age.Milliseconds(),
		Verdict: "live", Rule: status.Rule, Reason: status.Reason, StaleInMS: status.StaleIn.Milliseconds(),
	}
	if status.Stale {
		lock.Verdict = "stale"
	}
	return lock
}
