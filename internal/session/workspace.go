package session

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// Options are those of workflow.Options, which documents them.
type Options struct {
	Root                             string
	CheckOut                         func(ctx context.Context) error
	StateDir, ConfigFile             string
	Environ                          []string
	Provider, Model, ReasoningEffort string
	SkipGitRepoCheck                 bool
	CallsPerMinute                   int
	Store                            *state.Store
	Program, Version                 string
	Warn                             func(message string)
}

// Workspace is a checkout with its settings. It is safe for concurrent use.
type Workspace struct {
	Options  Options
	Checkout *repo.Checkout
	// Environment is the settings before any config file.
	Environment *config.Settings

	warnings sync.Mutex
	warned   map[string]bool
}

// Open checks the settings and finds the checkout. It writes nothing.
func Open(ctx context.Context, options Options) (*Workspace, error) {
	options.Program = cmp.Or(options.Program, "clawrun")
	w := &Workspace{Options: options, warned: map[string]bool{}}
	var err error
	if w.Environment, err = w.loadSettings(); err != nil {
		return nil, err
	}
	root, err := resolveRoot(options.Root)
	if err != nil {
		return nil, err
	}
	w.Checkout, err = repo.Open(ctx, root, options.Environ)
	if err == nil && options.Root == "" && w.Checkout.Prefix != "" {
		top := filepath.Join(w.Checkout.Root, strings.Repeat("../", strings.Count(w.Checkout.Prefix, "/")))
		w.Checkout, err = repo.Open(ctx, top, options.Environ)
	}
	if err != nil {
		return nil, fmt.Errorf("open the checkout: %w", err)
	}
	return w, nil
}

func resolveRoot(given string) (string, error) {
	root, err := filepath.Abs(given)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return "", config.Invalid("--root takes an existing directory: %v", err)
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return "", config.Invalid("--root takes a directory, and %q is not one", given)
	}
	return root, nil
}

func (w *Workspace) loadSettings() (*config.Settings, error) {
	o := w.Options
	settings, warnings, err := config.Load(o.Environ, config.Flags{
		StateDir: o.StateDir, ConfigFile: o.ConfigFile, Provider: o.Provider, Model: o.Model,
		Effort: o.ReasoningEffort, SkipGitRepoCheck: o.SkipGitRepoCheck, CallsPerMinute: o.CallsPerMinute,
	})
	w.Warn(warnings...)
	return settings, err
}

// Warn passes on each message that it has not passed on before.
func (w *Workspace) Warn(messages ...string) {
	w.warnings.Lock()
	defer w.warnings.Unlock()
	for _, message := range messages {
		if w.Options.Warn != nil && !w.warned[message] {
			w.warned[message] = true
			w.Options.Warn(message)
		}
	}
}
