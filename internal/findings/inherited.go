package findings

import (
	"cmp"
	"slices"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/state"
)

// inheritance finds the findings of the base.
type inheritance struct {
	byID  map[string]*Inherited
	index *anchor.Index
}

func (r *Round) inheritance() inheritance {
	base := inheritance{map[string]*Inherited{}, anchor.NewIndex(r.head.Files, nil)}
	for i := range r.Inherited {
		base.byID[r.Inherited[i].Stored.ID] = &r.Inherited[i]
		base.index.Add(*r.Inherited[i].Stored)
	}
	return base
}

// match returns the finding that a claim names, or that has its lines and similar words, or nil.
func (base inheritance) match(claim answer.Finding) *Inherited {
	if old := base.byID[string(claim.SameAs)]; old != nil || len(base.byID) == 0 {
		return old
	}
	return base.byID[base.index.IdentifyStrictly([][]answer.Finding{{claim}})[0].ID]
}

// excuses reports whether a finding of the base covers a report of it. It does not cover one that is
// graver, or one that cites a line of the change and is not called older than the change.
func (r *Round) excuses(old *Inherited, claim *answer.Finding) bool {
	return claim.Severity.Rank() >= old.Severity.Rank() && (claim.Preexisting || !TouchesChange(claim.Evidence, r.Diff, r.head.Files))
}

// laterExcuse returns the finding of the base that covers an open one of the change, or nil. The base may have been reviewed since.
func (r *Round) laterExcuse(c *Candidate, base inheritance) *Inherited {
	citesCause := slices.ContainsFunc(c.Finding.Sightings, func(s state.Grounds) bool { return len(s.Cited) > 1 })
	if !c.Finding.Status.Unresolved() || citesCause || c.Upheld {
		return nil
	}
	claim := ClaimOf(&c.Finding)
	if old := base.match(claim); old != nil && !old.IsDismissed && r.excuses(old, &claim) {
		return old
	}
	return nil
}

// judgeInherited returns a finding of the base as the change leaves it, or false if it is not worth listing. words may be nil.
func (r *Round) judgeInherited(inherited *Inherited, words *said) (Candidate, bool) {
	words = cmp.Or(words, &said{})
	c := Candidate{Finding: inherited.Current, Existing: true}
	switch {
	case words.report != nil:
		c.From, c.Steps = words.report.From, words.report.Steps
		c.Note("It does not gate: the base has it, and it is no graver here.")
		if !inherited.IsDismissed && !IsDismissal(c.Finding.Status) {
			c.Finding.Status = state.FindingOpen
		}
	case !inherited.IsDismissed && c.Finding.Status.Unresolved() && !words.holds:
		if grounds, why := r.differenceIn(words.fixed, inherited.Stored, since{commit: r.Diff.Base}); grounds != nil {
			c.facts = new(*inherited.Stored)
			r.decide(&c, state.DecisionReview, state.FindingFixed, grounds, why)
			c.Finding.Status, c.Finding.History = state.FindingFixed, c.facts.History
		}
	}
	c.Existing = c.Finding.Status != state.FindingFixed
	return c, inherited.Holds && !inherited.IsDismissed || !c.Existing || c.From != nil
}
