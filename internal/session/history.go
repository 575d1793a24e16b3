package session

import (
	"context"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// history implements findings.History with git. Where git or a run's record cannot tell, nothing moved and nothing is known.
type history struct {
	ctx     context.Context //nolint:containedctx // Findings are judged by code that takes none.
	session *Session
	tree    anchor.Tree
	commit  string
	// uncommitted lists the paths in which tree differs from commit.
	uncommitted func() ([]string, error)
	run         func(id string) state.Run

	mu      sync.Mutex
	changed map[string][]string
	hunks   map[[2]string][]repo.Hunk
}

func (s *Session) newHistory(ctx context.Context, tree anchor.Tree, commit string, uncommitted func() ([]string, error)) *history {
	return &history{
		ctx: ctx, session: s, tree: tree, commit: commit, uncommitted: sync.OnceValues(uncommitted), run: s.runReader(ctx),
		changed: map[string][]string{}, hunks: map[[2]string][]repo.Hunk{},
	}
}

func (h *history) CommitOf(runID string) string { return string(h.run(runID).HeadSHA) }

func (h *history) Follow(runID, path string, line int) int {
	from := h.CommitOf(runID)
	if from == "" || h.commit == "" {
		return line
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, asked := h.changed[from]; !asked {
		committed, _ := h.session.Checkout.ChangedBetween(h.ctx, from, h.commit)
		uncommitted, _ := h.uncommitted()
		h.changed[from] = slices.Sorted(slices.Values(slices.Concat(committed, uncommitted)))
	}
	key := [2]string{from, path}
	_, differs := slices.BinarySearch(h.changed[from], path)
	if _, compared := h.hunks[key]; differs && !compared {
		h.hunks[key] = nil
		old, err := h.session.Checkout.ReadAt(h.ctx, from, path)
		if now, nowErr := h.tree.Read(path); err == nil && nowErr == nil {
			h.hunks[key] = repo.HunksBetween(text.Lines(old), text.Lines(now))
		}
	}
	return repo.FollowLine(h.hunks[key], line)
}

// IsUntouched counts an edit that was later reverted, since the revert may bring a bug back.
// A change can cause a bug from any file, so in its review only the same commit counts.
func (h *history) IsUntouched(since, path string) bool {
	uncommitted, err := h.uncommitted()
	if err != nil || since == "" || slices.Contains(uncommitted, path) {
		return false
	}
	if h.session.Diff != nil {
		return since == h.commit && len(uncommitted) == 0
	}
	if !h.session.IsAncestor(h.ctx, since, h.commit) {
		return false
	}
	out, err := h.session.Checkout.Git(h.ctx, "rev-list", "--max-count=1", "--full-history", "--end-of-options", since+".."+h.commit, "--", ":(literal)"+path)
	return err == nil && len(out) == 0
}
