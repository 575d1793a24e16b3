package workflow

import (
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

// Options says what a [Workspace] works on. Every field may be left out.
// The fields beat Environ, which beats the config file.
type Options struct {
	// Root is the checkout, or a folder inside it. The default is the top of the git work
	// tree around the working directory, or else the working directory.
	Root string
	// StateDir is relative to Root. The default is .clawpatch.
	StateDir string
	// ConfigFile is a config file that is trusted as the operator's.
	ConfigFile string
	// Environ holds settings as NAME=value. The process's own environment is never read.
	Environ []string

	Provider         string
	Model            string
	ReasoningEffort  string
	SkipGitRepoCheck bool
	CallsPerMinute   int

	// Store is used in place of StateDir. It stays open.
	Store *state.Store
	// Program and Version name the tool in reports.
	Program, Version string
	// Warn hears, once each, of problems that do not stop the work.
	Warn func(message string)
}

// Workspace is a checkout with its settings. It is safe for concurrent use.
type Workspace struct {
	options  Options
	checkout *repo.Checkout
	// environment is the settings before any config file.
	environment *config.Settings

	warnings sync.Mutex
	warned   map[string]bool
}

// Open checks the settings and finds the checkout. It writes nothing.
func Open(ctx context.Context, options Options) (*Workspace, error) {
	if options.Program == "" {
		options.Program = "clawrun"
	}
	w := &Workspace{options: options, warned: map[string]bool{}}
	var err error
	if w.environment, err = w.loadSettings(); err != nil {
		return nil, err
	}
	root, err := resolveRoot(options.Root)
	if err != nil {
		return nil, err
	}
	w.checkout, err = repo.Open(ctx, root, options.Environ)
	if err == nil && options.Root == "" && w.checkout.Prefix != "" {
		top := filepath.Join(w.checkout.Root, strings.Repeat("../", strings.Count(w.checkout.Prefix, "/")))
		w.checkout, err = repo.Open(ctx, top, options.Environ)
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
	o := w.options
	settings, warnings, err := config.Load(o.Environ, config.Flags{
		StateDir: o.StateDir, ConfigFile: o.ConfigFile, Provider: o.Provider, Model: o.Model,
		Effort: o.ReasoningEffort, SkipGitRepoCheck: o.SkipGitRepoCheck, CallsPerMinute: o.CallsPerMinute,
	})
	w.warn(warnings...)
	return settings, err
}

func (w *Workspace) warn(messages ...string) {
	w.warnings.Lock()
	defer w.warnings.Unlock()
	for _, message := range messages {
		if w.options.Warn != nil && !w.warned[message] {
			w.warned[message] = true
			w.options.Warn(message)
		}
	}
}

// Root returns the absolute path of the folder that is reviewed.
func (w *Workspace) Root() string { return w.checkout.Root }
