package workflow

import (
	"context"
	"time"

	"github.com/clawrun/clawrun/internal/fix"
	"github.com/clawrun/clawrun/internal/patch"
)

// ConflictError says that going on would overwrite, or mix with, someone's uncommitted
// work in its Paths. Nothing was changed.
type ConflictError = patch.ConflictError

// PatchSummary describes the manifest of an applied patch.
// Unless SignatureValid is set, all but the ID is only what the manifest claims.
type PatchSummary struct {
	ID             string    `json:"patchAttempt"`
	Finding        string    `json:"finding"`
	Files          []string  `json:"files"`
	CreatedAt      time.Time `json:"createdAt,omitzero"`
	SignatureValid bool      `json:"signatureValid"`
	// OtherCheckout is set for a patch that another checkout on the same state applied.
	OtherCheckout bool `json:"otherCheckout,omitempty"`
}

// UndoResult is what [Workspace.Undo] did.
type UndoResult struct {
	Patch   string   `json:"patchAttempt"`
	Finding string   `json:"finding"`
	Files   []string `json:"files"`
	// Resumed is set if an earlier undo had been cut short.
	Resumed bool `json:"resumed"`
}

// Patches lists the manifest of every applied patch, newest first.
func (w *Workspace) Patches(ctx context.Context) ([]PatchSummary, error) {
	s, err := w.beginReading(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	patches, err := fix.List(ctx, s)
	if err != nil {
		return nil, err
	}
	out := []PatchSummary{}
	for _, summary := range patches {
		out = append(out, PatchSummary(summary))
	}
	return out, nil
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
	result, err := fix.Undo(ctx, s, id)
	return (*UndoResult)(result), err
}
