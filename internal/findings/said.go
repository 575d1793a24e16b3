package findings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/state"
)

// said is what the answers of a round say of one finding.
type said struct {
	// report is nil unless the finding was reported. isNew is set if it was not known.
	report *Candidate
	isNew  bool
	// listedIn holds the passes in which a question listed it.
	listedIn        []int
	holds           bool
	fixed, reopened []answer.Statement
}

// sayings holds what was said, by the id of each finding.
type sayings map[string]*said

func (s sayings) of(id string) *said {
	if s[id] == nil {
		s[id] = &said{}
	}
	return s[id]
}

// addReport keeps the gravest report of a finding, and calls it older than the change only if all do.
func (s sayings) addReport(id string, c Candidate) {
	words := s.of(id)
	if other := words.report; other != nil {
		lanes, existing := union(other.Finding.Lanes, c.Finding.Lanes, strings.Compare), other.Existing && c.Existing
		if WorstFirst(*other, c) <= 0 {
			c = *other
		}
		c.Finding.Lanes, c.Existing = lanes, existing
	}
	words.report = &c
}

// gather sorts reports and statements by the finding that each is about.
func (r *Round) gather(reports []Report, base inheritance) sayings {
	all, reports := sayings{}, slices.Clone(reports)
	for i := range reports {
		report := &reports[i]
		restated := r.takeStatements(all, report, base)
		claims := slices.Concat(report.Findings, restated)
		report.Findings = nil
		// An answer reports no problem twice, so two of its findings are never the same earlier one.
		isTaken, reported := map[state.OptionalString]bool{}, len(claims)-len(restated)
		for at, claim := range claims {
			if !slices.Contains(report.Listed, string(claim.SameAs)) && !r.isRewordedEdit(&claim) || at < reported && isTaken[claim.SameAs] {
				claim.SameAs = ""
			}
			isTaken[claim.SameAs] = true
			if report.isByTool() {
				claim.Preexisting = !TouchesChange(claim.Evidence, r.Diff, r.head.Files)
			}
			if id := string(claim.SameAs); r.own.Has(id) {
				match := r.own.Index.IdentifyStrictly([][]answer.Finding{{claim}})[0]
				match.From = []int{i}
				c := r.candidateOf(match, reports)
				c.Note("The reviewer says that it is this finding.")
				all.addReport(id, c)
			} else {
				report.Findings = append(report.Findings, claim)
			}
		}
	}
	for _, match := range r.own.Index.IdentifyStrictly(findingsOf(reports)) {
		c := r.candidateOf(match, reports)
		old := base.match(match.Finding)
		isExcused := old != nil && r.excuses(old, &match.Finding)
		switch {
		case r.own.Has(match.ID):
			c.Note("It is a finding that was known: it cites the same lines in similar words.")
			all.addReport(match.ID, c)
		case isExcused && (old.Holds || old.IsDismissed):
			all.addReport(old.Stored.ID, c)
		default:
			// A finding of the base whose lines the change edits lives on as an existing one of the change.
			c.Existing = c.Existing || isExcused
			all.addReport(match.ID, c)
			all[match.ID].isNew = true
			if old != nil {
				all.of(old.Stored.ID).holds = true
			}
		}
	}
	return all
}

// candidateOf believes that a problem is older than the change only if it cites no added line.
func (r *Round) candidateOf(match anchor.Match, reports []Report) Candidate {
	c := newCandidate(match, reports)
	c.Finding.Replacement = string(match.Finding.Replacement)
	c.Existing = c.Existing && !citesAddedLine(c.Finding.Evidence, r.Diff)
	return c
}

// isRewordedEdit gives a claim the id of the open finding with its title and file whose lines were edited, if there is one.
// That spares a second question for a reviewer that repeats findings and names no id.
func (r *Round) isRewordedEdit(claim *answer.Finding) bool {
	for i := range r.Record.Findings {
		stored := &r.Record.Findings[i]
		if !strings.EqualFold(stored.Title, claim.Title) || len(claim.Evidence) == 0 || CitedPath(stored) != claim.Evidence[0].Path {
			continue
		}
		if finding, place := r.standing(stored); !place.isFound && finding.Status.Unresolved() {
			claim.SameAs = state.OptionalString(stored.ID)
			return true
		}
	}
	return false
}

// takeStatements notes what an answer says of the findings that its question listed. It returns as new claims
// those that need a place in the present code: what holds on edited lines, and a dismissal of the base that is defeated.
func (r *Round) takeStatements(all sayings, report *Report, base inheritance) (claims []answer.Finding) {
	for _, id := range report.Listed {
		all.of(id).listedIn = union(all.of(id).listedIn, []int{report.Pass}, cmp.Compare)
	}
	for _, statement := range report.Earlier {
		if !slices.Contains(report.Listed, statement.ID) {
			continue
		}
		words, old := all.of(statement.ID), base.byID[statement.ID]
		switch {
		case statement.Status == answer.Fixed:
			words.fixed = append(words.fixed, statement)
		case statement.Status == answer.Reopened && old != nil && old.IsDismissed:
			if grounds, _ := r.differenceIn([]answer.Statement{statement}, old.Stored, since{commit: r.Diff.Base}); grounds != nil {
				claim := ClaimOf(&old.Current)
				claim.Evidence = slices.Concat(claim.Evidence[:min(1, len(claim.Evidence))], statement.Evidence)
				claim.Reasoning = "This was dismissed, and the reason no longer holds: " + statement.Explanation + "\n\n" + claim.Reasoning
				claims = append(claims, claim)
			}
		default:
			words.holds = true
			if statement.Status == answer.Reopened {
				words.reopened = append(words.reopened, statement)
			}
			if stored, isOwn := r.own.Get(statement.ID); isOwn {
				claims = append(claims, r.movedClaim(stored, statement)...)
			}
		}
	}
	return claims
}

// movedClaim returns an open finding at the place where a reviewer says that it holds, if its lines were edited.
func (r *Round) movedClaim(stored *state.Finding, statement answer.Statement) []answer.Finding {
	finding, place := r.standing(stored)
	if !place.isEdited || !finding.Status.Unresolved() {
		return nil
	}
	claim := ClaimOf(&finding)
	claim.SameAs, claim.Preexisting = state.OptionalString(stored.ID), true
	cited := slices.DeleteFunc(slices.Clone(statement.Evidence), func(piece state.Evidence) bool { return piece.StartLine == 0 })
	if place.isFound {
		cited = slices.Concat(claim.Evidence[:1], cited)
	}
	if len(cited) > 0 {
		claim.Evidence = cited
	} else if len(claim.Evidence) > 0 {
		// Its old line numbers are the best that is known.
		claim.Evidence = []state.Evidence{{Path: claim.Evidence[0].Path, StartLine: claim.Evidence[0].StartLine, EndLine: claim.Evidence[0].EndLine}}
	}
	return []answer.Finding{claim}
}
