package workflow

import (
	"context"

	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/fix"
)

// FixOptions tunes [Workspace.Fix].
type FixOptions struct {
	Finding string
	// DryRun returns the plan, and asks, runs and stores nothing.
	DryRun bool
	// PatchOnly validates the fix and leaves the checkout alone.
	PatchOnly bool
	// AllowDirty builds the fix on uncommitted changes, which are otherwise a [ConflictError].
	AllowDirty bool
	Control
}

// FixResult is an attempt at a fix: its Patch and Usage, the Validation commands that check it, and their ValidationSources.
// Diff is for git apply. DiffPath is the stored copy, or empty if there is no such file.
type FixResult = fix.Result

// ErrValidationFailed is returned by a fix that a validation command rejected. The checkout is untouched.
var ErrValidationFailed = failure.ErrValidationFailed

// Control is how a caller follows and stops a fix or a revalidation. Every field may be left out.
type Control struct {
	// Args is the command line, for the run's record.
	Args []string
	// Progress hears of each step as it begins.
	Progress func(step, subject string)
	// Drain, once closed, stops the work. A call in flight may still finish and be stored.
	Drain <-chan struct{}
}

// Fix has the provider fix a finding in a scratch copy of the working tree, validates the
// change there, and only then applies it to the checkout, whole or not at all.
//
// An attempt that was recorded and then failed returns its result beside the error.
func (w *Workspace) Fix(ctx context.Context, options FixOptions) (*FixResult, error) {
	s, err := w.shared.BeginInitialized(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	return fix.Fix(ctx, s, fix.Options{
		Finding: options.Finding, DryRun: options.DryRun, PatchOnly: options.PatchOnly, AllowDirty: options.AllowDirty,
		Control: fix.Control(options.Control),
	})
}
