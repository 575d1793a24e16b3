package service

import (
	"context"

	"github.com/clawrun/clawrun/internal/server/queue"
)

// Commented returns once it is durable that a pull request's comments are to be read for commands.
func (s *Service) Commented(ctx context.Context, request queue.Request) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	return s.Pulls.Commented(ctx, request)
}

// Skipped returns once it is durable that a pull request is to be told why it gets no review.
func (s *Service) Skipped(ctx context.Context, request queue.Request, reason string) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	return s.Pulls.Skipped(ctx, request, reason)
}

// RefreshStatus returns once it is durable that the status of a pull request's head is to be worked out again.
func (s *Service) RefreshStatus(ctx context.Context, request queue.Request) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	return s.Pulls.Refresh(ctx, request)
}
