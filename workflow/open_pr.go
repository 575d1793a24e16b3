package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// OpenPROptions tunes [Workspace.OpenPR]. Only Patch is required.
type OpenPROptions struct {
	Patch               string
	Base, Branch, Title string
	Draft               bool
	// DryRun returns the plan, and changes nothing here or on the remote.
	DryRun bool
	// Force accepts a patch that failed or was undone, or whose files held uncommitted changes before it.
	Force bool
}

// PullRequest is what [Workspace.OpenPR] made or would make.
type PullRequest struct {
	Branch string `json:"branch"`
	// Base is empty where the host's default branch applies.
	Base  state.OptionalString `json:"base"`
	Title string               `json:"title"`
	Body  string               `json:"body"`
	// Commands would do the same by hand. They are set in a dry run.
	Commands []string `json:"commands,omitempty"`
	Commit   string   `json:"commit,omitempty"`
	URL      string   `json:"pr,omitempty"`
}

// OpenPR commits a patch on the commit that it was made on, pushes the branch to origin
// and opens a pull request. It leaves the working tree, the index and the head alone,
// and running it again after any failure goes on from there.
func (w *Workspace) OpenPR(ctx context.Context, options OpenPROptions) (*PullRequest, error) {
	if err := patch.CheckID(options.Patch); err != nil {
		return nil, err
	}
	s, err := w.beginInitialized(ctx)
	if err != nil {
		return nil, err
	}
	defer s.end()
	attempt, err := s.store.Patches().Get(ctx, options.Patch)
	if err != nil {
		return nil, lookupError("patch", options.Patch, err)
	}
	request, err := s.planPullRequest(ctx, &attempt, &options)
	if err != nil {
		return nil, err
	}
	out := &PullRequest{Branch: request.Branch, Base: state.OptionalString(request.Base), Title: request.Title, Body: request.Body}
	if options.DryRun {
		out.Commands = request.Commands()
		return out, nil
	}
	if git := attempt.Git; git.PRURL != "" && string(git.BranchName) == request.Branch {
		out.Commit, out.URL = string(git.CommitSHA), string(git.PRURL)
		return out, nil
	}
	note := func() error {
		_, err := s.store.Patches().Update(context.WithoutCancel(ctx), attempt.ID, func(p *state.Patch) error {
			p.Git.CommitSHA, p.Git.BranchName, p.Git.PRURL = state.OptionalString(out.Commit), state.OptionalString(out.Branch), state.OptionalString(out.URL)
			return nil
		})
		return err
	}
	open, err := request.Opener()
	if err != nil {
		return nil, err
	}
	out.Base = state.OptionalString(request.Base)
	if out.Commit, err = request.Commit(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(note(), request.Push(ctx, out.Commit)); err != nil {
		return nil, err
	}
	if out.URL, err = open(ctx); err != nil {
		return nil, fmt.Errorf("%s is pushed, and open-pr can be run again: %w", out.Branch, err)
	}
	return out, note()
}

func (s *session) planPullRequest(ctx context.Context, attempt *state.Patch, options *OpenPROptions) (*patch.PullRequest, error) {
	passed := attempt.Status == state.PatchApplied || attempt.Status == state.PatchValidated
	switch failure := patch.Failure(attempt.CommandsRun); {
	case len(attempt.FilesChanged) == 0:
		return nil, config.Invalid("patch %s changed no file", attempt.ID)
	case options.Force:
	case failure != nil:
		return nil, fmt.Errorf("%w for patch %s: %s; --force opens a pull request all the same", ErrValidationFailed, attempt.ID, patch.Describe(*failure))
	case !passed:
		return nil, config.Invalid("patch %s is %s, not applied or validated; --force opens a pull request all the same", attempt.ID, attempt.Status)
	}
	manifest, err := s.recordedChange(ctx, attempt)
	if err != nil {
		return nil, err
	}
	origin, err := s.checkout.Origin(ctx)
	if err != nil {
		return nil, err
	}
	var findings []state.Finding
	for _, id := range attempt.FindingIDs {
		if finding, err := s.store.Findings().Get(ctx, id); err == nil {
			findings = append(findings, finding)
		}
	}
	title, branch := "fix: "+attempt.ID, "clawpatch/"+attempt.ID
	if len(findings) > 0 {
		title = "fix: " + findings[0].Title
	}
	if attempt.Git.CommitSHA != "" {
		branch = cmp.Or(string(attempt.Git.BranchName), branch)
	}
	request := &patch.PullRequest{
		Checkout: s.checkout, Settings: s.settings, Manifest: manifest, Origin: origin.URL, Draft: options.Draft, Force: options.Force,
		Branch: cmp.Or(options.Branch, branch), Base: cmp.Or(options.Base, origin.DefaultBranch),
		Title: text.OneLine(s.redact(cmp.Or(options.Title, title))), Body: s.redact(patch.Body(attempt, findings)),
	}
	if slices.Contains([]string{request.Base, origin.DefaultBranch, s.head.Branch, manifest.Branch}, request.Branch) {
		return nil, config.Invalid("--branch takes a new branch, not %.100q", request.Branch)
	}
	return request, request.Check(ctx)
}

// recordedChange returns the files as they were validated. clawpatch records only their
// names, so its patches are read from the working tree.
func (s *session) recordedChange(ctx context.Context, attempt *state.Patch) (*patch.Manifest, error) {
	ledger, err := s.openLedger(ctx, false)
	if err != nil {
		return nil, err
	}
	defer ledger.Folder.Close()
	manifest, err := ledger.Recorded(ctx, attempt.ID)
	if !errors.Is(err, state.ErrNotFound) {
		return manifest, err
	}
	s.warn(fmt.Sprintf("patch %s has no recorded content, so its files are taken as they are now", attempt.ID))
	snapshot, err := s.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	return ledger.Folder.Reconstruct(attempt, snapshot.Has)
}
