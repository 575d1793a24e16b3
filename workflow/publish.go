package workflow

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/forge/github"
)

// publisher posts a run's result to a pull request.
type publisher = forge.Publisher

// newPublisher fails before any call is paid for if the result could not be posted.
func (s *session) newPublisher() (*publisher, error) { return github.NewPublisher(s.settings.GitHub) }

func (r *run) publish(ctx context.Context, to *publisher) error {
	published, err := to.Publish(ctx, r.result.Report, r.diff, r.checkout.Prefix)
	r.result.Published = published.Summary
	switch {
	case errors.Is(err, forge.ErrReadOnly):
		// A fork's token cannot write, and that is no fault of the change.
		r.warn(fmt.Sprintf("not published: %v", err))
	case err != nil:
		return fmt.Errorf("publish to GitHub: %w", err)
	}
	return nil
}
