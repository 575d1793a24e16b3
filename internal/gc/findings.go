package gc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/state"
)

// ExpireFindings is the one step of [Collect] that needs Options.Merged.
func ExpireFindings(ctx context.Context, options Options) error {
	return newCollector(options).findings(ctx)
}

// findings removes the findings of changes that never merged. It keeps them all if it cannot tell.
func (c *collector) findings(ctx context.Context) error {
	if c.Merged == nil {
		return nil
	}
	var old []state.Finding
	err := c.Store.Findings().Each(ctx, func(f state.Finding) {
		if c.mayExpire(&f) {
			old = append(old, state.Finding{ID: f.ID, FeatureID: f.FeatureID, Sightings: f.Sightings})
		}
	})
	if err != nil {
		return fmt.Errorf("read the findings: %w", err)
	}
	item, byOwner := newItem(KindFindings, "findings", 0), map[string][]string{}
	if len(old) == 0 {
		return nil
	}
	merged, err := c.Merged(ctx, old)
	if err != nil {
		c.report.add(item.kept("it is not known which changes have merged: " + err.Error()))
		return nil
	}
	for _, f := range old {
		if !merged[f.ID] {
			byOwner[f.FeatureID] = append(byOwner[f.FeatureID], f.ID)
		}
	}
	if len(byOwner) == 0 {
		return nil
	}
	listers := map[string][]string{}
	err = c.Store.Features().Each(ctx, func(feature state.Feature) {
		for _, id := range feature.FindingIDs {
			listers[id] = append(listers[id], feature.ID)
		}
	})
	count := 0
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		if err == nil {
			err = c.expireFindingsOf(ctx, owner, byOwner[owner], listers, func(f *state.Finding) {
				item.Bytes, count = item.Bytes+recordSize(f), count+1
			})
		}
	}
	if count > 0 {
		c.report.add(item.removed(fmt.Sprintf("%d of changes that never merged, with no triage and no report for over %s", count, span(c.KeepRuns))))
	}
	if err != nil {
		return fmt.Errorf("expire the findings: %w", err)
	}
	return nil
}

// mayExpire reports whether an old finding holds only with a change, and nobody has worked on it.
func (c *collector) mayExpire(f *state.Finding) bool {
	updated, dated := f.UpdatedAt.Time()
	return dated && c.now.Sub(updated) > c.KeepRuns && len(f.LinkedPatchAttemptIDs) == 0 &&
		len(f.Sightings) > 0 && !slices.ContainsFunc(f.Sightings, func(s state.Grounds) bool { return !s.Change }) &&
		!slices.ContainsFunc(f.History, func(d state.Decision) bool { return d.Kind == state.DecisionTriage }) &&
		!findings.IsDismissal(f.Status) && !c.Tracked[path.Join("findings", f.ID+".json")]
}

// expireFindingsOf works under the lease that a review commits under, and leaves a busy feature for next time.
func (c *collector) expireFindingsOf(ctx context.Context, owner string, ids []string, listers map[string][]string, expired func(*state.Finding)) (err error) {
	if c.Apply && owner != "" {
		lease, claimErr := c.Store.ClaimFeature(ctx, owner, c.runID)
		if _, busy := errors.AsType[*state.LockedError](claimErr); busy {
			return nil
		}
		if claimErr == nil {
			defer func() { err = errors.Join(err, lease.Release(ctx)) }()
		} else if !errors.Is(claimErr, state.ErrNotFound) {
			return claimErr
		}
	}
	for _, id := range ids {
		f, err := c.Store.Findings().Get(ctx, id)
		if err != nil || !c.mayExpire(&f) {
			continue // Someone has removed, reported or triaged it since.
		}
		if c.Apply {
			// A feature that lists a missing finding would be due again, so the list goes first.
			err = c.Store.Features().Upsert(ctx, listers[id], func(_ string, feature *state.Feature) error {
				feature.FindingIDs = slices.DeleteFunc(feature.FindingIDs, func(listed string) bool { return listed == id })
				for _, status := range []*state.FeatureStatus{&feature.Status, &feature.StatusBeforeClaim} {
					if len(feature.FindingIDs) == 0 && *status == state.FeatureNeedsFix {
						*status = state.FeatureReviewed
					}
				}
				return nil
			})
			if err == nil {
				err = c.Store.Findings().Delete(ctx, id)
			}
		}
		if err != nil {
			return err
		}
		expired(&f)
	}
	return nil
}
