package reviewers

import (
	"context"
	"fmt"
	"sync"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/lookup"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/internal/session"
)

// Site is the code as reviewers reach it beyond their prompts: a program in a folder, and a model through look-ups.
// It is the [ask.Tree] of a session, and is safe for concurrent use.
type Site struct {
	// Dir is where a reviewing program finds the code.
	Dir string

	session  *session.Session
	snapshot *repo.Snapshot
	lookups  *lookup.Server
	// isCopy is set if programs read a copy of the reviewed files.
	isCopy    bool
	ancestors sync.Map

	mu         sync.Mutex
	identities map[bool]session.Identity
}

// NewSite returns the site of the tree that m maps.
func NewSite(s *session.Session, m *featuremap.Map) *Site {
	return &Site{
		Dir: s.Checkout.Root, session: s, snapshot: m.Snapshot, identities: map[bool]session.Identity{},
		lookups: lookup.New(m.Snapshot, lookup.Options{Redact: s.Redact, Hide: m.Excludes}),
	}
}

// CopyIfElsewhere writes the reviewed files to a scratch tree if the working tree does not hold them,
// and has programs run there. It must come before any question. The caller must call remove.
func (site *Site) CopyIfElsewhere(ctx context.Context, runID string) (remove func(), err error) {
	s := site.session
	site.isCopy, err = s.IsElsewhere(ctx, site.snapshot)
	if err != nil || !site.isCopy || s.PlanOnly {
		return func() {}, err
	}
	environ := s.Settings.Environ
	owner := scratch.Owner{
		Store: s.Store, RunID: runID, Purpose: "review", Environ: environ, Homes: scratch.Homes(s.Store.Location(), scratch.Top(s.Checkout), environ),
	}
	tree, root, err := scratch.Export(ctx, owner, s.Checkout, s.Head.Commit, site.snapshot)
	if err != nil {
		return nil, err
	}
	site.Dir = root
	return func() {
		closing, cancel := s.Closing(ctx)
		defer cancel()
		if err := tree.Close(closing); err != nil {
			s.Warn(fmt.Sprintf("%v; `%s gc` reclaims it", err, s.Options.Program))
		}
	}, nil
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
		identity, err = site.session.IdentifyWorkTree(ctx, site.snapshot)
	default:
		identity, err = site.session.Identify(ctx, site.snapshot)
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
func (site *Site) LookUp(ctx context.Context, tool, arguments string) lookup.Result {
	return site.lookups.Answer(ctx, tool, arguments)
}

// NewAsker returns the asker of one command. options need not say what the session knows.
func NewAsker(s *session.Session, options ask.Options) *ask.Asker {
	options.Store, options.Warn, options.Redact, options.Closing = s.Store, s.Warn, s.Redact, s.Closing
	options.LockWait, options.DiskWait, options.ReadOnly = s.Settings.Locks.Wait, s.Settings.DiskWait, s.PlanOnly
	if options.Budget == nil {
		options.Budget = &ask.RunBudget{MaxCost: s.Settings.MaxCost}
	}
	return ask.New(options)
}
