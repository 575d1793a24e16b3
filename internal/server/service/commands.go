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
