package workflow

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// changeScope limits an operation to a change. The zero value is the whole tree.
type changeScope struct {
	since        string
	includeDirty bool
}

func (c changeScope) isDiff() bool { return c.since != "" || c.includeDirty }

// session is what one operation works with. The settings are read for each operation,
// because a diff-scoped one takes the checkout's config from its base commit.
type session struct {
	*Workspace
	settings *config.Settings
	place    statePlace
	store    *state.Store
	scope    changeScope
	head     repo.Head
	// diff is nil unless the operation is diff-scoped.
	diff *repo.Diff
	// planOnly is set if no provider will be asked anything.
	planOnly bool
	// configured is set once a config file has been applied.
	configured bool
	// wanted ends when the operation is told to stop, by its context or by giveUp.
	wanted context.Context
	giveUp context.CancelFunc
	// overdue is set once a closing write has run out of time.
	overdue atomic.Bool
	// workTree is nil until an answer depends on it.
	workTree atomic.Pointer[workTree]
	// priorUndo is an undo that had begun before this operation did.
	priorUndo priorUndo
}

// begin starts an operation. The caller must call end.
func (w *Workspace) begin(ctx context.Context, scope changeScope) (*session, error) {
	s := &session{Workspace: w, scope: scope}
	var err error
	if s.settings, err = w.loadSettings(); err != nil {
		return nil, err
	}
	if s.head, err = w.checkout.Head(ctx); err != nil {
		return nil, fmt.Errorf("read the head commit: %w", err)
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
	if s.store = w.options.Store; s.store == nil {
		if s.store, err = s.openStore(ctx); err != nil {
			return nil, fmt.Errorf("open the state: %w", err)
		}
	}
	s.wanted, s.giveUp = context.WithCancel(ctx)
	if err := s.applyStoredConfig(ctx); err != nil {
		s.end()
		return nil, err
	}
	s.finishInterruptedPatch(ctx)
	return s, nil
}

// beginInitialized starts an operation that makes no sense before init.
func (w *Workspace) beginInitialized(ctx context.Context) (*session, error) {
	s, err := w.begin(ctx, changeScope{})
	if err != nil {
		return nil, err
	}
	if _, err = s.store.Project(ctx); errors.Is(err, state.ErrNotFound) {
		// A project record that was set aside must not hide the rest of the state.
		var ids []string
		if ids, err = s.store.Features().IDs(ctx); err == nil && len(ids) == 0 {
			err = config.Invalid("not initialized; run `%[1]s init`, or `%[1]s ci --all` to review everything", w.options.Program)
		}
	}
	if err = s.tolerateUnreadable(err); err != nil {
		s.end()
		return nil, err
	}
	return s, nil
}

// locate finds the state directory and then the diff, which must leave it out.
func (s *session) locate(ctx context.Context) error {
	var err error
	if s.place, err = s.findStatePlace(ctx); err != nil || !s.scope.isDiff() {
		return err
	}
	s.diff, err = s.checkout.Diff(ctx, repo.DiffOptions{
		Since: s.scope.since, Head: s.head.Commit, IncludeDirty: s.scope.includeDirty, IgnoreDirs: s.place.ignored,
	})
	return err
}

func (s *session) openStore(ctx context.Context) (*state.Store, error) {
	if s.settings.Database.URL != "" {
		return s.openDatabase(ctx)
	}
	return s.openDirectory(ctx)
}

func (s *session) openDirectory(ctx context.Context) (*state.Store, error) {
	locks := s.settings.Locks
	return state.Open(ctx, state.Options{
		Dir: s.place.dir, Within: s.checkout.Root, AnswerDir: s.place.cacheDir,
		Untrusted:  func(name string) bool { return s.place.tracked[name] },
		StaleAfter: locks.StaleAfter, Grace: locks.Grace, DisableProbe: !locks.Probe,
		Warn: func(err error) { s.warn(err.Error()) },
	})
}

func (s *session) end() {
	s.giveUp()
	if s.options.Store != nil {
		return
	}
	if err := s.store.Close(); err != nil {
		s.warn(fmt.Sprintf("close the state: %v", err))
	}
}

// tolerateUnreadable turns an unreadable record into a warning.
func (s *session) tolerateUnreadable(err error) error {
	if unreadable, ok := errors.AsType[*state.UnreadableError](err); ok {
		s.warn(unreadable.Error())
		return nil
	}
	return err
}

// snapshot pins the files to work on. A run of committed changes reads the commit
// itself, so that the commit id it records is the truth.
func (s *session) snapshot(ctx context.Context) (*repo.Snapshot, error) {
	snapshot, err := s.checkout.Snapshot(ctx, repo.SnapshotOptions{
		Commit: s.head.Commit, Committed: s.scope.since != "" && !s.scope.includeDirty,
		IgnoreDirs: s.place.ignored, MaxFileBytes: s.settings.Review.MaxFileBytes,
	})
	if err != nil {
		return nil, fmt.Errorf("list the checkout: %w", err)
	}
	return snapshot, nil
}

// redact masks our own secrets and any credential of a known form.
func (s *session) redact(text string) string { return checks.Redact(s.settings.Redact(text)) }
