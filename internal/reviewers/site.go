package reviewers

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/lookup"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/view"
)

// Site is the code as reviewers reach it beyond their prompts: a program in a folder, and a model through look-ups.
// It is the [ask.Tree] of a session, and is safe for concurrent use.
type Site struct {
	// Dir is where a reviewing program finds the code.
	Dir string

	session *session.Session
	view    *view.View
	lookups *lookup.Server
	// isCopy is set if programs read a copy of the reviewed files.
	isCopy    bool
	ancestors sync.Map

	mu         sync.Mutex
	identities map[bool]session.Identity
}

// NewSite returns the site of the tree that m maps.
func NewSite(s *session.Session, m *featuremap.Map) *Site {
	return &Site{
		Dir: s.Checkout.Root, session: s, view: m.View, identities: map[bool]session.Identity{},
		lookups: lookup.New(m.View, lookup.Options{
			Hide: m.Excludes, Checkout: s.Checkout, Base: cmp.Or(s.Base(), s.Head.Commit), GoModules: s.Settings.Environ.GoModuleCache(),
		}),
	}
}

// CopyIfNeeded has these reviewers run in a scratch tree if the working tree does not hold the reviewed files, or
// would show a built-in agent a likely secret file. It must come before any question. The caller must call remove.
func (site *Site) CopyIfNeeded(ctx context.Context, runID string, clients ...*provider.Client) (remove func(), err error) {
	s := site.session
	agents := slices.DeleteFunc(clients, func(c *provider.Client) bool { return c == nil || !c.ReadsCheckout() })
	if len(agents) == 0 {
		return func() {}, nil
	}
	site.isCopy, err = s.IsElsewhere(ctx, site.view.Snapshot)
	// The operator's own command is promised the checkout.
	isBuiltIn := slices.ContainsFunc(agents, func(c *provider.Client) bool { return c.Name() != config.ProviderCommand })
	if err != nil || s.PlanOnly || !site.isCopy && (!isBuiltIn || !site.holdsSecret(ctx)) {
		return func() {}, err
	}
	tree, root, err := scratch.Export(ctx, Owner(s, runID), s.Checkout, s.Head.Commit, site.view)
	if err != nil {
		return nil, err
	}
	site.Dir = root
	return func() {
		closing, cancel := s.Closing(ctx)
		defer cancel()
		Discard(closing, s, tree)
	}, nil
}

// Owner returns the owner of a run's scratch trees.
func Owner(s *session.Session, runID string) scratch.Owner {
	environ := s.Settings.Environ
	return scratch.Owner{
		Store: s.Answers, RunID: runID, Purpose: "review", Environ: environ, Homes: scratch.Homes(s.Answers.Location(), scratch.Top(s.Origin), environ),
	}
}

// Discard removes a scratch tree. A failure is only a warning, since gc finds what is left.
func Discard(ctx context.Context, s *session.Session, tree *scratch.Tree) {
	if err := tree.Close(ctx); err != nil {
		s.Warn(fmt.Sprintf("%v; `%s gc` reclaims it", err, s.Options.Program))
	}
}

// holdsSecret looks at the folder itself, since git lists no ignored file. What it cannot finish looking at counts as one.
func (site *Site) holdsSecret(ctx context.Context) bool {
	return fs.WalkDir(os.DirFS(site.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // What we may not list, the agent may not either.
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() != ".git" && !entry.IsDir() && site.view.Withholds(path):
			return view.ErrWithheld
		}
		return context.Cause(ctx)
	}) != nil
}

// Identify implements [ask.Tree].
func (site *Site) Identify(ctx context.Context, forProgram bool) (tree, commit string, err error) {
	site.mu.Lock()
	defer site.mu.Unlock()
	// Look-ups also see the untracked files of a working tree.
	isWorkTree := !site.isCopy && (forProgram || !site.session.Scope.IsDiff())
	identity, known := site.identities[isWorkTree]
	switch {
	case known:
	case isWorkTree:
		identity, err = site.session.IdentifyWorkTree(ctx, site.view.Snapshot)
	default:
		identity, err = site.session.Identify(ctx, site.view.Snapshot)
	}
	if err == nil {
		site.identities[isWorkTree] = identity
	}
	return identity.Tree, identity.Commit, err
}

// Follows implements [ask.Tree].
func (site *Site) Follows(ctx context.Context, commit string) bool {
	known, asked := site.ancestors.Load(commit)
	if !asked && commit != "" {
		// A commit that this clone lacks is no ancestor.
		is, _ := site.session.Checkout.IsAncestor(ctx, commit, site.session.Head.Commit)
		known, _ = site.ancestors.LoadOrStore(commit, is)
	}
	return known == true
}

// LookUp implements [ask.Tree].
func (site *Site) LookUp(ctx context.Context, calls []provider.ToolCall) iter.Seq2[int, lookup.Result] {
	return site.lookups.Answer(ctx, calls)
}

// NewAsker returns the asker of one command. options need not say what the session knows.
func NewAsker(s *session.Session, options ask.Options) *ask.Asker {
	options.Store, options.Warn, options.Redact, options.Closing = s.Answers, s.Warn, s.Redact, s.Closing
	options.LockWait, options.DiskWait, options.ReadOnly = s.Settings.Locks.Wait, s.Settings.DiskWait, s.PlanOnly
	if options.Budget == nil {
		options.Budget = &ask.RunBudget{MaxCost: s.Settings.MaxCost}
	}
	return ask.New(options)
}
