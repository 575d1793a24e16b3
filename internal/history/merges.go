package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// A review makes a LightEffort to find merges, and a command that is about them a FullEffort.
const (
	LightEffort = 10
	FullEffort  = 200
)

// NoteMerges finds out which changes are on the default branch, and tells their summaries and records.
// commit is that branch's, and may be empty where git knows it. A change is there if its last head is, or else its lines.
//
// The lines are sought for the newest changes first, until effort of them have been sought in vain.
func NoteMerges(ctx context.Context, s *session.Session, commit string, summaries []Summary, effort int) (err error) {
	var waiting []*Summary
	var commits []string
	for i := range summaries {
		if each := &summaries[i]; each.MayMerge() {
			waiting, commits = append(waiting, each), append(commits, each.tipHead, each.tipBase)
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	if commit == "" {
		if commit, err = defaultCommit(ctx, s); err != nil {
			return err
		}
	}
	isOnBranch, err := s.Checkout.AncestorsAmong(ctx, commits, commit)
	if err != nil {
		return fmt.Errorf("read the history: %w", err)
	}
	snapshot, err := s.Checkout.Snapshot(ctx, repo.SnapshotOptions{Commit: commit, Committed: true, MaxFileBytes: s.Settings.Review.MaxFileBytes, Cache: s.Cache()})
	if err != nil {
		return fmt.Errorf("list the default branch: %w", err)
	}
	defer snapshot.Close()
	there := newFindings(ctx, s, snapshot, commit, true)
	slices.SortFunc(waiting, func(a, b *Summary) int { return cmp.Compare(b.tipAt, a.tipAt) })
	misses, writes := 0, 0
	for _, each := range waiting {
		// The lines of a backport, or of a change to another change, may be there without it.
		if !isOnBranch[each.tipHead] && (!isOnBranch[each.tipBase] || misses == effort) {
			continue
		}
		if !isOnBranch[each.tipHead] && !there.hasLinesOf(ctx, each) {
			misses++
			continue
		}
		each.Merged = state.Timestamp(each.tipAt)
		// A merge that is not stored, as in a state that is read-only, is found again.
		if !s.PlanOnly && (writes < effort || !isOnBranch[each.tipHead]) {
			_ = Saving{Store: s.Store, Name: each.Name, RunID: state.NewRunID(), Record: &findings.Record{Name: each.Name, Merged: each.Merged}}.Save(ctx)
			writes++
		}
	}
	return context.Cause(ctx)
}

// hasLinesOf reports whether the files have a change's lines, or had them before a later edit.
func (h *Findings) hasLinesOf(ctx context.Context, change *Summary) bool {
	record, err := LoadRecord(ctx, h.session.Store, change.Name, h.session.Warn)
	if err != nil || record.Tip == nil {
		return false
	}
	marks := &record.Tip.Grounds
	return (h.Version.HasTip(record.Tip) || h.Version.MayHaveHad(marks) && h.hasHad(ctx, marks)) && h.snapshot.GitFailure() == nil
}
