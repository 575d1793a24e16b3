package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/state"
)

// clearFixed records as fixed the earlier findings that a finished review of the change no longer reports.
func (r *run) clearFixed(ctx context.Context) error {
	if r.selected.project != "" || r.options.Features != nil || len(r.session.Scope.Paths) > 0 || r.monitor.isHalted() ||
		slices.ContainsFunc(r.selected.all(), func(j *job) bool { return !j.covered }) {
		return nil
	}
	// mentioned holds the ids of what was reported, and the titles of what was reported and not kept.
	mentioned, reminded := map[string]bool{}, map[string]bool{}
	for _, j := range r.selected.all() {
		for _, reported := range j.judged.reported {
			mentioned[reported.Finding.ID] = true
		}
		for _, drop := range j.judged.dropped {
			mentioned[drop.Title] = true
		}
	}
	for _, q := range r.answered {
		for _, id := range q.call.Answer.Reminded {
			reminded[id] = true
		}
	}
	for _, earlier := range r.earlier {
		f := &earlier.current
		if mentioned[f.ID] || mentioned[f.Title] || !findings.NeedsAttention(f) || isUpheld(r.known, f) || !r.hasLookedAgain(&earlier, reminded[f.ID]) {
			continue
		}
		if err := r.recordFixed(ctx, &earlier); err != nil {
			return fmt.Errorf("record finding %s as fixed: %w", f.ID, err)
		}
	}
	return nil
}

// hasLookedAgain reports whether this run would have reported an earlier finding if it still held.
func (r *run) hasLookedAgain(e *earlierFinding, reminded bool) bool {
	path := findings.CitedPath(&e.current)
	_, changed := r.session.Diff.Change(path)
	isOwn := e.own != nil && (e.own.Change || changed)
	if _, unread := r.changeGaps()[path]; unread {
		return false
	}
	if !e.holds {
		return isOwn
	}
	for _, name := range e.current.Lanes {
		i := slices.IndexFunc(r.lanes.all, func(l *lane) bool { return l.name == name })
		if i < 0 || r.lanes.all[i].client != nil && !reminded || r.lanes.all[i].client == nil && !changed {
			return false
		}
	}
	return reminded || len(e.current.Lanes) > 0
}

// changeGaps returns the changes that no question showed, by path.
func (r *run) changeGaps() map[string]change.Gap {
	if r.reader.change == nil {
		return nil
	}
	return r.reader.change.gaps
}

// recordFixed ties the decision to what has changed since the finding was reported, so that it holds nowhere else.
func (r *run) recordFixed(ctx context.Context, e *earlierFinding) error {
	s, view, path := r.session, r.known.View, findings.CitedPath(&e.current)
	grounds := view.Grounds(e.current.Severity)
	grounds.Change = true
	if since := cmp.Or(e.own, &state.Grounds{Commit: s.Base()}).Commit; since != "" {
		findings.Mark(&grounds, s.EditsSince(ctx, view, since, path))
	}
	stored, err := s.Store.Findings().Update(ctx, e.current.ID, func(f *state.Finding) error {
		if len(f.History) == len(e.current.History) { // Or else someone has decided since.
			findings.Decide(f, view.Tree, state.Decision{
				RunID: state.OptionalString(r.id), Kind: state.DecisionRevalidate, Status: state.FindingFixed, Grounds: &grounds,
				Reasoning: "A finished review of a change to this code no longer reports it.",
			})
		}
		return nil
	})
	if errors.Is(err, state.ErrNotFound) {
		return nil
	}
	if err == nil {
		r.known.Add(stored)
		if stored.FeatureID != "" {
			s.RefreshFeature(ctx, r.checkoutMap.Snapshot, stored.FeatureID)
		}
	}
	return err
}
