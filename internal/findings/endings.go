package findings

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// silencesToEnd is how often a reviewer must pass over a finding whose lines were edited.
const silencesToEnd = 2

// isToolsAlone reports whether only linters and the built-in checks have reported a finding.
func isToolsAlone(f *state.Finding) bool {
	return len(f.Sightings) > 0 && !slices.ContainsFunc(f.Sightings, func(s state.Grounds) bool { return !s.ByTool }) ||
		slices.Equal(f.Lanes, []string{BuiltinLane})
}

// endIfReason ends an open finding that was not reported again, if there is a reason to. Silence alone is none.
func (r *Round) endIfReason(c *Candidate, before *state.Finding, place whereabouts, words *said, finished []string) {
	facts, grounds := c.facts, r.head.Grounds(before.Severity)
	end := func(grounds *state.Grounds, why string) {
		r.decide(c, state.DecisionReview, state.FindingFixed, grounds, why)
	}
	for _, s := range facts.Sightings {
		grounds.Causes = union(grounds.Causes, s.Causes, strings.Compare)
	}
	isInChange := place.isFound && TouchesChange(before.Evidence[:min(1, len(before.Evidence))], r.Diff, r.head.Files)
	isTakenOut := !r.IsNarrowed && !isInChange && !words.holds && len(grounds.Causes) > 0 && !r.head.hasAnyCause(grounds.Causes)
	if rejectedFix(facts) != nil {
		isTakenOut, place.isEdited = false, false // A person has seen those edits, so only a newer one ends it.
	}
	switch {
	case isTakenOut && place.isFound && r.head.Sighting(facts) != nil && r.isInBase(facts):
		c.Existing = true
		return
	case isTakenOut && !r.hasNewCode():
		end(&grounds, "What caused it was taken out of the change.")
		return
	case isTakenOut:
		place.isEdited = true // It may only have been renamed, and the reviewer must say.
	default:
		grounds.Causes = nil
	}
	if isToolsAlone(facts) {
		ran := func(lane string) bool {
			return slices.Contains(finished, lane) || place.isEdited && !slices.Contains(r.Lanes, lane)
		}
		if !slices.ContainsFunc(facts.Lanes, func(lane string) bool { return !ran(lane) }) {
			end(&grounds, "The tool that reported it no longer does.")
		}
		return
	}
	if words.holds || IsRefuted(before) {
		return
	}
	fix, why := r.differenceIn(words.fixed, before, sinceOf(facts))
	switch {
	case fix != nil:
		end(fix, why)
	case place.isEdited && len(words.listedIn) >= silencesToEnd:
		for _, s := range facts.Sightings {
			gone := slices.DeleteFunc(slices.Clone(s.Cited), func(mark string) bool { return r.head.hasAll([]string{mark}) })
			grounds.Removed = union(grounds.Removed, gone, strings.Compare)
		}
		end(&grounds, "The lines that it cites were edited, and the reviewer, asked twice, no longer finds it.")
	case place.isEdited:
		c.Unsettled = Edited
	case len(words.listedIn) == 0:
		c.Unsettled = NotListed
	}
}

// hasNewCode reports whether the change has code that its last complete round did not.
func (r *Round) hasNewCode() bool {
	before := DigestsOf(cmp.Or(r.Record.Last, &LastRound{}).Units)
	return slices.ContainsFunc(r.Units, func(unit *change.Unit) bool { return unit.IsCode && !before[unit.Digest] })
}

// HasMovedOn reports whether the change's code differs from that of its last complete round, and from each on which a finding was reported.
func (r *Round) HasMovedOn(f *state.Finding) bool {
	last := r.Record.Last
	return last != nil && !maps.Equal(DigestsOf(last.Units), DigestsOf(CodeUnits(r.Units))) &&
		!slices.ContainsFunc(f.Sightings, func(s state.Grounds) bool { return r.head.isTree(s.Tree) })
}

// isInBase reports whether the lines that caused a finding are still there, as when a parent branch has merged.
func (r *Round) isInBase(f *state.Finding) bool {
	return r.head.hasMost(f.Sightings[len(f.Sightings)-1].Added)
}

// reopenIfDefeated ends a dismissal if the reviewer cites a difference that defeats its reason.
func (r *Round) reopenIfDefeated(c *Candidate, before *state.Finding, words *said) {
	if grounds, why := r.differenceIn(words.reopened, before, sinceOf(before)); grounds != nil {
		r.decide(c, state.DecisionReview, state.FindingOpen, grounds, why)
	}
}

// since is the version that a reviewer's evidence must differ from.
type since struct {
	commit string
	at     state.Timestamp
}

// rejectedFix returns the last fix that a person answered by opening the finding again, or nil.
func rejectedFix(f *state.Finding) *state.Decision {
	for i := len(f.History) - 1; i > 0; i-- {
		fix, next := &f.History[i-1], &f.History[i]
		if fix.Status == state.FindingFixed && fix.Grounds != nil && next.Kind == state.DecisionTriage && next.Status == state.FindingOpen {
			return fix
		}
	}
	return nil
}

