package review

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/session"
)

// publish posts a run's result to its pull request.
func publish(ctx context.Context, s *session.Session, to *forge.Publisher, result *Result) error {
	published, err := to.Publish(ctx, result.Report, s.Diff, s.Checkout.Prefix)
	result.Published = published.Summary
	switch {
	case errors.Is(err, forge.ErrReadOnly):
		// A fork's token cannot write, and that is no fault of the change.
		s.Warn(fmt.Sprintf("not published: %v", err))
	case err != nil:
		return fmt.Errorf("publish to GitHub: %w", err)
	}
	return nil
}
