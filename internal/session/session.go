// Package session holds what one command works with: its settings, its checkout and its store.
package session

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/derived"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/rules"
	"github.com/clawrun/clawrun/state"
)

// Session is what one command works with. The settings are read for each command,
// because a diff run takes the checkout's config from its base commit.
type Session struct {
	Options  Options
	Checkout *repo.Checkout
	Settings *config.Settings
	Place    StatePlace
	Store    *state.Store
	// Origin and Answers are the user's own checkout and store. They are Checkout and Store, unless the session has moved.
	Origin  *repo.Checkout
	Answers *state.Store
	Scope   Scope
	// Head is the commit under review, or the one that the reviewed files follow.
	Head repo.Head
	// Diff is nil unless the scope is a change.
	Diff *repo.Diff
	// Rules are those of the config files in effect.
	Rules rules.Set
	// PlanOnly is set if no provider will be asked anything, and nothing is written.
	PlanOnly bool
	// Lifetime ends when the command is told to stop, by its context or by Stop.
	Lifetime context.Context
	Stop     context.CancelFunc
	// Cache returns the store's cache of what is costly to work out again.
	Cache func() *derived.Cache
	// ConfigOrigin names the config file, once one has been applied.
	ConfigOrigin string
	// Warn hears of problems that do not stop the work.
	Warn func(messages ...string)

	// environment is the settings before any config file.
	environment *config.Settings
	// baseConfigs is nil until the base commit's config files have been looked for.
	baseConfigs map[string]repo.StoredFile
	// checkedOut is the commit that HEAD named when the session began.
	checkedOut string
	// overdue is set once a closing write has run out of time.
	overdue atomic.Bool
	dirty   dirtyPaths
	// treeIDs holds the id of each commit's tree that git has given.
	treeIDs sync.Map
}

// Begin starts a command. It writes nothing to the checkout. The caller must call End.
func (w *Workspace) Begin(ctx context.Context, scope Scope) (*Session, error) {
	s := &Session{Options: w.Options, Checkout: w.Checkout, Scope: scope, Warn: w.Warn, environment: w.Environment}
	var err error
	if s.Settings, err = w.loadSettings(); err != nil {
		return nil, err
	}
	if s.Head, err = w.Checkout.Head(ctx); err != nil {
		return nil, fmt.Errorf("read the head commit: %w", err)
	}
	if err := s.resolveScope(ctx); err != nil {
		return nil, err
	}
	if err := s.locate(ctx); err != nil {
		return nil, err
	}
	stateDir := s.stateDirSetting()
	if err := s.applyConfigFile(ctx); err != nil {
		return nil, err
	}
	if s.stateDirSetting() != stateDir {
		if err := s.locate(ctx); err != nil {
			return nil, err
		}
	}
	if s.Store = w.Options.Store; s.Store == nil {
		if s.Store, err = s.openStore(ctx); err != nil {
			return nil, fmt.Errorf("open the state: %w", err)
		}
	}
	s.Origin, s.Answers = s.Checkout, s.Store
	s.Cache = sync.OnceValue(func() *derived.Cache { return derived.NewCache(s.Store, s.PlanOnly) })
	s.Lifetime, s.Stop = context.WithCancel(ctx)
	if err := s.applyStoredConfig(ctx); err != nil {
		s.End()
		return nil, err
	}
	return s, nil
}

// BeginInitialized starts a command that makes no sense before init.
func (w *Workspace) BeginInitialized(ctx context.Context) (*Session, error) {
	s, err := w.Begin(ctx, Scope{})
	if err != nil {
		return nil, err
	}
	if _, err = s.Store.Project(ctx); errors.Is(err, state.ErrNotFound) {
		// A project record that was set aside must not hide the rest of the state.
		var ids []string
		if ids, err = s.Store.Features().IDs(ctx); err == nil && len(ids) == 0 {
			err = config.Invalid("%w; run `%[2]s review --branch` to review a change, or `%[2]s ci --all` to review everything", config.ErrNotInitialized, w.Options.Program)
		}
	}
	if err = s.TolerateUnreadable(err); err != nil {
		s.End()
		return nil, err
	}
	return s, nil
}

// locate finds the state directory and then the diff, which must leave it out.
func (s *Session) locate(ctx context.Context) error {
	var err error
	if s.Place, err = s.findStatePlace(ctx); err != nil || !s.Scope.IsDiff() {
		return err
	}
	s.Diff, err = s.readDiff(ctx)
	return err
}

func (s *Session) openStore(ctx context.Context) (*state.Store, error) {
	if s.Settings.Database.URL != "" {
		return s.openDatabase(ctx)
	}
	return s.OpenDirectory(ctx)
}

// OpenDirectory opens the state directory, even if the session's store is a database.
func (s *Session) OpenDirectory(ctx context.Context) (*state.Store, error) {
	locks := s.Settings.Locks
	return state.Open(ctx, state.Options{
		Dir: s.Place.Dir, Within: s.Checkout.Root, AnswerDir: s.Place.cacheDir,
		Untrusted:  func(name string) bool { return s.Place.Tracked[name] },
		StaleAfter: locks.StaleAfter, Grace: locks.Grace, DisableProbe: !locks.Probe,
		Warn: func(err error) { s.Warn(err.Error()) },
	})
}

// End closes the store, unless it is the caller's.
func (s *Session) End() {
	s.Stop()
	if s.Options.Store != nil {
		return
	}
	if err := s.Answers.Close(); err != nil {
		s.Warn(fmt.Sprintf("close the state: %v", err))
	}
}

// Snapshot pins the files to work on. A run of committed changes reads the commit
// itself, so that the commit id it records is the truth.
func (s *Session) Snapshot(ctx context.Context) (*repo.Snapshot, error) {
	snapshot, err := s.Checkout.Snapshot(ctx, repo.SnapshotOptions{
		Commit: s.Head.Commit, Committed: s.readsCommit(), Staged: s.Scope.Staged,
		IgnoreDirs: s.Place.Ignored, MaxFileBytes: s.Settings.Review.MaxFileBytes, Cache: s.Cache(),
	})
	if err != nil {
		return nil, fmt.Errorf("list the checkout: %w", err)
	}
	return snapshot, nil
}

// Redact masks our own secrets and any credential of a known form.
func (s *Session) Redact(text string) string { return checks.Redact(s.Settings.Redact(text)) }

// MaskCode is Redact for a file that a model is to read.
func (s *Session) MaskCode(code string) string { return checks.Redact(s.Settings.RedactCode(code)) }

// Base is the commit that the change is compared with, or "".
func (s *Session) Base() string {
	if s.Diff == nil {
		return ""
	}
	return s.Diff.Base
}
