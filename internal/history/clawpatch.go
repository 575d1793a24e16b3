package history

import (
	"context"
	"slices"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// The findings of clawpatch say nothing of their content. What is known of it comes from the runs that they name.

// lineFollower tells where a line that a run saw stands now. Where git cannot tell, nothing moved.
// The index calls it under its own lock.
type lineFollower struct {
	findings *Findings
	changed  map[string][]string
	hunks    map[[2]string][]repo.Hunk
}

func (l *lineFollower) follower(ctx context.Context) func(runID, path string, line int) int {
	l.changed, l.hunks = map[string][]string{}, map[[2]string][]repo.Hunk{}
	return func(runID, path string, line int) int {
		return repo.FollowLine(l.hunksSince(ctx, string(l.findings.runOf(ctx, runID).HeadSHA), path), line)
	}
}

func (l *lineFollower) hunksSince(ctx context.Context, from, path string) []repo.Hunk {
	h := l.findings
	if from == "" || h.commit == "" {
		return nil
	}
	if _, asked := l.changed[from]; !asked {
		committed, _ := h.session.Checkout.ChangedBetween(ctx, from, h.commit)
		uncommitted, _ := h.uncommitted(ctx)
		l.changed[from] = slices.Sorted(slices.Values(slices.Concat(committed, uncommitted)))
	}
	key := [2]string{from, path}
	_, differs := slices.BinarySearch(l.changed[from], path)
	if _, compared := l.hunks[key]; differs && !compared {
		l.hunks[key] = nil
		old, err := h.session.Checkout.ReadAt(ctx, from, path)
		if now, nowErr := h.snapshot.Read(path); err == nil && nowErr == nil {
			l.hunks[key] = repo.HunksBetween(text.Lines(old), text.Lines(now))
		}
	}
	return l.hunks[key]
}

// uncommitted lists the paths in which the files differ from their commit.
func (h *Findings) uncommitted(ctx context.Context) ([]string, error) {
	if h.isCommit {
		return nil, nil
	}
	return h.session.PathsBeyondHead(ctx)
}

// isStillAsJudged reports whether clawpatch's "fixed" was said of the cited file as it is now.
// A revalidation names its run. Of a triage we know only that it came after the finding was made.
func (h *Findings) isStillAsJudged(ctx context.Context, f *state.Finding) bool {
	if f.Status != state.FindingFixed || f.FixedIn != "" || f.Anchor != nil || h.session.Diff != nil {
		return false
	}
	made := h.runOf(ctx, f.CreatedByRunID).HeadSHA
	judged, path := made, findings.CitedPath(f)
	if last := f.History[len(f.History)-1]; last.RunID != "" {
		judged = h.runOf(ctx, string(last.RunID)).HeadSHA
	}
	// A patch that was judged before it was committed is not in that commit.
	uncommitted, err := h.uncommitted(ctx)
	if err != nil || judged == "" || judged == made && len(f.LinkedPatchAttemptIDs) > 0 || slices.Contains(uncommitted, path) {
		return false
	}
	// An edit that was later reverted counts too, since the revert may bring a bug back.
	isAncestor, _ := h.session.Checkout.IsAncestor(ctx, string(judged), h.commit)
	out, err := h.session.Checkout.Git(ctx, "rev-list", "--max-count=1", "--full-history", "--end-of-options", string(judged)+".."+h.commit, "--", ":(literal)"+path)
	return isAncestor && err == nil && len(out) == 0
}

// withSighting gives a finding from before sightings were recorded the one that its run stands for.
func (h *Findings) withSighting(ctx context.Context, f state.Finding) state.Finding {
	if len(f.Sightings) > 0 || findings.IsDismissal(f.Status) {
		return f
	}
	run := h.runOf(ctx, f.CreatedByRunID)
	sighting := state.Grounds{Severity: f.Severity, Commit: string(run.HeadSHA)}
	if run.BaseSHA == "" && f.Anchor != nil {
		sighting.Content = f.Anchor.File
	}
	f.Sightings = []state.Grounds{sighting}
	return f
}
