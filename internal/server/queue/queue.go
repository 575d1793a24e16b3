// Package queue keeps accepted runs and their events, and offers the runs to workers.
//
// A queue only offers. It may offer a run twice, or to two processes at once: the run's
// lease decides who works on it, and the attempt number in its record fences the loser.
package queue

import (
	"context"
	"errors"
	"time"
)

var (
	// ErrNotFound means that there is no run with that id.
	ErrNotFound = errors.New("no such run")
	// ErrFull means that the limit on unfinished runs is reached.
	ErrFull = errors.New("the queue is full; try again later, or raise CLAWPATCH_MAX_QUEUED")
	// ErrKeyReused means that an idempotency key came with another request than before.
	ErrKeyReused = errors.New("this Idempotency-Key was used for a different request; give each request its own")
)

// Queue is the seam between the server and where its runs are kept.
type Queue interface {
	// Add makes a run durable. If key is not empty and was seen before, it returns that run instead.
	Add(ctx context.Context, run Run, key string) (stored Run, created bool, err error)
	Get(ctx context.Context, id string) (Run, error)
	// Update is a read-modify-write that no other comes between. change may be called again.
	Update(ctx context.Context, id string, change func(*Run) error) (Run, error)
	// List returns runs, newest first.
	List(ctx context.Context, filter Filter) ([]Run, error)
	// Unfinished returns the requests of a group, or with "" all, that are not final, oldest first.
	Unfinished(ctx context.Context, group string) ([]Request, error)
	// Prune forgets the final runs that ended before a time or are not among the newest keep.
	Prune(ctx context.Context, before time.Time, keep int) (ids []string, err error)

	Append(ctx context.Context, id string, events []Event) error
	// Events returns at most EventPage events whose Seq is above after.
	Events(ctx context.Context, id string, after int64) ([]Event, error)

	// Dispatch offers unfinished runs to work until stop is closed, and then waits for work to return.
	Dispatch(ctx context.Context, stop <-chan struct{}, work Work) error
	// Check returns why the queue cannot take a run now, if it cannot.
	Check(ctx context.Context) error
}

// Work works on a run. It returns when to offer the run again, or zero if the run is final.
type Work func(ctx context.Context, id string) (again time.Duration)

// EventPage is the most events that one read returns.
const EventPage = 2000

// Filter selects a page of runs.
type Filter struct {
	// Before is the id of the last run of the page before.
	Before string
	Limit  int
	Status Status
	Repo   string
}

// Limits bound a queue.
type Limits struct {
	// Depth is the most unfinished runs, and Workers the most that one process works on.
	Depth, Workers int
}
