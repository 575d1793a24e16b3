package workflow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/state"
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

// Patches lists the manifest of every applied patch, newest first.
func (w *Workspace) Patches(ctx context.Context) ([]PatchSummary, error) {
	s, err := w.beginInitialized(ctx)
	if err != nil {
		return nil, err
	}
	defer s.end()
	ledger, err := s.openLedger(ctx, false)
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
		s.warn(fmt.Sprintf("%s/%s.json is not trusted, because git tracks it", patch.Manifests, id))
	}
	return out, nil
}

// UndoResult is what [Workspace.Undo] did.
type UndoResult struct {
	Patch   string   `json:"patchAttempt"`
	Finding string   `json:"finding"`
	Files   []string `json:"files"`
	// Resumed is set if an earlier undo had been cut short.
	Resumed bool `json:"resumed"`
}

// priorUndo is an undo that was found in the journal, and whether this process finished it.
type priorUndo struct {
	id       string
	finished bool
}

// Undo takes an applied patch out of the checkout. With an empty id it takes the latest.
func (w *Workspace) Undo(ctx context.Context, id string) (*UndoResult, error) {
	if id != "" {
		if err := patch.CheckID(id); err != nil {
			return nil, err
		}
	}
	s, err := w.beginInitialized(ctx)
	if err != nil {
		return nil, err
	}
	defer s.end()
	ledger, err := s.openLedger(ctx, false)
	if err != nil {
		return nil, err
	}
	defer ledger.Folder.Close()
	// The patch is chosen before the wait, so that two undos at once, or a retry, mean the same one.
	if id == "" {
		id = s.priorUndo.id
	}
	if id == "" {
		if id, err = ledger.Latest(ctx); err != nil {
			return nil, err
		}
	}
	lease, err := s.holdTree(ctx, ledger, state.NewRunID())
	if err != nil {
		return nil, err
	}
	defer s.release(ctx, lease)
	out := &UndoResult{Patch: id, Resumed: s.priorUndo == priorUndo{id, true}}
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
		s.warn("no file held the patch, so none was changed; if it is on another branch or in a stash, it stays there")
	}
	out.Finding, out.Files = undone.Finding, undone.Changes.Paths()
	return out, nil
}

// journal returns a ledger that can do no more than list interrupted steps.
func (s *session) journal() *patch.Ledger {
	ledger := &patch.Ledger{Store: s.store, Checkout: ".", Settle: s.settlePatch}
	if s.mayShareState() {
		ledger.Checkout = patch.Identify(s.checkout)
	}
	return ledger
}

// mayShareState is false for a state inside the checkout, which has that one checkout wherever it is mounted or moved.
func (s *session) mayShareState() bool { return s.place.inCheckout == "" || s.store.Dir() == "" }

// openLedger creates the signing key only if it is going to sign. The caller must close its folder.
func (s *session) openLedger(ctx context.Context, signs bool) (*patch.Ledger, error) {
	place := patch.KeyPlace{Given: s.settings.Fix.SigningKey, Store: s.store, Top: scratch.Top(s.checkout), Environ: s.settings.Environ}
	if signs && s.mayShareState() {
		patch.Mark(s.checkout)
	}
	ledger := s.journal()
	for _, name := range slices.Sorted(maps.Keys(s.place.tracked)) {
		if file, found := strings.CutPrefix(name, string(patch.Manifests)+"/"); found {
			ledger.Tracked = append(ledger.Tracked, strings.TrimSuffix(file, ".json"))
		}
	}
	var err error
	if ledger.Key, err = place.Key(ctx, signs); err == nil {
		ledger.Folder, err = patch.OpenFolder(s.checkout.Root, s.place.ignored)
	}
	return ledger, err
}

// holdTree waits for the right to write the checkout's files, and first finishes what a killed holder left.
func (s *session) holdTree(ctx context.Context, ledger *patch.Ledger, runID string) (*state.Lease, error) {
	waiting := func(reason string) { s.warn("waiting for another fix or undo in this checkout: " + reason) }
	lease, err := s.await(ctx, waiting, func() (*state.Lease, error) { return s.store.Hold(ctx, ledger.LeaseName(), runID) })
	if err == nil {
		s.recoverPatches(ctx, ledger, lease)
	}
	return lease, err
}

