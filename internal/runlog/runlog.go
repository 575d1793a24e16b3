// Package runlog fills in the records of runs, in the form that clawpatch and its callers read.
package runlog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// NewRecord describes a run that is about to start.
func NewRecord(s *session.Session, id, command string, args []string) state.Run {
	record := state.Run{
		ID: id, Command: command, RootPath: s.Checkout.Root, Status: state.RunRunning,
		HeadSHA: state.OptionalString(s.Head.Commit), BaseSHA: s.Base(),
	}
	for _, arg := range args {
		record.Args = append(record.Args, s.Redact(arg))
	}
	return record
}

// maxRecordedErrors bounds the errors in a run's record and report. Every gap keeps its own reason.
const maxRecordedErrors = 20

// Errors returns errors as a run's record holds them.
func Errors(s *session.Session, errs []error) []state.RunError {
	var out []state.RunError
	for _, err := range errs[:min(len(errs), maxRecordedErrors)] {
		out = append(out, state.RunError{Message: s.Redact(err.Error()), Code: failure.Code(err)})
	}
	// Our callers and clawpatch's each look for a code of their own.
	for i, e := range out {
		if failure.KindOf(errs[i]) == failure.Provider && failure.ProviderKind(errs[i]) == provider.Malformed {
			out = append(out, state.RunError{Message: e.Message, Code: malformedCode})
		}
	}
	return out
}

// clawpatch's codes for entries of a run's errors that are no failure of their own.
const (
	droppedCode   = "validation-drop"
	malformedCode = "malformed-output"
)

// DropErrors returns the entries by which clawpatch's callers learn of findings that were not kept.
func DropErrors(dropped []state.Drop) []state.RunError {
	var out []state.RunError
	for _, drop := range dropped[:min(len(dropped), maxRecordedErrors)] {
		out = append(out, state.RunError{Message: fmt.Sprintf("dropped finding %q of %s: %s", drop.Title, cmp.Or(drop.Feature, "no feature"), drop.Reason), Code: droppedCode})
	}
	return out
}

// FailureMessages says what went wrong in a run, each once.
func FailureMessages(recorded []state.RunError) (messages []string) {
	for _, e := range recorded {
		if e.Code != droppedCode && (e.Code != malformedCode || !slices.Contains(messages, e.Message)) {
			messages = append(messages, e.Message)
		}
	}
	return messages
}
