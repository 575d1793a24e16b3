package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/report"
)

// changeItems lists a change's findings, with those of the base that a reader should see beside them.
func (r *run) changeItems() (items []report.Item) {
	c := r.change
	near, _ := r.checkoutMap.Near(r.session.Diff)
	add := func(item report.Item) {
		item.FeatureTitle, _ = r.checkoutMap.Title(item.Finding.FeatureID)
		items = append(items, item)
	}
	candidates := c.candidates
	if !c.isJudged {
		candidates = c.Round.Judge(nil, nil) // The run ended before it read anything, and what was found before stands.
	}
	for i, candidate := range candidates {
		_, isOurs := candidate.Facts()
		if candidate.Dropped != "" || !isOurs && candidate.From == nil && candidate.Existing && !near[findings.CitedPath(&candidate.Finding)] {
			continue
		}
		item := report.Item{Finding: candidate.Finding, Existing: candidate.Existing, New: candidate.IsNew}
		if item.Finding.Status.Unresolved() {
			item.Replacement, item.Cause = candidate.Finding.Replacement, c.Round.Cause(&candidates[i])
		}
		add(item)
	}
	for _, finding := range c.superseded {
		add(report.Item{Finding: finding})
	}
	return items
}

// wholeTreeItems lists every finding that holds for this checkout and scope, whether or not its feature was due.
func (r *run) wholeTreeItems(ctx context.Context, reportedIDs []string) ([]report.Item, error) {
	var err error
	if r.asker.Usage().Calls > 0 {
		// Calls take time, in which people may have triaged.
		err = r.stored.Refresh(ctx)
	}
	owners, byID, byContent := map[string]*job{}, map[string]*job{}, map[string]*job{}
	for _, j := range r.selected.scope {
		byID[j.id()], byContent[j.digest] = j, j
		for _, path := range featuremap.PathsOf(j.feature) {
			owners[path] = j
		}
	}
	known := r.stored.All()
	var items []report.Item
	if r.options.Features == nil {
		items = make([]report.Item, 0, len(known))
	}
	for _, stored := range known {
		finding, holds := r.stored.Current(stored)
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
	return r.stored.WithoutTwins(items), err
}
