package history

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/state"
)

// maxFixFiles bounds how many files of a fix are read in order to mark it.
const maxFixFiles = 8

// GroundsFor describes the content on which someone gives a finding a status, so that the decision can
// later be held against other content. It returns nil for a status that holds everywhere. The finding must have been read.
func (h *Findings) GroundsFor(ctx context.Context, id string, status state.FindingStatus) *state.Grounds {
	stored, found := h.Get(id)
	if status.Unresolved() || !found {
		return nil
	}
	current, _ := h.Current(stored)
	grounds := h.Version.Grounds(current.Severity)
	report := h.Version.Sighting(stored)
	if report != nil {
		grounds.Content = report.Content
	}
	if status != state.FindingFixed {
		// A dismissal judges a report, and the checkout may have moved on since that was made.
		if report == nil && len(stored.Sightings) > 0 {
			report = &stored.Sightings[len(stored.Sightings)-1]
		}
		if report != nil && (grounds.Commit == "" || stored.Change == "" && report.Commit != grounds.Commit) {
			grounds.Tree, grounds.Commit, grounds.Content = report.Tree, report.Commit, report.Content
		}
		if report != nil && stored.Change != "" {
			grounds.Cited = report.Cited // A round that is under way may find worse on other lines.
		}
		return &grounds
	}
	grounds.Commit = h.commit // A fix that is not yet committed holds on what follows this commit.
	// The fix is what has changed since the finding was last reported on this branch.
	for _, sighting := range slices.Backward(stored.Sightings) {
		if is, _ := h.session.Checkout.IsAncestor(ctx, sighting.Commit, h.commit); is {
			findings.Mark(&grounds, h.editsSince(ctx, sighting.Commit, findings.CitedPath(stored)))
			break
		}
	}
	return &grounds
}

// editsSince returns what differs between a commit and the files, for the first few of them,
// starting with preferred. It returns nothing if this clone lacks the commit.
func (h *Findings) editsSince(ctx context.Context, commit, preferred string) (edits []*findings.Edit) {
	paths, _ := h.session.Checkout.ChangedBetween(ctx, commit, h.commit)
	if h.Version.Commit == "" {
		uncommitted, _ := h.uncommitted(ctx)
		paths = slices.Compact(slices.Sorted(slices.Values(slices.Concat(paths, uncommitted))))
	}
	nearness := func(file string) int {
		return slices.Index([]bool{file == preferred, path.Dir(file) == path.Dir(preferred), !mapper.IsProse(file), true}, true)
	}
	slices.SortStableFunc(paths, func(a, b string) int { return nearness(a) - nearness(b) })
	paths = paths[:min(len(paths), maxFixFiles)]
	before := FilesAt(ctx, h.session.Checkout, commit, paths)
	for _, file := range paths {
		if old, isRead := before[file]; isRead {
			edits = append(edits, findings.NewEdit(old, h.Version.Content(file)))
		}
	}
	return edits
}

// RefreshFeature keeps a finished feature's status in step with its findings. The
// status is only a summary, so a failure is a warning.
func (h *Findings) RefreshFeature(ctx context.Context, featureID string) {
	if featureID == "" {
		return
	}
	_, err := h.session.Store.Features().Update(ctx, featureID, func(feature *state.Feature) error {
		if !featuremap.IsFinished(feature.Status) {
			return nil
		}
		_, err := h.Read(ctx, feature.FindingIDs...)
		if h.AnyOpen(feature.FindingIDs) {
			feature.Status = state.FeatureNeedsFix
		} else if feature.Status == state.FeatureNeedsFix {
			feature.Status = state.FeatureReviewed
		}
		return err
	})
	if err != nil {
		h.session.Warn(fmt.Sprintf("the status of feature %s was not updated: %v", featureID, err))
	}
}

// AnyOpen reports whether one of the findings with these ids has been read, holds here and needs attention.
func (h *Findings) AnyOpen(ids []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool {
		stored, found := h.Get(id)
		if !found {
			return false
		}
		finding, holds := h.Current(stored)
		return holds && findings.NeedsAttention(&finding)
	})
}
