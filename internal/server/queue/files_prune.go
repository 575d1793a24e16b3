package queue

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"
)

// Prune implements [Queue]. A run's record goes last, so that an interrupted prune is finished by the next.
func (f *Files) Prune(ctx context.Context, before time.Time, keep int) ([]string, error) {
	ids, err := f.names(string(recordShelf))
	if err != nil {
		return nil, err
	}
	var pruned []string
	for _, id := range slices.Backward(ids) {
		run, err := f.read(ctx, recordShelf, id)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return pruned, err
		}
		if err != nil || !run.Status.Final() {
			continue
		}
		if keep--; keep >= 0 && !run.FinishedAt.Before(before) {
			continue
		}
		if err := f.forget(ctx, id); err != nil {
			return pruned, err
		}
		pruned = append(pruned, id)
	}
	return pruned, f.pruneKeys(ctx, pruned, before)
}

func (f *Files) forget(ctx context.Context, id string) error {
	if err := f.store.Shelf(pendingShelf).Delete(ctx, id); err != nil {
		return err
	}
	if err := os.Remove(f.eventPath(id)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return f.store.Shelf(recordShelf).Delete(ctx, id)
}

// pruneKeys spares a young key that has no run, since its run may be on its way.
func (f *Files) pruneKeys(ctx context.Context, pruned []string, before time.Time) error {
	keys := f.store.Shelf(keyShelf)
	entries, err := keys.List(ctx)
	if err != nil {
		return err
	}
	for _, listed := range entries {
		var entry keyEntry
		if data, err := keys.Get(ctx, listed.Name); err == nil {
			_ = json.Unmarshal(data, &entry) // An unreadable key names no run.
		}
		if !listed.Modified.Before(before) && !slices.Contains(pruned, entry.ID) {
			continue
		}
		if _, err := f.Get(ctx, entry.ID); errors.Is(err, ErrNotFound) {
			if err := keys.Delete(ctx, listed.Name); err != nil {
				return err
			}
		}
	}
	return nil
}
