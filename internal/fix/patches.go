package fix

import (
	"context"
	"fmt"
	"time"

	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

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

// List describes every applied patch, newest first.
func List(ctx context.Context, s *session.Session) ([]PatchSummary, error) {
	files := &checkoutFiles{session: s}
	ledger, err := files.openLedger(ctx, false)
	if err != nil {
		return nil, err
	}
	defer ledger.Folder.Close()
	all, err := ledger.List(ctx)
	if err != nil {
		return nil, err
	}
	out := []PatchSummary{}
	for _, m := range all {
		out = append(out, PatchSummary{
			ID: m.ID, Finding: m.Finding, Files: m.Changes.Paths(), CreatedAt: m.Time().UTC().Truncate(time.Millisecond),
			SignatureValid: m.Valid, OtherCheckout: m.Valid && string(m.Checkout) != ledger.Checkout,
		})
	}
	for _, id := range ledger.Tracked {
		s.Warn(fmt.Sprintf("%s/%s.json is not trusted, because git tracks it", patch.Manifests, id))
	}
	return out, nil
}

// UndoResult is what [Undo] did.
type UndoResult struct {
	Patch   string   `json:"patchAttempt"`
	Finding string   `json:"finding"`
	Files   []string `json:"files"`
	// Resumed is set if an earlier undo had been cut short.
	Resumed bool `json:"resumed"`
}

// Undo takes an applied patch out of the checkout. With an empty id it takes the latest.
func Undo(ctx context.Context, s *session.Session, id string) (*UndoResult, error) {
	files := &checkoutFiles{session: s}
	files.finishInterrupted(ctx)
	ledger, err := files.openLedger(ctx, false)
	if err != nil {
		return nil, err
	}
	defer ledger.Folder.Close()
	// The patch is chosen before the wait, so that two undos at once, or a retry, mean the same one.
	if id == "" {
		id = files.priorUndo.id
	}
	if id == "" {
		if id, err = ledger.Latest(ctx); err != nil {
			return nil, err
		}
	}
	lease, err := files.hold(ctx, ledger, state.NewRunID())
	if err != nil {
		return nil, err
	}
	defer s.Release(ctx, lease)
	out := &UndoResult{Patch: id, Resumed: files.priorUndo == priorUndo{id, true}}
	undone, wasThere := &patch.Manifest{}, true
	if !out.Resumed {
		undone, wasThere, err = ledger.Undo(ctx, lease, id)
	} else if kept, err := ledger.Get(ctx, patch.Attempts, id); err == nil && kept.Valid {
		undone = &kept.Manifest
	}
	if err != nil {
		return nil, err
	}
	if !wasThere {
		s.Warn("no file held the patch, so none was changed; if it is on another branch or in a stash, it stays there")
	}
	out.Finding, out.Files = undone.Finding, undone.Changes.Paths()
	return out, nil
}
