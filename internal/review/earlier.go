package review

import (
	"cmp"
	"slices"

	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// earlierFindings is the stored findings that bear on a change. They are hints to its
// reviewer and entries in its report, and never decide its verdict.
type earlierFindings []earlierFinding

// earlierFinding is from an earlier push of the change, or known at its base, or dismissed.
type earlierFinding struct {
	// current is the finding as it stands here. holds is false if its code or its cause is gone.
	current state.Finding
	holds   bool
	// own is its last sighting on this change, or nil.
	own *state.Grounds
	// atBase is set if it is open at the base.
	atBase bool
}

// findEarlier returns them worst first.
func findEarlier(rules *findings.Change, m *session.CheckoutMap) earlierFindings {
	near, _ := m.Near(rules.Diff)
	var all []earlierFinding
	for _, stored := range rules.Known.All() {
		if next, bears := relate(rules, stored, near); bears {
			all = append(all, next)
		}
	}
	slices.SortStableFunc(all, func(a, b earlierFinding) int { return a.current.Severity.Rank() - b.current.Severity.Rank() })
	return all
}

// relate reports whether a stored finding bears on the change. near holds the files of the features that it touches.
func relate(rules *findings.Change, stored *state.Finding, near map[string]bool) (e earlierFinding, bears bool) {
	isNear := near[findings.CitedPath(stored)] || slices.ContainsFunc(stored.Sightings, func(s state.Grounds) bool {
		return s.Change && (rules.IsOwnCommit(s.Commit) || slices.ContainsFunc(findings.MarkedPaths(&s), func(path string) bool { return near[path] }))
	})
	if !isNear || rules.Known.Forged[stored.ID] {
		return e, false
	}
	e.own = rules.OwnSighting(stored)
	if e.own == nil && rules.Known.View.IsOfAnotherBranch(stored) {
		return e, false
	}
	e.current, e.holds = rules.Known.Current(stored)
	e.atBase = !findings.IsDismissal(e.current.Status) && rules.IsKnownAtBase(stored, state.SeverityLow)
	return e, e.own != nil || e.atBase || e.holds && findings.IsDismissal(e.current.Status)
}

// concerns reports whether a group's reviewer is placed to say if the finding still holds.
func (e *earlierFinding) concerns(group *change.Group) bool {
	causes := []string{findings.CitedPath(&e.current)}
	for i := range e.current.Sightings {
		causes = append(causes, findings.MarkedPaths(&e.current.Sightings[i])...)
	}
	if !e.holds || len(e.current.Evidence) == 0 || !slices.ContainsFunc(group.Paths(), func(path string) bool { return slices.Contains(causes, path) }) {
		return false
	}
	cited := e.current.Evidence[0]
	return e.own != nil && e.own.Change || group.ShowsLine(cited.Path, int(cited.StartLine))
}

// hints returns what one lane is told of earlier findings on a group, and the ids of those in Earlier.
func (e earlierFindings) hints(l *lane, group *change.Group) (hints change.Hints, ids []string) {
	for _, next := range e {
		f := &next.current
		if len(f.Evidence) == 0 || mapper.LikelySecret(findings.CitedPath(f)) {
			continue
		}
		hint := change.HintFinding{
			Title: f.Title, Severity: string(f.Severity), Path: f.Evidence[0].Path, Line: int(f.Evidence[0].StartLine), Detail: f.Reasoning,
		}
		switch {
		case findings.IsDismissal(f.Status) && next.holds && slices.Contains(group.Shows(), hint.Path):
			if hint.Detail = ""; len(f.History) > 0 {
				last := f.History[len(f.History)-1]
				hint.Detail = string(cmp.Or(last.Note, last.Reasoning))
			}
			hints.Dismissed = append(hints.Dismissed, hint)
		case findings.NeedsAttention(f) && (len(f.Lanes) == 0 || slices.Contains(f.Lanes, l.name)) && next.concerns(group):
			hints.Earlier, ids = append(hints.Earlier, hint), append(ids, f.ID)
		}
	}
	return hints, ids
}
