package ask

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/clawrun/clawrun/internal/wait"
	"github.com/clawrun/clawrun/state"
)

const diskRetryPause = 250 * time.Millisecond

// isDiskFault reports whether a write failed for a cause that someone can mend while it waits.
func isDiskFault(err error) bool {
	mendable := []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.EACCES, syscall.EPERM, syscall.EIO}
	return slices.ContainsFunc(mendable, func(cause syscall.Errno) bool { return errors.Is(err, cause) })
}

// checkDisk finds out before the first call whether its answer could be kept.
func (a *Asker) checkDisk(ctx context.Context) error {
	a.diskCheck.Do(func() {
		if err := a.options.Store.Shelf(state.Answers).CheckWritable(context.WithoutCancel(ctx)); err != nil {
			a.diskErr = fmt.Errorf("nothing is asked, since no answer could be stored: %w", err)
		}
	})
	return a.diskErr
}

// waitForDisk repeats a write while the disk is full or cannot be written, up to the limit in the settings.
// The limit counts from the first of the writes that are failing, so that their waits do not add up.
func (a *Asker) waitForDisk(ctx context.Context, write func(context.Context) error) error {
	limit := a.options.DiskWait
	for waited := false; ; waited = true {
		err := write(ctx)
		if !isDiskFault(err) {
			if waited {
				a.diskDownSince.Store(nil)
			}
			return err
		}
		now := time.Now()
		if a.diskDownSince.CompareAndSwap(nil, &now) && limit > 0 {
			a.options.Warn(fmt.Sprintf("waiting up to %v for the disk (CLAWPATCH_DISK_WAIT_MS): %v", limit, err))
		}
		if since := a.diskDownSince.Load(); since != nil && now.Sub(*since) >= limit {
			return err
		}
		if wait.For(ctx, diskRetryPause) != nil {
			return err
		}
	}
}
