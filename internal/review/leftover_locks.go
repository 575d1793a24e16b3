package review

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// clearLeftoverLocks removes the locks of holders that died between their commit and their
// release. Such a feature is not due, so no run would ever take its lock over.
func clearLeftoverLocks(ctx context.Context, s *session.Session, runID string) {
	locks, err := s.Store.Locks(ctx)
	for _, lock := range locks {
		if lock.Stale {
			err = errors.Join(err, clearIfFinished(ctx, s, runID, lock.Name))
		}
	}
	if err != nil && ctx.Err() == nil {
		s.Warn(fmt.Sprintf("clear leftover locks: %v", err))
	}
}

func clearIfFinished(ctx context.Context, s *session.Session, runID string, featureID string) error {
	// A feature that says claimed is due because it does, and must stay so.
	if feature, err := s.Store.Features().Get(ctx, featureID); err == nil && feature.Status != state.FeatureClaimed {
		lease, err := s.Store.ClaimFeature(ctx, featureID, runID)
		if err == nil {
			return lease.Release(ctx)
		}
		if _, taken := errors.AsType[*state.LockedError](err); !taken {
			return err
		}
	}
	return nil
}
