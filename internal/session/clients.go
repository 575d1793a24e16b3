package session

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/provider"
)

// AdmitFunc bounds the calls in flight from outside a run.
type AdmitFunc = func(ctx context.Context) (release func(), err error)

// NewClient returns nil for the built-in checks.
func (s *Session) NewClient(settings config.Provider, admit AdmitFunc) (*provider.Client, error) {
	if settings.Name, _ = provider.Choose(settings, s.Settings.Environ); settings.Name == config.ProviderBuiltin {
		return nil, nil
	}
	// Such a change may be read from a copy, which has no repository.
	isGit := s.Checkout.IsGit() && !s.Scope.Staged && !s.Scope.NamesHead()
	return provider.New(provider.Options{
		Settings: settings, Environ: s.Settings.Environ, Dir: s.Checkout.Root, IsGit: isGit,
		FailureDir: s.failureDir(), Redact: s.Redact, Acquire: admit, PlanOnly: s.PlanOnly, Queues: &s.queues,
	})
}

// NewLaneClient returns the reviewer that a lane names, which is nil for the built-in checks.
func (s *Session) NewLaneClient(lane config.Lane, admit AdmitFunc) (*provider.Client, error) {
	chosen, _ := provider.Choose(s.Settings.Provider, s.Settings.Environ)
	settings, err := s.Settings.ProviderFor(lane, chosen)
	if err != nil {
		return nil, err
	}
	return s.NewClient(settings, admit)
}

// WarnOfUnusedKey says what to set if a vendor's key selects no provider for want of a model.
func (s *Session) WarnOfUnusedKey() {
	if advice := provider.UnusedKey(s.Settings.Provider, s.Settings.Environ); advice != "" {
		s.Warn(advice)
	}
}

// failureDir is where failed replies are kept. The operator may have made it a link; the checkout may not.
func (s *Session) failureDir() string {
	const name = "provider-failures"
	for tracked := range s.Place.Tracked {
		if tracked == name || strings.HasPrefix(tracked, name+"/") {
			return ""
		}
	}
	if s.Store.Dir() == "" || s.Place.InCheckout != "" && !s.Checkout.IsGit() && isLink(filepath.Join(s.Place.Dir, name)) {
		return ""
	}
	return filepath.Join(s.Place.Dir, name)
}

// toolVariables are what linters and build tools need in order to find themselves and their caches.
var toolVariables = []string{
	"HOME", "USER", "LANG", "LC_ALL", "TMPDIR", "XDG_CACHE_HOME", "GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE",
	"GOFLAGS", "GOPROXY", "CARGO_HOME", "RUSTUP_HOME", "JAVA_HOME", "VIRTUAL_ENV",
}

// ToolEnvironment holds no key or token, unless CLAWPATCH_PASS_ENV names it.
func (s *Session) ToolEnvironment() []string {
	environ := s.Settings.Environ
	out := []string{"PATH=" + proc.AbsolutePath(environ.Get("PATH"))}
	for _, name := range slices.Concat(toolVariables, s.Settings.Provider.PassEnv) {
		if value := environ.Get(name); value != "" {
			out = append(out, name+"="+value)
		}
	}
	return out
}
