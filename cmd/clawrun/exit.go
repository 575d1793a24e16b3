package main

import (
	"errors"

	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/provider"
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
	switch {
	case errors.Is(err, errGateFailed):
		return exitFindings
	case errors.Is(err, errGateIncomplete):
		return exitIncomplete
	}
	switch failure.KindOf(err) {
	case failure.Validation:
		return exitValidation
	case failure.Conflict:
		return exitDirty
	case failure.Usage:
		return exitUsage
	case failure.Locked, failure.LeaseLost:
		return exitLocked
	case failure.Provider:
		return providerExitCode(failure.ProviderKind(err))
	default:
		return exitRuntime
	}
}

func providerExitCode(kind provider.Kind) int {
	switch kind {
	case provider.Quota, provider.RateLimit:
		return exitQuota
	case provider.Malformed:
		return exitMalformed
	default:
		return exitProvider
	}
}
