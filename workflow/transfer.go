package workflow

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/state"
)

// Transfer is what [Workspace.ImportState] or [Workspace.ExportState] did.
type Transfer struct {
	// From and To are the stores' locations.
	From, To string
	state.Copied
}

// ImportState copies the state directory into the database. See [state.Store.CopyTo].
func (w *Workspace) ImportState(ctx context.Context, options state.CopyOptions) (*Transfer, error) {
	return w.transfer(ctx, options, func(directory, database *state.Store) (from, to *state.Store) { return directory, database })
}

// ExportState copies the project from the database into the state directory. See [state.Store.CopyTo].
func (w *Workspace) ExportState(ctx context.Context, options state.CopyOptions) (*Transfer, error) {
	return w.transfer(ctx, options, func(directory, database *state.Store) (from, to *state.Store) { return database, directory })
}

func (w *Workspace) transfer(ctx context.Context, options state.CopyOptions, direct func(directory, database *state.Store) (from, to *state.Store)) (*Transfer, error) {
	if w.shared.Environment.Database.URL == "" || w.shared.Options.Store != nil {
		return nil, config.Invalid("state moves between a directory and the database that CLAWPATCH_DATABASE_URL names; set it")
	}
	s, err := w.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	directory, err := s.OpenDirectory(ctx)
	if err != nil {
		return nil, fmt.Errorf("open the state directory: %w", err)
	}
	from, to := direct(directory, s.Store)
	copied, err := from.CopyTo(ctx, to, options)
	if err = errors.Join(err, directory.Close()); errors.Is(err, state.ErrNotFound) {
		return nil, config.Invalid("nothing to copy: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("copy the state: %w", err)
	}
	for _, problem := range copied.Skipped {
		s.Warn(problem.Error())
	}
	return &Transfer{From: from.Location(), To: to.Location(), Copied: copied}, nil
}
