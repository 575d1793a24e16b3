package session

import (
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/state"
)

// NewRunRecord describes a run that is about to start.
func (s *Session) NewRunRecord(id, command string, args []string) state.Run {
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

// RunErrors returns errors as a run's record holds them.
func (s *Session) RunErrors(errs []error) []state.RunError {
	var out []state.RunError
	for _, err := range errs[:min(len(errs), maxRecordedErrors)] {
		out = append(out, state.RunError{Message: s.Redact(err.Error()), Code: failure.Code(err)})
	}
	return out
}
