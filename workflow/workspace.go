package workflow

import (
	"context"

	"github.com/clawrun/clawrun/internal/fix"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// Options says what a [Workspace] works on. Every field may be left out.
// The fields beat Environ, which beats the config file.
type Options struct {
	// Root is the checkout, or a folder inside it. The default is the top of the git work
	// tree around the working directory, or else the working directory.
	Root string
	// CheckOut is for a Root that has a repository and no files yet. Reviews, triage and transcripts then read
	// its head commit from git, and call this if they need the files: for an agent or a linter. Other commands need them already.
	CheckOut func(ctx context.Context) error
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
type Workspace struct{ shared *session.Workspace }

// Open checks the settings and finds the checkout. It writes nothing.
func Open(ctx context.Context, options Options) (*Workspace, error) {
	shared, err := session.Open(ctx, session.Options(options))
	if err != nil {
		return nil, err
	}
	return &Workspace{shared: shared}, nil
}

// Root returns the absolute path of the folder that is reviewed.
func (w *Workspace) Root() string { return w.shared.Checkout.Root }

// begin starts a command on the whole tree. The caller must end the session.
func (w *Workspace) begin(ctx context.Context) (*session.Session, error) {
	return w.shared.Begin(ctx, session.Scope{})
}

// beginReading starts a command that needs a state and leaves the checkout as it is.
func (w *Workspace) beginReading(ctx context.Context) (*session.Session, error) {
	s, err := w.shared.BeginInitialized(ctx)
	if err == nil {
		fix.WarnIfInterrupted(ctx, s)
	}
	return s, err
}
