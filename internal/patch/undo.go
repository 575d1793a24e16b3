package patch

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/state"
)

// undone has an empty entry for each patch that was undone, which outlives its manifest.
const undone state.ShelfName = "undone"

// Latest returns the id of the last patch that was applied to this checkout.
func (l *Ledger) Latest(ctx context.Context) (string, error) {
	all, err := l.List(ctx)
	if err != nil {
		return "", err
	}
	var latest *Stored
	for _, stored := range all {
		if l.isHere(stored) && (latest == nil || stored.Sequence > latest.Sequence) {
			latest = stored
		}
	}
	if latest != nil {
		return latest.ID, nil
	}
	if i := slices.IndexFunc(all, func(stored *Stored) bool { return !stored.Valid }); i >= 0 {
		return "", l.unverified(all[i].ID)
	}
	if earlier, _ := l.Store.Shelf(undone).List(ctx); len(earlier) > 0 {
		return "", config.Invalid("nothing to undo: the last patch is already undone")
	}
	return "", config.Invalid("nothing to undo: no patch has been applied to this checkout")
}

func (l *Ledger) isHere(stored *Stored) bool {
	return stored.Valid && string(stored.Checkout) == l.Checkout
}

// Undo takes a patch out of the tree. If it stops part of the way, the manifest stays and Recover goes on.
// wasThere is false if every file was as before the patch already.
func (l *Ledger) Undo(ctx context.Context, fence Fence, id string) (m *Manifest, wasThere bool, err error) {
	target, err := l.undoable(ctx, id)
	if err != nil {
		return nil, false, err
	}
	standing, err := l.Folder.Compare(target.Changes)
	if err != nil {
		return nil, false, err
	}
	if len(standing.Foreign) > 0 {
		return nil, false, editedSince(id, standing.Foreign)
	}
	ctx = context.WithoutCancel(ctx)
	if err := l.begin(ctx, undoing, id); err != nil {
		return nil, false, err
	}
	return &target.Manifest, len(standing.Done) > 0, l.finishUndo(ctx, fence, &target.Manifest, standing.Done)
}

// undoable returns a manifest that is genuine, of this checkout, and not built upon.
func (l *Ledger) undoable(ctx context.Context, id string) (*Stored, error) {
	target, err := l.Get(ctx, Manifests, id)
	switch {
	case slices.Contains(l.Tracked, id):
		return nil, l.unverified(id)
	case errors.Is(err, state.ErrNotFound):
		if _, err := l.Store.Shelf(undone).Get(ctx, id); err == nil {
			return nil, config.Invalid("patch %s is already undone", id)
		}
		return nil, config.Invalid("patch not found: %s has no manifest; `patches` lists those that can be undone", id)
	case err != nil:
		return nil, fmt.Errorf("read the manifest of %s: %w", id, err)
	case !target.Valid:
		return nil, l.unverified(id)
	case !l.isHere(target):
		return nil, config.Invalid("patch %s was applied to another checkout, %q; run undo there", id, target.Checkout)
	}
	return target, l.checkNewer(ctx, target)
}

// checkNewer looks for a later patch that builds on the target, or that may.
func (l *Ledger) checkNewer(ctx context.Context, target *Stored) error {
	all, err := l.List(ctx)
	if err != nil {
		return err
	}
	paths := target.Changes.Paths()
	for _, other := range all {
		if !other.Valid && !other.Time().Before(target.CreatedAt) {
			return &ConflictError{
				Problem: fmt.Sprintf("the newer manifest of %s fails its signature check, and may build on", other.ID), Paths: paths,
				Remedy: fmt.Sprintf("give the key that signed it, or remove %s/%s.json from the state", Manifests, other.ID),
			}
		}
		shared := slices.DeleteFunc(other.Changes.Paths(), func(path string) bool { return !slices.Contains(paths, path) })
		if l.isHere(other) && other.Sequence > target.Sequence && len(shared) > 0 {
			return &ConflictError{Problem: "the newer patch " + other.ID + " also changed", Paths: shared, Remedy: "undo that one first"}
		}
	}
	return nil
}

func (l *Ledger) finishUndo(ctx context.Context, fence Fence, m *Manifest, done Changes) error {
	err := l.revert(ctx, fence, m, done)
	if err == nil {
		err = l.Settle(ctx, m.ID, Undone)
	}
	if err == nil {
		err = l.Store.Shelf(undone).Put(ctx, m.ID, nil)
	}
	if err == nil {
		err = l.Store.Shelf(Manifests).Delete(ctx, m.ID+".json")
	}
	if err != nil {
		return fmt.Errorf("the undo of %s stopped, and the next command resumes it: %w", m.ID, err)
	}
	return l.end(ctx, undoing, m.ID)
}

func (l *Ledger) unverified(id string) error {
	if slices.Contains(l.Tracked, id) {
		return config.Invalid("git tracks the manifest of %s, so it is not used; if it is yours, take the state out of git with `git rm -r --cached`", id)
	}
	return config.Invalid("the manifest of %s fails its signature check, so it is not used; "+
		"if it is yours, set CLAWPATCH_SIGNING_KEY to the key that signed it", id)
}

func editedSince(id string, paths []string) error {
	return &ConflictError{Problem: "files were edited since patch " + id, Paths: paths, Remedy: "take those edits back first, or revert the patch by hand"}
}
