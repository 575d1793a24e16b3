package workflow

import (
	"context"

	"github.com/clawrun/clawrun/internal/fix"
	"github.com/clawrun/clawrun/internal/patch"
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
	s, err := w.beginReading(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	request, err := fix.OpenPR(ctx, s, fix.OpenPROptions(options))
	return (*PullRequest)(request), err
}
