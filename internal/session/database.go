package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// openDatabase opens this checkout's project. Nothing in a database came with the checkout, so all of it is trusted.
func (s *Session) openDatabase(ctx context.Context) (*state.Store, error) {
	database := s.Settings.Database
	scope, err := database.Project, error(nil)
	if scope == "" {
		scope, err = s.Checkout.Scope(ctx)
	}
	if errors.Is(err, repo.ErrNoScope) {
		return nil, config.Invalid("%w; name it with CLAWPATCH_PROJECT", err)
	}
	if err != nil {
		return nil, err
	}
	store, err := state.Open(ctx, state.Options{
		DatabaseURL: database.URL.Reveal(), Project: scope, DatabaseWait: database.Wait,
		StaleAfter: s.Settings.Locks.StaleAfter, Warn: func(err error) { s.Warn(err.Error()) },
	})
	switch {
	case errors.Is(err, state.ErrDatabaseURL):
		return nil, config.Invalid("CLAWPATCH_DATABASE_URL: %w", err)
	case errors.Is(err, state.ErrInvalidID):
		return nil, config.Invalid("CLAWPATCH_PROJECT: %w", err)
	}
	return store, err
}

// applyStoredConfig applies the config.json of a store that has no file for it, unless another
// config file applies. It may only tune, since anyone who can review can write to the store.
func (s *Session) applyStoredConfig(ctx context.Context) error {
	shelf := s.Store.Shelf(state.Settings)
	if s.ConfigOrigin != "" || shelf.Path(ConfigName) != "" {
		return nil
	}
	data, err := shelf.Get(ctx, ConfigName)
	if errors.Is(err, state.ErrNotFound) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read the stored config: %w", err)
	}
	origin := ConfigName + " in " + s.Store.Location()
	file, err := s.parseConfig(origin, data)
	if err != nil {
		return err
	}
	file.StateDir = s.Settings.File.StateDir
	return s.applyConfig(file, origin, config.Checkout)
}
