// Package reviewers connects a session to those who read its code: it makes their clients, gives
// programs a folder and an environment, and gives package ask what it needs of the session.
package reviewers

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/session"
)

// AdmitFunc bounds the calls in flight from outside a run.
type AdmitFunc = func(ctx context.Context) (release func(), err error)

// Clients makes the clients of one command, which share the queues of their servers.
type Clients struct {
	Session *session.Session
	// Admit and Queues may be nil.
	Admit  AdmitFunc
	Queues *provider.Queues
}

// NewClient returns the session's reviewer, which is nil for the built-in checks.
func NewClient(s *session.Session, admit AdmitFunc) (*provider.Client, error) {
	return (&Clients{Session: s, Admit: admit}).Default()
}

// Default returns the session's reviewer, which is nil for the built-in checks.
func (c *Clients) Default() (*provider.Client, error) {
	return c.newClient(c.Session.Settings.Provider)
}

func (c *Clients) newClient(settings config.Provider) (*provider.Client, error) {
	s := c.Session
	settings.Name, _ = provider.Choose(settings, s.Settings.Environ)
	if settings.Name == config.ProviderBuiltin {
		return nil, nil
	}
	return provider.New(provider.Options{
		Settings: settings, Environ: s.Settings.Environ, Dir: s.Checkout.Root, IsGit: s.Checkout.IsGit(),
		FailureDir: failureDir(s), Redact: s.Redact, Acquire: c.Admit, PlanOnly: s.PlanOnly, Queues: c.Queues,
	})
}

// ForLane returns the reviewer that a lane names, which is nil for the built-in checks.
func (c *Clients) ForLane(lane config.Lane) (*provider.Client, error) {
	s := c.Session
	chosen, _ := provider.Choose(s.Settings.Provider, s.Settings.Environ)
	settings, err := s.Settings.ProviderFor(lane, chosen)
	if err != nil {
		return nil, err
	}
	return c.newClient(settings)
}

// WarnOfUnusedKey says what to set if a vendor's key selects no provider for want of a model.
func WarnOfUnusedKey(s *session.Session) {
	if advice := provider.UnusedKey(s.Settings.Provider, s.Settings.Environ); advice != "" {
		s.Warn(advice)
	}
}

// failureDir is where failed replies are kept. The operator may have made it a link; the checkout may not.
func failureDir(s *session.Session) string {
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

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&os.ModeSymlink != 0
}
