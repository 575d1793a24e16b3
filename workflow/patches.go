package workflow

import (
	"context"

	"github.com/clawrun/clawrun/internal/fix"
	"github.com/clawrun/clawrun/internal/patch"
)

// ConflictError says that going on would overwrite, or mix with, someone's uncommitted
// work in its Paths. Nothing was changed.
type ConflictError = patch.ConflictError

// PatchSummary describes the manifest of an applied patch: its ID, Finding, Files and CreatedAt, and whether an
// OtherCheckout on the same state applied it. Unless SignatureValid is set, all but the ID is only what the manifest claims.
type PatchSummary = fix.PatchSummary

// UndoResult names the Patch that was undone, its Finding and its Files. Resumed is set if an earlier undo had been cut short.
type UndoResult = fix.UndoResult

// Patches lists the manifest of every applied patch, newest first.
func (w *Workspace) Patches(ctx context.Context) ([]PatchSummary, error) {
	s, err := w.beginReading(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	return fix.List(ctx, s)
}

// Undo takes an applied patch out of the checkout. With an empty id it takes the latest.
func (w *Workspace) Undo(ctx context.Context, id string) (*UndoResult, error) {
	if id != "" {
		if err := patch.CheckID(id); err != nil {
			return nil, err
		}
	}
	s, err := w.shared.BeginInitialized(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	return fix.Undo(ctx, s, id)
}
