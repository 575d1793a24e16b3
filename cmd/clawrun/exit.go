package main

import (
	"errors"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

// The exit codes. Pipelines depend on them.
const (
	exitRuntime    = 1
	exitUsage      = 2
	exitDirty      = 3
	exitProvider   = 4
	exitQuota      = 5
	exitValidation = 6
	exitLocked     = 7
	exitMalformed  = 8
	exitFindings   = 9
	exitIncomplete = 10
)

var (
	errGateFailed     = errors.New("the gate failed")
	errGateIncomplete = errors.New("the review is incomplete")
)

func exitCode(err error) int {
	failure, providerFailed := errors.AsType[*provider.Error](err)
	switch {
	case errors.Is(err, errGateFailed):
		return exitFindings
	case errors.Is(err, errGateIncomplete):
		return exitIncomplete
	case errors.Is(err, workflow.ErrValidationFailed):
		return exitValidation
	case is[*workflow.ConflictError](err):
		return exitDirty
	case is[*config.Error](err), is[*repo.Error](err), errors.Is(err, state.ErrInvalidID):
		return exitUsage
	case is[*state.LockedError](err), errors.Is(err, state.ErrLeaseLost):
		return exitLocked
	case !providerFailed:
		return exitRuntime
	case failure.Kind == provider.Quota, failure.Kind == provider.RateLimit:
		return exitQuota
	case failure.Kind == provider.Malformed:
		return exitMalformed
	default:
		return exitProvider
	}
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
