package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// OpenPROptions are those of workflow.OpenPROptions.
type OpenPROptions struct {
	Patch, Base, Branch, Title string
	Draft, DryRun, Force       bool
}

// PullRequest is what [OpenPR] made or would make.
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

// OpenPR commits a patch on a branch of its own, pushes that and opens a pull request.
func OpenPR(ctx context.Context, s *session.Session, options OpenPROptions) (*PullRequest, error) {
	attempt, err := s.Store.Patches().Get(ctx, options.Patch)
	if err != nil {
		return nil, session.LookupError("patch", options.Patch, err)
	}
	request, err := planPullRequest(ctx, s, &attempt, &options)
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
		_, err := s.Store.Patches().Update(context.WithoutCancel(ctx), attempt.ID, func(p *state.Patch) error {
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

func planPullRequest(ctx context.Context, s *session.Session, attempt *state.Patch, options *OpenPROptions) (*patch.PullRequest, error) {
	passed := attempt.Status == state.PatchApplied || attempt.Status == state.PatchValidated
	switch failed := patch.Failure(attempt.CommandsRun); {
	case len(attempt.FilesChanged) == 0:
		return nil, config.Invalid("patch %s changed no file", attempt.ID)
	case options.Force:
	case failed != nil:
		return nil, fmt.Errorf("%w for patch %s: %s; --force opens a pull request all the same", failure.ErrValidationFailed, attempt.ID, patch.Describe(*failed))
	case !passed:
		return nil, config.Invalid("patch %s is %s, not applied or validated; --force opens a pull request all the same", attempt.ID, attempt.Status)
	}
	manifest, err := recordedChange(ctx, s, attempt)
	if err != nil {
		return nil, err
	}
	origin, err := s.Checkout.Origin(ctx)
	if err != nil {
		return nil, err
	}
	var findings []state.Finding
	for _, id := range attempt.FindingIDs {
		if finding, err := s.Store.Findings().Get(ctx, id); err == nil {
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
		Checkout: s.Checkout, Settings: s.Settings, Manifest: manifest, Origin: origin.URL, Draft: options.Draft, Force: options.Force,
		Branch: cmp.Or(options.Branch, branch), Base: cmp.Or(options.Base, origin.DefaultBranch),
		Title: text.OneLine(s.Redact(cmp.Or(options.Title, title))), Body: s.Redact(patch.Body(attempt, findings)),
	}
	if slices.Contains([]string{request.Base, origin.DefaultBranch, s.Head.Branch, manifest.Branch}, request.Branch) {
		return nil, config.Invalid("--branch takes a new branch, not %.100q", request.Branch)
	}
	return request, request.Check(ctx)
}

// recordedChange returns the files as they were validated. clawpatch records only their
// names, so its patches are read from the working tree.
func recordedChange(ctx context.Context, s *session.Session, attempt *state.Patch) (*patch.Manifest, error) {
	ledger, err := (&checkoutFiles{session: s}).openLedger(ctx, false)
	if err != nil {
		return nil, err
	}
	defer ledger.Folder.Close()
	manifest, err := ledger.Recorded(ctx, attempt.ID)
	if !errors.Is(err, state.ErrNotFound) {
		return manifest, err
	}
	s.Warn(fmt.Sprintf("patch %s has no recorded content, so its files are taken as they are now", attempt.ID))
	snapshot, err := s.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	return ledger.Folder.Reconstruct(attempt, snapshot.Has)
}
