package workflow

import (
	"context"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/pullrequest"
)

// Response says what became of one command on a pull request.
type Response struct {
	// Command is dismiss, review, ask or help.
	Command string `json:"command"`
	Author  string `json:"author"`
	// Done is false for a command that was refused, not understood, or failed.
	Done bool `json:"done"`
}

// Respond carries out the /clawrun commands that have no reply yet on the pull request that the environment
// names. options.Publish names its forge. The other options apply to a review or a question that a command asks for.
func (w *Workspace) Respond(ctx context.Context, options ReviewOptions) ([]Response, error) {
	outcomes, err := pullrequest.Respond(ctx, w.shared, options.internal("ci"), forge.Kind(options.Publish))
	responses := []Response{}
	for _, outcome := range outcomes {
		responses = append(responses, Response{Command: string(outcome.Verb), Author: outcome.Author, Done: outcome.Done})
	}
	return responses, err
}