// sinceOf returns the version on which a finding was dismissed, or else that of a fix which a person rejected, or else the one on which it was opened.
func sinceOf(f *state.Finding) since {
	opened := since{at: f.CreatedAt}
	if len(f.Sightings) > 0 {
		opened.commit = f.Sightings[0].Commit
	}
	if fix := rejectedFix(f); fix != nil {
		opened = since{commit: fix.Grounds.Commit, at: fix.CreatedAt}
	}
	for _, d := range slices.Backward(f.History) {
		if IsDismissal(f.Status) && d.Status == f.Status && d.Kind != state.DecisionStanding && d.Grounds != nil {
			return since{commit: d.Grounds.Commit, at: d.CreatedAt}
		}
	}
	return opened
}

// Comparisons returns, by commit, the paths whose earlier content [Round.Then] should hold for these reports.
func (r *Round) Comparisons(reports []Report) map[string][]string {
	wanted := map[string][]string{}
	for _, report := range reports {
		for _, statement := range report.Earlier {
			stored, isOwn := r.own.Get(statement.ID)
			if !isOwn || statement.Status == answer.Holds {
				continue
			}
			finding, _ := r.standing(stored)
			commit := sinceOf(&finding).commit
			for _, piece := range statement.Evidence {
				wanted[commit] = append(wanted[commit], piece.Path)
			}
		}
	}
	return wanted
}

// differenceIn returns grounds for the first statement whose evidence is a difference from an earlier version,
// and its explanation. Prose and comments are a difference only for a finding that is about those.
func (r *Round) differenceIn(statements []answer.Statement, f *state.Finding, from since) (*state.Grounds, string) {
	asProse := f.Category == state.CategoryDocsGap || slices.ContainsFunc(f.Sightings, func(s state.Grounds) bool {
		return len(s.Cited) > 0 && strings.Contains(strings.Fields(s.Cited[0])[0], "#")
	}) || mapper.IsProse(CitedPath(f))
	for _, statement := range statements {
		grounds, differs := r.head.Grounds(f.Severity), false
		for _, piece := range statement.Evidence {
			differs = r.markDifference(&grounds, piece, f, from, false) || asProse && r.markDifference(&grounds, piece, f, from, true) || differs
		}
		if differs {
			return &grounds, text.Clip(statement.Explanation, MaxNoteBytes)
		}
	}
	return nil, ""
}

func (r *Round) markDifference(grounds *state.Grounds, piece state.Evidence, f *state.Finding, from since, asProse bool) bool {
	mark := func(commit string) bool {
		edits := r.editsSince(commit, piece.Path)
		return len(edits) > 0 && edits[0].mark(grounds, &piece, asProse)
	}
	if from.commit == r.Diff.Base || r.Then[from.commit] != nil {
		return mark(from.commit)
	}
	// A force-push has taken that commit away. What was read by then tells which of the change's units are newer.
	start, end := linesOf(piece)
	isNewer := func(unit *change.Unit) bool {
		return unit.Path == piece.Path && unit.IsCode != asProse && (unit.End == 0 && start == 0 || unit.Start <= end && start <= unit.End) &&
			!r.Record.wasReadBy(unit, from.at)
	}
	file := r.head.file(piece.Path)
	isTakenBack := slices.ContainsFunc(r.TakenBack, func(unit *change.Unit) bool { return unit.Path == piece.Path })
	switch passage := file.passageAt(start, end); {
	case slices.ContainsFunc(f.Sightings, func(s state.Grounds) bool { return slices.Contains(s.Cited, passage) }):
		return false
	case isTakenBack || slices.ContainsFunc(r.Units, isNewer) && (asProse || start == 0 || file.hasCodeAt(start, end)):
		if !r.markChangeAt(grounds, piece, asProse) {
			grounds.Added = append(grounds.Added, passage)
		}
		return true
	default:
		return !TouchesChange([]state.Evidence{piece}, r.Diff, r.head.Files) && mark(r.Record.BaseOf(from.commit))
	}
}

// markChangeAt adds the marks of what the change does at some evidence, and reports whether it does anything there.
func (r *Round) markChangeAt(grounds *state.Grounds, piece state.Evidence, asProse bool) bool {
	edits := r.editsSince(r.Diff.Base, piece.Path)
	return len(edits) > 0 && edits[0].mark(grounds, &piece, asProse)
}

// editsSince compares a file with its version at a commit. It returns nothing if that is not known.
func (r *Round) editsSince(commit, path string) []*Edit {
	key := [2]string{commit, path}
	if r.edits[key] == nil {
		if changed, isChanged := r.Diff.Change(path); isChanged && commit == r.Diff.Base {
			r.edits[key] = editsOf(changed, r.head.Content(path))
		} else if before, isKnown := r.Then[commit][path]; isKnown {
			r.edits[key] = []*Edit{NewEdit(before, r.head.Content(path))}
		}
	}
	return r.edits[key]
}
