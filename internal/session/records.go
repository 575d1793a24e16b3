package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/state"
)

// TolerateUnreadable turns an unreadable record into a warning.
func (s *Session) TolerateUnreadable(err error) error {
	if unreadable, ok := errors.AsType[*state.UnreadableError](err); ok {
		s.Warn(unreadable.Error())
		return nil
	}
	return err
}

// GetAll leaves out the records that are gone or unreadable.
func GetAll[T any](ctx context.Context, s *Session, table state.Table[T], ids []string) ([]T, error) {
	records := make([]T, 0, len(ids))
	for _, id := range ids {
		if record, err := table.Get(ctx, id); err == nil {
			records = append(records, record)
		} else if !errors.Is(err, state.ErrNotFound) && s.TolerateUnreadable(err) != nil {
			return nil, err
		}
	}
	return records, nil
}

// LookupError makes a usage error of an id that names nothing.
func LookupError(kind, id string, err error) error {
	switch {
	case errors.Is(err, state.ErrNotFound):
		return &lookupFailure{config.Invalid("%s not found: %.200q; --%[1]s takes the id of a stored %[1]s", kind, id), err}
	case errors.Is(err, state.ErrInvalidID):
		return &lookupFailure{config.Invalid("--%s: %v", kind, err), err}
	default:
		return fmt.Errorf("read %s %s: %w", kind, id, err)
	}
}

// lookupFailure reads as its usage error, and still matches the store's.
type lookupFailure struct{ usage, cause error }

func (e *lookupFailure) Error() string { return e.usage.Error() }

func (e *lookupFailure) Unwrap() []error { return []error{e.usage, e.cause} }
