package workflow

import (
	"context"

	"github.com/clawrun/clawrun/internal/fix"
	"github.com/clawrun/clawrun/internal/patch"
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

// PullRequest is what [Workspace.OpenPR] made or would make: its Branch, Base, Title and Body, and then its Commit and URL
// or, in a dry run, the Commands that would do the same by hand. Base is empty where the host's default branch applies.
type PullRequest = fix.PullRequest

// OpenPR commits a patch on the commit that it was made on, pushes the branch to origin
// and opens a pull request. It leaves the working tree, the index and the head alone,
// and running it again after any failure goes on from there.
func (w *Workspace) OpenPR(ctx context.Context, options OpenPROptions) (*PullRequest, error) {
	if err := patch.CheckID(options.Patch); err != nil {
		return nil, err
	}
	s, err := w.beginReading(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	return fix.OpenPR(ctx, s, fix.OpenPROptions(options))
}
