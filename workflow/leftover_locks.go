package workflow

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawrun/clawrun/state"
)

// clearLeftoverLocks removes the locks of holders that died between their commit and their
// release. Such a feature is not due, so no run would ever take its lock over.
func (r *run) clearLeftoverLocks(ctx context.Context) {
	if r.isHalted() {
		return
	}
	locks, err := r.store.Locks(ctx)
	for _, lock := range locks {
		if lock.Stale {
			err = errors.Join(err, r.clearIfFinished(ctx, lock.Name))
		}
	}
	if err != nil && ctx.Err() == nil {
		r.warn(fmt.Sprintf("clear leftover locks: %v", err))
	}
}

func (r *run) clearIfFinished(ctx context.Context, featureID string) error {
	// A feature that says claimed is due because it does, and must stay so.
	if feature, err := r.store.Features().Get(ctx, featureID); err == nil && feature.Status != state.FeatureClaimed {
		lease, err := r.store.ClaimFeature(ctx, featureID, r.id)
		if err == nil {
			return lease.Release(ctx)
		}
		if _, taken := errors.AsType[*state.LockedError](err); !taken {
			return err
		}
	}
	return nil
}
