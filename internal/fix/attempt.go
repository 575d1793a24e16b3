package fix

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

var errNoChange = errors.New("the fix made no change")

// draft is a fix in its scratch tree.
type draft struct {
	tree *scratch.WorkingCopy
	// folder is the root of the tree.
	folder *patch.Folder
	proposal
	// question names the proposal on its shelf.
	question string
}

// attempt gets a change, validates it and applies it.
func (f *fix) attempt(ctx context.Context, d *draft) error {
	attempt := &f.result.Patch
	attempt.Provider = &state.PatchProvider{
		Name: string(f.run.client.Name()), Model: state.OptionalString(f.run.client.Model()),
		ReasoningEffort: state.OptionalString(f.session.Settings.Provider.Effort), StartedAt: state.Now(),
	}
	err := f.propose(ctx, d)
	attempt.Provider.FinishedAt = state.Now()
	if d.Summary != "" {
		attempt.Plan = d.Summary
	}
	if err == nil && len(d.Changes) > 0 {
		err = f.validate(ctx, d)
	}
	failed := patch.Failure(attempt.CommandsRun)
	switch {
	case errors.Is(err, patch.ErrRefused):
		d.Changes = nil
		return f.reject(ctx, d, err)
	case err != nil:
		return err
	case len(d.Changes) == 0:
		return f.reject(ctx, d, fmt.Errorf("%w, and the finding stays open: %s", errNoChange, text.Clip(attempt.Plan, 200)))
	case failed != nil:
		return f.reject(ctx, d, fmt.Errorf("%w: %s; the tree is untouched, and the diff is kept as %s/%s.Diff in the state",
			failure.ErrValidationFailed, text.Clip(patch.Describe(*failed), 200), patch.Diffs, attempt.ID))
	case len(attempt.CommandsRun) == 0:
		f.session.Warn("no command validated this fix; set commands.test in the config file")
	default:
		attempt.Status = state.PatchValidated
	}
	manifest, err := f.keep(ctx, d)
	if err != nil || f.options.PatchOnly {
		return err
	}
	if err := f.apply(ctx, manifest); err != nil {
		return err
	}
	f.forget(ctx, d)
	return nil
}

// validate stops at the first command that fails. What a formatter does to the files of
// the fix becomes part of it; whatever else a command writes stays in the scratch tree.
func (f *fix) validate(ctx context.Context, d *draft) (err error) {
	paths := append(d.Changes.Paths(), findings.CitedPath(&f.detail.Item.Finding))
	commands := history.ValidationCommands(ctx, f.session, f.checkoutMap, f.detail.Feature, paths)
	named := f.result.Validation
	f.useCommands(commands)
	f.announceCommands(named)
	if err := d.tree.Connect(); err != nil {
		return err
	}
	attempt := &f.result.Patch
	if attempt.CommandsRun, err = f.run.runCommands(ctx, d.tree, commands.Format); err != nil || patch.Failure(attempt.CommandsRun) != nil {
		return err
	}
	if d.Changes, err = d.folder.Refresh(d.Changes); err != nil || len(d.Changes) == 0 {
		return err
	}
	attempt.TestResults, err = f.run.runCommands(ctx, d.tree, commands.Check)
	attempt.CommandsRun = append(attempt.CommandsRun, attempt.TestResults...)
	return err
}

func (e *findingRun) runCommands(ctx context.Context, tree *scratch.WorkingCopy, commands []string) ([]state.CommandResult, error) {
	validator := patch.Validator{Tree: tree, Settings: e.session.Settings, Redact: e.session.Redact}
	var results []state.CommandResult
	for _, command := range commands {
		e.step("validate", command)
		result, err := validator.Run(ctx, command)
		results = append(results, result)
		if err != nil || patch.Failure(results) != nil {
			return results, err
		}
	}
	return results, nil
}

// reject records a failed attempt. The next one asks anew, unless a tool was missing.
func (f *fix) reject(ctx context.Context, d *draft, cause error) error {
	f.result.Patch.Status = state.PatchFailed
	if _, err := f.keep(ctx, d); err != nil {
		return err
	}
	if !f.lacksTool(ctx, d) {
		f.forget(ctx, d)
	}
	return cause
}

// lacksTool tells a program that is not installed from one that the fix misspelled or broke,
// which would fail every later attempt too. It runs the failed command again without the fix.
func (f *fix) lacksTool(ctx context.Context, d *draft) bool {
	ran := f.result.Patch.CommandsRun
	if !patch.CouldNotStart(patch.Failure(ran)) || d.folder.TakeBack(d.Changes) != nil {
		return false
	}
	results, err := f.run.runCommands(ctx, d.tree, f.result.Validation[len(ran)-1:len(ran)])
	return err != nil || patch.CouldNotStart(patch.Failure(results))
}

// keep stores the attempt: its change, then its record, then the links to that.
func (f *fix) keep(ctx context.Context, d *draft) (*patch.Manifest, error) {
	ctx, cancel := f.session.Closing(ctx)
	defer cancel()
	if err := f.lease.Check(ctx); err != nil {
		return nil, err
	}
	attempt := &f.result.Patch
	attempt.FilesChanged = d.Changes.Paths()
	manifest := &patch.Manifest{ID: attempt.ID, Finding: f.options.Finding, Base: f.session.Head.Commit, Branch: f.session.Head.Branch, Changes: d.Changes}
	if len(d.Changes) > 0 {
		f.result.Diff, f.result.DiffPath = d.Changes.Diff(f.session.Checkout.Prefix), f.session.Store.Shelf(patch.Diffs).Path(attempt.ID+".diff")
		if err := f.ledger.Keep(ctx, manifest, f.result.Diff); err != nil {
			return nil, err
		}
	}
	err := f.session.Store.Patches().Upsert(ctx, []string{attempt.ID}, func(_ string, record *state.Patch) error {
		*record = *attempt
		return nil
	})
	if f.recorded = err == nil; f.recorded {
		f.run.record.PatchAttemptIDs = []string{attempt.ID}
		_, err = f.session.Store.Findings().Update(ctx, f.options.Finding, func(finding *state.Finding) error {
			finding.LinkedPatchAttemptIDs = append(slices.Clip(finding.LinkedPatchAttemptIDs), attempt.ID)
			return nil
		})
	}
	if err == nil && f.detail.Feature != nil {
		err = f.lease.Update(ctx, state.Change{Feature: func(feature *state.Feature, _ []state.Finding) {
			feature.PatchAttemptIDs = append(slices.Clip(feature.PatchAttemptIDs), attempt.ID)
		}})
	}
	if err != nil {
		return nil, fmt.Errorf("record the attempt: %w", err)
	}
	return manifest, nil
}

func (f *fix) apply(ctx context.Context, manifest *patch.Manifest) error {
	f.run.step("apply", manifest.ID)
	lease, err := f.files.hold(ctx, f.ledger, f.run.id)
	if err != nil {
		return err
	}
	defer f.session.Release(ctx, lease)
	head, err := f.session.Checkout.Head(ctx)
	if err != nil {
		return err
	}
	if head != f.session.Head {
		return &patch.ConflictError{
			Problem: "HEAD moved while the fix was made, so it was not applied to", Paths: manifest.Changes.Paths(), Remedy: "run fix again",
		}
	}
	if err := f.ledger.Apply(ctx, lease, manifest); err != nil {
		return err
	}
	f.result.Patch.Status = state.PatchApplied
	return nil
}
