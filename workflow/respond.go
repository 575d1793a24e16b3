package workflow

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/pullrequest"
)

// Response says what became of one Command on a pull request, such as dismiss or review, and names its Author.
// Done is false for a command that was refused, not understood, or failed.
type Response = pullrequest.Outcome

// Respond carries out the /clawrun commands that have no reply yet on the pull request that the environment
// names. options.Publish names its forge. The other options apply to a review or a question that a command asks for.
func (w *Workspace) Respond(ctx context.Context, options ReviewOptions) ([]Response, error) {
	outcomes, err := pullrequest.Respond(ctx, w.shared, options.internal("ci"), forge.Kind(options.Publish))
	return append([]Response{}, outcomes...), err
}

// Load reads a pull request's findings from its forge into the state, and returns those that are open. pullRequest is
// its address, or its number in the repository of origin. If it is empty, it is that of the current branch.
func (w *Workspace) Load(ctx context.Context, pullRequest string) (*Report, error) {
	s, err := w.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	last, err := pullrequest.Load(ctx, s, pullRequest)
	if err != nil {
		return nil, err
	}
	// The other commands need a state that has the findings' features.
	if _, err := w.Map(ctx, MapOptions{}); err != nil {
		return nil, err
	}
	if last.Commit != s.Head.Commit {
		s.Warn(fmt.Sprintf("the findings are about %.12s, which is not the commit that is checked out", last.Commit))
	}
	out := history.NewReport(s)
	out.Commit, out.Base, out.Change = last.Commit, last.Base, last.Change
	out.Items = slices.DeleteFunc(last.Items, func(item Item) bool { return !item.Active() })
	return out, nil
}
