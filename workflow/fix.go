package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// ErrValidationFailed is returned by a fix that a validation command rejected. The checkout is untouched.
var ErrValidationFailed = errors.New("validation failed")

// FixOptions tunes [Workspace.Fix].
type FixOptions struct {
	Finding string
	// DryRun returns the plan, and asks, runs and stores nothing.
	DryRun bool
	// PatchOnly validates the fix and leaves the checkout alone.
	PatchOnly bool
	Control
}

// FixResult is an attempt at a fix.
type FixResult struct {
	Patch state.Patch
	// Validation lists the commands that check the fix.
	Validation []string
	// Diff is for git apply. DiffPath is the stored copy, or empty if there is no such file.
	Diff     []byte
	DiffPath string
	Usage    state.Usage
}

// Fix has the provider fix a finding in a scratch copy of the working tree, validates the
// change there, and only then applies it to the checkout, whole or not at all.
//
// An attempt that was recorded and then failed returns its result beside the error.
func (w *Workspace) Fix(ctx context.Context, options FixOptions) (*FixResult, error) {
	s, err := w.beginInitialized(ctx)
	if err != nil {
		return nil, err
	}
	defer s.end()
	f := &fix{options: options}
	defer f.close()
	if err := f.plan(ctx, s); err != nil {
		return nil, err
	}
	if options.DryRun {
		return &f.result, nil
	}
	if err := s.requireClean(ctx, options); err != nil {
		return nil, err
	}
	if f.ledger, err = s.openLedger(ctx, true); err != nil {
		return nil, err
	}
	defer f.ledger.Folder.Close()
	err = s.runErrand(ctx, "fix", options.Control, f.run)
	if !f.recorded {
		return nil, err
	}
	f.result.Usage = f.usage
	return &f.result, err
}

// fix is one attempt.
type fix struct {
	*errand
	options FixOptions
	survey  *survey
	detail  *FindingDetail
	ledger  *patch.Ledger
	lease   *state.Lease
	result  FixResult
	// recorded is set once the attempt is in the store.
	recorded bool
}

// plan reads the checkout and the finding, and checks that there is something to fix.
func (f *fix) plan(ctx context.Context, s *session) (err error) {
	f.close()
	if f.survey, err = s.survey(ctx, false); err != nil {
		return err
	}
	if f.detail, err = s.detail(ctx, f.survey, f.options.Finding); err != nil {
		return err
	}
	finding := &f.detail.Item.Finding
	path, unshowable := citedPath(finding), whyUnshowable(f.survey, finding)
	switch levels := finding.Confidence.Values(); {
	case !finding.Status.Unresolved():
		return config.Invalid("finding %s is %s; to fix it all the same, run `%s triage --finding %[1]s --status open` first",
			finding.ID, finding.Status, s.options.Program)
	case unshowable != "":
		return config.Invalid("%s; fix this finding by hand", unshowable)
	case path != "" && !f.survey.snapshot.Has(path):
		return config.Invalid("finding %s cites %.200q, which is not in this checkout; `revalidate` can close it", finding.ID, path)
	case slices.Index(levels, finding.Confidence) > slices.Index(levels, s.settings.File.Review.MinConfidenceToFix):
		s.warn(fmt.Sprintf("the finding's confidence is %s, which is below review.minConfidenceToFix", finding.Confidence))
	}
	f.result.Validation = f.detail.Validation
	f.result.Patch = state.Patch{
		ID:         fmt.Sprintf("pat_%s_%.10s", slug(finding.ID), text.DigestOf(finding.ID, state.NewRunID())),
		FindingIDs: []string{finding.ID}, FeatureIDs: []string{finding.FeatureID}, Status: state.PatchPlanned, Plan: "Fix " + finding.Title,
		Git: state.PatchGit{BaseSHA: state.OptionalString(s.head.Commit), BranchName: state.OptionalString(s.head.Branch)},
	}
	return nil
}

func (f *fix) close() {
	if f.survey != nil {
		f.survey.close()
		f.survey = nil
	}
}

// requireClean looks only below the root, so that a dirty sibling project blocks nothing.
func (s *session) requireClean(ctx context.Context, options FixOptions) error {
	if options.PatchOnly || !s.settings.File.Git.RequireCleanWorktreeForFix {
		return nil
	}
	dirty, err := s.checkout.DirtyPaths(ctx, s.place.ignored)
	if err != nil || len(dirty) == 0 {
		return err
	}
	return &ConflictError{
		Problem: "dirty worktree", Paths: dirty,
		Remedy: "commit or stash the changes, use --patch-only, or set git.requireCleanWorktreeForFix to false",
	}
}

func (f *fix) run(ctx context.Context, e *errand) error {
	f.errand = e
	if err := f.claim(ctx); err != nil {
		return err
	}
	defer f.release(ctx, f.lease)
	tree, err := f.copyTree(f.lease.Context())
	if err != nil {
		return err
	}
	defer f.discard(ctx, tree)
	folder, err := patch.OpenFolder(tree.Root, f.place.ignored)
	if err != nil {
		return err
	}
	defer folder.Close()
	return f.attempt(tree.Context(), &draft{tree: tree, folder: folder})
}

// claim takes the feature's lease. Whoever held it may have changed anything, so a wait is followed by a new plan.
func (f *fix) claim(ctx context.Context) (err error) {
	finding, waited := f.detail.Item.Finding, false
	f.record.FindingIDs, f.record.ClaimedFeatureIDs = []string{finding.ID}, []string{finding.FeatureID}
	waiting := func(reason string) {
		waited = true
		f.step(string(EventLockWait), reason)
	}
	f.lease, err = f.await(ctx, waiting, func() (*state.Lease, error) {
		if f.detail.Feature == nil {
			return f.store.Hold(ctx, "fix-"+text.DigestOf(finding.FeatureID), f.id)
		}
		return f.store.ClaimFeature(ctx, finding.FeatureID, f.id)
	})
	if err != nil || !waited {
		return err
	}
	if f.head, err = f.checkout.Head(ctx); err == nil {
		err = f.plan(ctx, f.session)
	}
	if err == nil {
		err = f.requireClean(ctx, f.options)
	}
	if err != nil {
		f.release(ctx, f.lease)
	}
	return err
}
