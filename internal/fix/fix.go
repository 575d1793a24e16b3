// Package fix acts on stored findings: it has them fixed or revalidated, applies and undoes
// patches, opens pull requests for them, and finishes a patch that a kill interrupted.
package fix

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/reviewers"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// Options are those of workflow.FixOptions.
type Options struct {
	Finding                       string
	DryRun, PatchOnly, AllowDirty bool
	Control                       Control
}

// Result is an attempt at a fix. workflow.FixResult documents the fields.
type Result struct {
	Patch                         state.Patch
	Validation, ValidationSources []string
	Diff                          []byte
	DiffPath                      string
	Usage                         state.Usage
}

// Fix makes a fix in a scratch copy, validates it there, and then applies it to the checkout.
func Fix(ctx context.Context, s *session.Session, options Options) (*Result, error) {
	f := &fix{session: s, options: options, files: &checkoutFiles{session: s}}
	if options.DryRun {
		WarnIfInterrupted(ctx, s)
	} else {
		f.files.finishInterrupted(ctx)
	}
	defer f.close()
	if err := f.plan(ctx); err != nil {
		return nil, err
	}
	if options.DryRun {
		return &f.result, nil
	}
	if err := f.requireClean(ctx); err != nil {
		return nil, err
	}
	var err error
	if f.ledger, err = f.files.openLedger(ctx, true); err != nil {
		return nil, err
	}
	defer f.ledger.Folder.Close()
	err = recordRun(ctx, s, nil, "fix", options.Control, f.work)
	if !f.recorded {
		return nil, err
	}
	f.result.Usage = f.run.asker.Usage()
	return &f.result, err
}

// fix is one attempt.
type fix struct {
	session *session.Session
	// run is nil until the work starts.
	run         *findingRun
	files       *checkoutFiles
	options     Options
	checkoutMap *featuremap.Map
	detail      *history.FindingDetail
	ledger      *patch.Ledger
	lease       *state.Lease
	result      Result
	// recorded is set once the attempt is in the store.
	recorded bool
}

// plan reads the checkout and the finding, and checks that there is something to fix.
func (f *fix) plan(ctx context.Context) (err error) {
	s := f.session
	f.close()
	if f.checkoutMap, err = featuremap.OfCheckout(ctx, s, false); err != nil {
		return err
	}
	if f.detail, err = history.New(ctx, s, f.checkoutMap.Snapshot).Detail(ctx, f.checkoutMap, f.options.Finding); err != nil {
		return err
	}
	finding := &f.detail.Item.Finding
	path, unshowable := findings.CitedPath(finding), whyUnshowable(f.checkoutMap, finding)
	switch levels := finding.Confidence.Values(); {
	case !finding.Status.Unresolved():
		return config.Invalid("finding %s is %s; to fix it all the same, run `%s triage --finding %[1]s --status open` first",
			finding.ID, finding.Status, s.Options.Program)
	case unshowable != "":
		return config.Invalid("%s; fix this finding by hand", unshowable)
	case path != "" && !f.checkoutMap.Snapshot.Has(path):
		return config.Invalid("finding %s cites %.200q, which is not in this checkout; `revalidate` can close it", finding.ID, path)
	case !f.detail.Holds:
		s.Warn("the code that this finding cites has changed, or is on another branch")
	case slices.Index(levels, finding.Confidence) > slices.Index(levels, s.Settings.File.Review.MinConfidenceToFix):
		s.Warn(fmt.Sprintf("the finding's confidence is %s, which is below review.minConfidenceToFix", finding.Confidence))
	}
	f.useCommands(history.ValidationCommands(ctx, s, f.checkoutMap, f.detail.Feature, []string{path}))
	f.result.Patch = state.Patch{
		ID:         fmt.Sprintf("pat_%s_%.10s", session.Slug(finding.ID), text.DigestOf(finding.ID, state.NewRunID())),
		FindingIDs: []string{finding.ID}, FeatureIDs: []string{finding.FeatureID}, Status: state.PatchPlanned, Plan: "Fix " + finding.Title,
		Git: state.PatchGit{BaseSHA: state.OptionalString(s.Head.Commit), BranchName: state.OptionalString(s.Head.Branch)},
	}
	return nil
}

func (f *fix) useCommands(commands patch.Commands) {
	f.result.Validation, f.result.ValidationSources = commands.All(), commands.Sources()
}

// announceCommands names the validation commands before they run, but for those that it has named already.
func (f *fix) announceCommands(named []string) {
	for i, command := range f.result.Validation {
		if !slices.Contains(named, command) {
			f.run.step("will-run", fmt.Sprintf("%s (%s)", command, f.result.ValidationSources[i]))
		}
	}
}

func (f *fix) close() {
	if f.checkoutMap != nil {
		f.checkoutMap.Close()
		f.checkoutMap = nil
	}
}

// requireClean looks only below the root, so that a dirty sibling project blocks nothing.
func (f *fix) requireClean(ctx context.Context) error {
	s := f.session
	if f.options.PatchOnly || f.options.AllowDirty || !s.Settings.File.Git.RequireCleanWorktreeForFix {
		return nil
	}
	dirty, err := s.Checkout.DirtyPaths(ctx, s.Place.Ignored)
	if err != nil || len(dirty) == 0 {
		return err
	}
	return &patch.ConflictError{
		Problem: "dirty worktree", Paths: dirty,
		Remedy: "commit or stash the changes, or use --allow-dirty or --patch-only",
	}
}

func (f *fix) work(ctx context.Context, run *findingRun) error {
	f.run = run
	if err := f.claim(ctx); err != nil {
		return err
	}
	defer f.session.Release(ctx, f.lease)
	f.announceCommands(nil)
	tree, err := f.run.copyTree(f.lease.Context())
	if err != nil {
		return err
	}
	defer reviewers.Discard(ctx, f.session, tree.Tree)
	folder, err := patch.OpenFolder(tree.Root, f.session.Place.Ignored)
	if err != nil {
		return err
	}
	defer folder.Close()
	return f.attempt(tree.Context(), &draft{tree: tree, folder: folder})
}

// claim takes the feature's lease. Whoever held it may have changed anything, so a wait is followed by a new plan.
func (f *fix) claim(ctx context.Context) (err error) {
	finding, waited := f.detail.Item.Finding, false
	f.run.record.FindingIDs, f.run.record.ClaimedFeatureIDs = []string{finding.ID}, []string{finding.FeatureID}
	waiting := func(lock *state.LockStatus) {
		waited = true
		f.run.step("lock-wait", lock.Reason)
	}
	f.lease, err = f.session.Store.Await(ctx, f.session.Settings.Locks.Wait, waiting, func() (*state.Lease, error) {
		if f.detail.Feature == nil {
			return f.session.Store.Hold(ctx, "fix-"+text.DigestOf(finding.FeatureID), f.run.id)
		}
		return f.session.Store.ClaimFeature(ctx, finding.FeatureID, f.run.id)
	})
	if err != nil || !waited {
		return err
	}
	if f.session.Head, err = f.session.Checkout.Head(ctx); err == nil {
		err = f.plan(ctx)
	}
	if err == nil {
		err = f.requireClean(ctx)
	}
	if err != nil {
		f.session.Release(ctx, f.lease)
	}
	return err
}
