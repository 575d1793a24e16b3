package gc

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/state"
)

// digestLength is that of a question's digest, which names its answer.
const digestLength = 32

// answers includes the fresh reviews that were given up, since those have nothing to go on from once their answers are gone.
func (c *collector) answers(ctx context.Context) error {
	return errors.Join(c.expireAnswers(ctx, state.Answers), c.expireAnswers(ctx, patch.Proposals), c.expireAnswers(ctx, state.FreshReviews))
}

// expireAnswers goes by the time of last use, since a reader touches what it reuses.
func (c *collector) expireAnswers(ctx context.Context, name state.ShelfName) error {
	shelf := c.Store.Shelf(name)
	entries, err := shelf.List(ctx)
	if err != nil {
		return fmt.Errorf("list the %s: %w", name, err)
	}
	spared := shelf.Shared() && !c.SharedCache
	item, count := newItem(KindAnswers, string(name), 0), 0
	for _, entry := range entries {
		expired := isAnswerName(entry.Name) && c.now.Sub(entry.Modified) > c.KeepAnswers
		if expired && c.Apply && !spared {
			if expired, err = shelf.Expire(ctx, entry); err != nil {
				break
			}
		}
		if expired {
			item.Bytes, count = item.Bytes+entry.Size, count+1
		}
	}
	reason := fmt.Sprintf("%d of %d unused for over %s", count, len(entries), span(c.KeepAnswers))
	switch {
	case count == 0:
	case spared:
		c.report.add(item.kept(reason + ", but other stores may share CLAWPATCH_CACHE_DIR; --shared-cache includes it"))
	default:
		c.report.add(item.removed(reason))
	}
	if err != nil {
		return fmt.Errorf("expire the %s: %w", name, err)
	}
	return nil
}

// isAnswerName is strict, since a cache directory may hold other programs' files.
func isAnswerName(name string) bool {
	digest := strings.TrimSuffix(name, ".json")
	return len(digest) == digestLength && isHex(digest)
}