// finishInterruptedPatch keeps every command from working on half a patch. It does not
// wait for a live writer, and its failure stops nothing.
func (s *session) finishInterruptedPatch(ctx context.Context) {
	steps, _ := s.journal().Interrupted(ctx) // The command itself reports a state that cannot be read.
	if len(steps) == 0 {
		return
	}
	if i := slices.IndexFunc(steps, patch.Interrupted.IsUndo); i >= 0 {
		s.priorUndo.id = steps[i].ID
	}
	ledger, err := s.openLedger(ctx, false)
	var lease *state.Lease
	if err == nil {
		defer ledger.Folder.Close()
		lease, err = s.store.Hold(ctx, ledger.LeaseName(), state.NewRunID())
	}
	if err != nil {
		s.warn(fmt.Sprintf("patch %s may be only partly in the tree: %v", steps[0].ID, err))
		return
	}
	defer s.release(ctx, lease)
	s.recoverPatches(ctx, ledger, lease)
}

func (s *session) recoverPatches(ctx context.Context, ledger *patch.Ledger, lease *state.Lease) {
	steps, err := ledger.Interrupted(ctx)
	if err != nil {
		s.warn(err.Error())
	}
	for _, cut := range steps {
		outcome, edited, err := ledger.Recover(ctx, lease, cut)
		if err != nil {
			s.warn(fmt.Sprintf("patch %s was interrupted and may be only partly in the tree: %v", cut.ID, err))
			continue
		}
		s.warn(fmt.Sprintf("patch %s was interrupted, and is now %s", cut.ID, outcome))
		if len(edited) > 0 {
			s.warn(fmt.Sprintf("%.200q were edited since, and are left as they are; look there for parts of the patch", edited))
		}
		if cut.IsUndo() {
			s.priorUndo = priorUndo{cut.ID, true}
		}
	}
}

// settlePatch records that a patch is in the tree, or is not. A record that is gone or
// unreadable must not keep the files from settling.
func (s *session) settlePatch(ctx context.Context, id string, outcome patch.Outcome) error {
	tolerate := func(err error) error {
		if errors.Is(err, state.ErrNotFound) {
			return nil
		}
		return s.tolerateUnreadable(err)
	}
	attempt, err := s.store.Patches().Update(ctx, id, func(p *state.Patch) error {
		if p.Status = state.PatchAbandoned; outcome == patch.Applied {
			p.Status = state.PatchApplied
		}
		return nil
	})
	for _, findingID := range attempt.FindingIDs {
		if err == nil && outcome != patch.RolledBack {
			_, err = s.store.Findings().Update(ctx, findingID, func(f *state.Finding) error {
				followPatch(f, &attempt)
				return nil
			})
		}
	}
	for _, featureID := range attempt.FeatureIDs {
		if err == nil && outcome == patch.Undone {
			err = s.reopenFeature(ctx, featureID)
		}
	}
	return tolerate(err)
}

// followPatch makes a patched finding uncertain until it is revalidated, and reopens it with an undo.
func followPatch(f *state.Finding, attempt *state.Patch) {
	if attempt.Status == state.PatchApplied {
		if f.Status == state.FindingOpen {
			f.Status = state.FindingUncertain
		}
		return
	}
	person := standingTriage(f)
	if (f.Status == state.FindingUncertain || f.Status == state.FindingFixed) && (person == nil || person.Status != f.Status) {
		f.Status, f.FixedIn = state.FindingOpen, ""
		f.History = append(f.History, state.Decision{
			Kind: state.DecisionReopen, Status: state.FindingOpen, CreatedAt: state.Now(),
			Reasoning: state.OptionalString("Patch " + attempt.ID + " was undone."),
		})
	}
}

func (s *session) reopenFeature(ctx context.Context, id string) error {
	snapshot, err := s.snapshot(ctx)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	s.refreshFeature(ctx, snapshot, id)
	return nil
}
