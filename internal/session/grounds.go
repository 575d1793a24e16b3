package session

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxFixFiles bounds how many files of a fix are read in order to mark it.
const maxFixFiles = 8

// GroundsFor describes the content on which someone gives a stored finding a status, so that the
// decision can later be held against other content. It returns nil for a status that holds everywhere.
func (s *Session) GroundsFor(ctx context.Context, snapshot *repo.Snapshot, stored *state.Finding, status state.FindingStatus) *state.Grounds {
	if status.Unresolved() {
		return nil
	}
	view := s.View(ctx, snapshot)
	current, _ := findings.NewKnown(view, []state.Finding{*stored}).Current(stored)
	grounds := view.Grounds(current.Severity)
	report := view.Sighting(stored)
	if report != nil {
		grounds.Content = report.Content
	}
	if status != state.FindingFixed {
		// A dismissal judges a report, and the checkout may have moved on since that was made.
		if report == nil && len(stored.Sightings) > 0 {
			report = &stored.Sightings[len(stored.Sightings)-1]
		}
		if report != nil && (report.Commit == "" || report.Commit != grounds.Commit) {
			grounds.Tree, grounds.Commit, grounds.Content = report.Tree, report.Commit, report.Content
		}
		return &grounds
	}
	grounds.Commit = s.Head.Commit // A fix that is not yet committed holds on what follows this commit.
	// The fix is what has changed since the finding was last reported on this branch.
	for _, sighting := range slices.Backward(stored.Sightings) {
		if view.Contains(sighting.Commit) {
			findings.Mark(&grounds, s.EditsSince(ctx, view, sighting.Commit, findings.CitedPath(stored)))
			break
		}
	}
	return &grounds
}

// EditsSince returns what differs between a commit and the reviewed files, for the first few
// files, starting with preferred. It returns nothing if this clone lacks the commit.
func (s *Session) EditsSince(ctx context.Context, view *findings.View, commit, preferred string) []findings.FileEdit {
	paths, err := s.Checkout.ChangedBetween(ctx, commit, s.Head.Commit)
	if err != nil {
		return nil
	}
	if _, isCommit := view.Identify(); isCommit == "" {
		if seen, err := s.readWorkTree(ctx); err == nil {
			paths = slices.Compact(slices.Sorted(slices.Values(slices.Concat(paths, seen.dirty))))
		}
	}
	nearness := func(file string) int {
		_, inDiff := s.Diff.Change(file)
		return slices.Index([]bool{file == preferred, inDiff, path.Dir(file) == path.Dir(preferred), true}, true)
	}
	slices.SortStableFunc(paths, func(a, b string) int { return nearness(a) - nearness(b) })
	var edits []findings.FileEdit
	for _, file := range paths[:min(len(paths), maxFixFiles)] {
		if old, err := s.Checkout.ReadAt(ctx, commit, file); err == nil || errors.Is(err, fs.ErrNotExist) {
			before := findings.Content{Exists: err == nil, Lines: text.Lines(old)}
			edits = append(edits, findings.FileEdit{Path: file, Before: before, After: view.Content(file)})
		}
	}
	return edits
}
