package findings

import (
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/state"
)

const (
	// maxCauses bounds the units that stand for a whole change, and maxCauseLines the lines that stand for one unit.
	maxCauses     = 12
	maxCauseLines = 4
)

// sightingOf ties a report to the code that it cites and to what in the change causes it.
func (r *Round) sightingOf(c *Candidate) state.Grounds {
	finding := &c.Finding
	sighting := r.head.Grounds(finding.Severity)
	sighting.Change, sighting.Preexisting = true, c.Existing
	sighting.Answer, sighting.Reviewer, sighting.ByTool = c.From.Answer, c.From.Reviewer, c.From.isByTool()
	r.markCauses(&sighting, finding.Evidence, c.From.Paths)
	return sighting
}

// markCauses marks the changed lines that evidence cites. If it cites none, any part of the change may be the cause.
// asked are the files that the reviewer was asked about, and come first among those.
func (r *Round) markCauses(sighting *state.Grounds, evidence []state.Evidence, asked []string) {
	isFirstInChange := false
	for i, piece := range evidence {
		start, end := linesOf(piece)
		changed, isChanged := r.Diff.Change(piece.Path)
		isCause := isChanged && touches(changed, start, end)
		if i == 0 || isCause && !isFirstInChange {
			sighting.Cited = append(sighting.Cited, r.head.file(piece.Path).passageAt(start, end))
		}
		if isCause {
			isFirstInChange = isFirstInChange || i == 0
			if !r.markChangeAt(sighting, piece, false) {
				r.markChangeAt(sighting, piece, true)
			}
			sighting.Causes = union(sighting.Causes, r.causesAt(piece), strings.Compare)
		}
	}
	if len(sighting.Causes) == 0 {
		sighting.Causes = r.allCauses()
	}
	if len(sighting.Added) > 0 {
		return
	}
	if len(asked) == 0 {
		asked = r.Diff.Paths()
	}
	sighting.Sampled = len(asked) > maxMarks
	for _, path := range asked[:min(len(asked), maxMarks)] {
		Mark(sighting, r.editsSince(r.Diff.Base, path))
	}
}

// causesAt returns what stands for the change at some evidence, however it is later edited or renamed.
func (r *Round) causesAt(piece state.Evidence) (causes []string) {
	start, end := linesOf(piece)
	for _, unit := range r.Units {
		if unit.Path == piece.Path && unit.End > 0 && unit.Start <= end && start <= unit.End {
			causes = append(causes, r.causesOf(unit)...)
		}
	}
	if len(causes) == 0 || len(causes) > maxCauses {
		return []string{change.PlaceOfFile(piece.Path)}
	}
	return causes
}

func (r *Round) causesOf(unit *change.Unit) []string {
	causes := []string{unit.Place}
	for _, line := range unit.Lines {
		if r.lineUses[line] == 1 && len(causes) <= maxCauseLines {
			causes = append(causes, line)
		}
	}
	return causes
}

// allCauses returns what stands for the whole change. A large one has nothing, and so is never taken out.
func (r *Round) allCauses() (causes []string) {
	code := CodeUnits(r.Units)
	if len(code) > 0 && len(code) <= maxCauses {
		for _, unit := range code {
			causes = append(causes, r.causesOf(unit)...)
		}
		return causes
	}
	for _, path := range r.Diff.Paths() {
		if len(code) == 0 || !mapper.IsProse(path) {
			causes = append(causes, change.PlaceOfFile(path))
		}
	}
	if len(causes) > maxMarks {
		return nil
	}
	return causes
}

// refreshMarks adds a sighting if the change no longer has the lines by which the last one knows it.
// So the finding, or its dismissal, is recognised in the branch that the change merges into.
func (r *Round) refreshMarks(c *Candidate) {
	var last state.Grounds
	if sightings := c.facts.Sightings; len(sightings) > 0 {
		last = sightings[len(sightings)-1]
	}
	if len(last.Cited) > 0 && r.head.hasAll(last.Added) {
		return
	}
	next := r.head.Grounds(c.facts.Severity)
	next.Change, next.Answer, next.Reviewer, next.ByTool, next.Preexisting = true, last.Answer, last.Reviewer, last.ByTool, last.Preexisting
	r.markCauses(&next, c.Finding.Evidence[:min(1, len(c.Finding.Evidence))], nil)
	if len(last.Cited) > 1 || len(last.Cited) > 0 && IsDismissal(c.Finding.Status) {
		next.Cited, next.Causes = last.Cited, last.Causes
	}
	c.Steps, c.facts.UpdatedAt = last.Steps, r.At
	r.addSighting(c, next)
}

// UnitsOf returns the units that cause a finding of the change, or that lie in its file.
func (r *Round) UnitsOf(f *state.Finding) []*change.Unit {
	return slices.DeleteFunc(slices.Clone(r.Units), func(unit *change.Unit) bool {
		return !slices.ContainsFunc(f.Sightings, func(s state.Grounds) bool {
			return slices.Contains(s.Causes, unit.Place) || len(s.Causes) == 0 && unit.Path == CitedPath(f)
		})
	})
}
