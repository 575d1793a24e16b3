// Package failure sorts the error that ends a command into one kind. The exit code, the code
// in a run's record and the server's retry decision all follow from that kind.
package failure

import (
	"context"
	"errors"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

var (
	// ErrInterrupted ends a run that was drained before it finished.
	ErrInterrupted = errors.New("the run was interrupted")
	// ErrValidationFailed ends a fix that a validation command rejected.
	ErrValidationFailed = errors.New("validation failed")
)

// Kind says what sort of thing went wrong.
type Kind int

// The kinds. Where an error holds several, the first of these counts.
const (
	// Other is a failure of the machine, the store or git.
	Other Kind = iota
	Validation
	// Conflict means that going on would overwrite uncommitted work.
	Conflict
	// Usage is a wrong flag, setting, id or ref.
	Usage
	// Locked means that another run holds a lease, and LeaseLost that one took ours.
	Locked
	LeaseLost
	// Provider is a reviewer's failure, which [ProviderKind] describes.
	Provider
	Interrupted
)

// KindOf classifies an error.
func KindOf(err error) Kind {
	switch {
	case errors.Is(err, ErrValidationFailed):
		return Validation
	case holds[*patch.ConflictError](err):
		return Conflict
	case holds[*config.Error](err), holds[*repo.Error](err), errors.Is(err, state.ErrInvalidID):
		return Usage
	case holds[*state.LockedError](err):
		return Locked
	case errors.Is(err, state.ErrLeaseLost):
		return LeaseLost
	case holds[*provider.Error](err):
		return Provider
	case IsInterruption(err):
		return Interrupted
	default:
		return Other
	}
}

func holds[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

// IsInterruption reports whether err holds a drain or a cancellation, whatever else it holds.
func IsInterruption(err error) bool {
	return errors.Is(err, ErrInterrupted) || errors.Is(err, context.Canceled)
}

// ProviderKind returns how a reviewer failed, or "" if err holds no such failure.
func ProviderKind(err error) provider.Kind {
	if failed, found := errors.AsType[*provider.Error](err); found {
		return failed.Kind
	}
	return ""
}

// Code names an error in a run's record.
func Code(err error) state.OptionalString {
	switch KindOf(err) {
	case Provider:
		return state.OptionalString("provider-" + ProviderKind(err))
	case Locked:
		return "lock-conflict"
	case LeaseLost:
		return "lease-lost"
	case Interrupted:
		return "interrupted"
	default:
		return ""
	}
}

// RunStatus is the status of a run that ended with errs. The first is what stopped it.
func RunStatus(errs []error) state.RunStatus {
	switch {
	case len(errs) == 0:
		return state.RunCompleted
	case IsInterruption(errs[0]):
		return state.RunCancelled
	default:
		return state.RunFailed
	}
}
