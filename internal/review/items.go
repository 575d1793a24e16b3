package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// reportedItems lists what the answers of a diff run hold, with the decisions that people have made by now.
func (r *run) reportedItems(ctx context.Context) ([]report.Item, error) {
	var ids []string
	for _, j := range r.selected.all() {
		for _, reported := range cmp.Or(j.judged, &judgement{}).reported {
			ids = append(ids, reported.Finding.ID)
		}
	}
	err := r.session.RefreshDecisions(ctx, r.known, ids)
	var items []report.Item
	positions := map[string]int{}
	for _, j := range r.selected.all() {
		for _, reported := range cmp.Or(j.judged, &judgement{}).reported {
			item := report.Item{
				Finding: r.changeRules.AsReported(&reported), FeatureTitle: j.feature.Record.Title,
				Existing: reported.Existing, Replacement: reported.Replacement, Cause: r.changeRules.Cause(&reported),
			}
			item.Finding.FeatureID = j.id()
			if isUpheld(r.known, &item.Finding) {
				item.Finding.Verification = nil
			}
			// Two features' reviewers may cite the same code. The report that weighs more stands.
			if at, repeated := positions[item.Finding.ID]; !repeated {
				positions[item.Finding.ID], items = len(items), append(items, item)
			} else if other := items[at]; item.Active() && (!other.Active() || item.Finding.Severity.Rank() < other.Finding.Severity.Rank()) {
				items[at] = item
			}
		}
	}
	return items, err
}

// earlierItems lists the stored findings that a reader of a diff run should see beside the reported
// ones: those that the change fixes, and those that were open on its features before it.
func (r *run) earlierItems(reported []report.Item) []report.Item {
	listed := map[string]bool{}
	for _, item := range reported {
		listed[item.Finding.ID] = true
	}
	var items []report.Item
	for _, earlier := range r.earlier {
		stored, _ := r.known.Get(earlier.current.ID)
		finding, holds := r.known.Current(stored)
		isFixed := finding.Status == state.FindingFixed
		if !listed[finding.ID] && (isFixed || earlier.atBase && holds) {
			title, _ := r.checkoutMap.Title(finding.FeatureID)
			items = append(items, report.Item{Finding: finding, FeatureTitle: title, Existing: !isFixed})
		}
	}
	return items
}

// wholeTreeItems lists every finding that holds for this checkout and scope, whether or not its feature was due.
func (r *run) wholeTreeItems(ctx context.Context, reportedIDs []string) ([]report.Item, error) {
	var err error
	if r.asker.Usage().Calls > 0 {
		// Calls take time, in which people may have triaged.
		err = r.session.RefreshFindings(ctx, r.known)
	}
	owners, byID, byContent := map[string]*job{}, map[string]*job{}, map[string]*job{}
	for _, j := range r.selected.scope {
		byID[j.id()], byContent[j.digest] = j, j
		for _, path := range session.PathsOf(j.feature) {
			owners[path] = j
		}
	}
	known := r.known.All()
	var items []report.Item
	if r.options.Features == nil {
		items = make([]report.Item, 0, len(known))
	}
	for _, stored := range known {
		finding, holds := r.known.Current(stored)
		path := findings.CitedPath(&finding)
		j := owners[path]
		// A reviewer of a feature in scope may have cited any file.
		for _, sighting := range finding.Sightings {
			j = cmp.Or(j, byContent[sighting.Content])
		}
		// A finding about a deleted file or a link cites no code that is here, and holds for the runs that report it.
		_, reported := slices.BinarySearch(reportedIDs, finding.ID)
		skip, _ := r.checkoutMap.Skip(path)
		if _, owned := r.checkoutMap.Owner(path); reported || !owned && (finding.Anchor == nil || skip.Reason != mapper.SkipExcluded) {
			j = cmp.Or(j, byID[finding.FeatureID])
		}
		if j != nil && (holds || reported) {
			finding.FeatureID = j.id()
			items = append(items, report.Item{Finding: finding, FeatureTitle: j.feature.Record.Title})
		}
	}
	return items, err
}
