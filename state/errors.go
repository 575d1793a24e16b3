package state

import (
	"errors"
	"fmt"
)

var (
	// ErrNotFound means that the store has no such record.
	ErrNotFound = errors.New("not found")
	// ErrInvalidID means that an id is not of a form that a store can hold.
	ErrInvalidID = errors.New("invalid id")
	// ErrLeaseLost means that the lease was taken over or cleared. Nothing was changed.
	ErrLeaseLost = errors.New("lease lost")
)

// UnreadableError names a record that is stored but cannot be used.
type UnreadableError struct {
	// Name is the record's path within the store, such as features/feat_1.json.
	Name string
	// MovedTo is where the record was set aside, or empty if it is still in place.
	MovedTo string
	Err     error
}

func (e *UnreadableError) Error() string {
	if e.MovedTo != "" {
		return fmt.Sprintf("unreadable record %s was set aside as %s: %v", e.Name, e.MovedTo, e.Err)
	}
	if errors.Is(e.Err, errNewerSchema) {
		return fmt.Sprintf("unreadable record %s: %v", e.Name, e.Err)
	}
	return fmt.Sprintf("unreadable record %s: %v; `doctor --repair` sets it aside", e.Name, e.Err)
}

func (e *UnreadableError) Unwrap() error { return e.Err }
