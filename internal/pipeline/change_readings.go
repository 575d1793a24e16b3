package pipeline

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// readerOf identifies a lane with all that it is told, whatever the code.
func (c *Change) readerOf(l *lane) string {
	return text.ShortDigest(l.client.Identity(), l.guidance, c.pipeline.Guidance)
}

func (c *Change) readOf(l *lane, wanted []*change.Unit, skip string) map[*change.Unit][]*findings.Reading {
	return c.Round.Record.ReadOf(wanted, c.Round.Units, findings.Demand{Reader: c.readerOf(l), Rules: c.ruleDigests, Fresh: c.options.Fresh, Skip: skip})
}

// due returns those of wanted that a lane must be asked about. Readings of the head skip do not count.
func (c *Change) due(l *lane, wanted []*change.Unit, skip string) map[*change.Unit]bool {
	read, due := c.readOf(l, wanted, skip), map[*change.Unit]bool{}
	var forced []*change.Unit
	if l == c.pipeline.Lanes.models()[0] {
		forced = c.unitsOfEdited()
	}
	for _, unit := range wanted {
		if read[unit] == nil || slices.Contains(forced, unit) {
			due[unit] = true
		}
	}
	return due
}

// unitsOfEdited returns the units to ask about for the sake of open findings, although nothing near them is due: the base
// may have edited their lines, a round was cut short before it could ask twice, or a push went back to code that has been read.
func (c *Change) unitsOfEdited() (units []*change.Unit) {
	if !c.ReadsUnits() || len(c.Round.Units) == 0 {
		return nil
	}
	edited := slices.DeleteFunc(c.unsettled(c.before), func(candidate findings.Candidate) bool {
		return candidate.Unsettled != findings.Edited && (candidate.IsNew || !c.Round.HasMovedOn(&candidate.Finding))
	})
	if len(edited) == 0 {
		return nil
	}
	all := slices.Concat(c.Round.Units, c.Round.TakenBack)
	read := c.readOf(c.pipeline.Lanes.models()[0], all, "")
	for _, candidate := range edited {
		path, own := findings.CitedPath(&candidate.Finding), c.Round.UnitsOf(&candidate.Finding)
		if slices.ContainsFunc(all, func(unit *change.Unit) bool {
			return read[unit] == nil && (unit.Path == path || slices.Contains(own, unit) || candidate.Unsettled != findings.Edited)
		}) {
			continue
		}
		if len(own) == 0 {
			own = c.Round.Units[:1]
		}
		units = append(units, own...)
	}
	return units
}

// unfinishedHead returns the head, if the last round had it too and did not read all of it.
func (c *Change) unfinishedHead() string {
	rounds, head := c.Round.Record.Rounds, c.pipeline.Stored.Version.Commit
	if last := len(rounds) - 1; last >= 0 && rounds[last].State == "" && rounds[last].Head == head && rounds[last].Base == c.Round.Diff.Base {
		return head
	}
	return ""
}

// checkReadings marks the readings and the second passes for which code outside the change has changed.
func (c *Change) checkReadings(ctx context.Context) {
	s, round := c.pipeline.Session, c.Round
	present := findings.DigestsOf(findings.CodeUnits(slices.Concat(round.Units, round.TakenBack)))
	isGone, differs := func(mark string) bool { return !c.code.Has(mark) }, map[string]bool{}
	round.Outdated = map[string]bool{}
	for _, finding := range round.Record.Findings {
		if check := finding.Verification; check != nil && check.Saw != "" {
			round.Outdated[finding.ID] = slices.ContainsFunc(strings.Split(check.Saw, "\n"), isGone)
		}
	}
	for i := range round.Record.Readings {
		reading := &round.Record.Readings[i]
		if !c.ReadsUnits() || reading.Head == c.pipeline.Stored.Version.Commit || !reading.ListsAny(present) {
			continue
		}
		for j, file := range reading.Files {
			reading.Files[j].Outdated = slices.ContainsFunc(file.Shown, isGone)
		}
		hasAppeared := func(drop state.Drop) bool { return c.pipeline.Map.Snapshot.Has(drop.Path) }
		reading.Outdated = slices.ContainsFunc(reading.LookedUp, isGone) || slices.ContainsFunc(reading.Dropped, hasAppeared)
		if reading.Outdated || reading.Base == s.Base() {
			continue
		}
		var sought []string
		if !reading.ByAgent {
			sought = slices.Concat(reading.Sought, c.namesAtFault(reading))
			if len(sought) == 0 {
				continue
			}
		}
		key := text.DigestOf(append([]string{reading.Base}, sought...)...)
		if _, known := differs[key]; !known {
			differs[key] = history.CodeDiffers(ctx, s.Checkout, reading.Base, s.Base(), sought)
		}
		reading.Outdated = differs[key]
	}
}

// namesAtFault returns the names of a reading's declarations that cause an open finding. The base may fix it where it uses those.
func (c *Change) namesAtFault(reading *findings.Reading) (names []string) {
	for i := range c.Round.Record.Findings {
		if finding := &c.Round.Record.Findings[i]; findings.NeedsAttention(finding) {
			for _, unit := range c.Round.UnitsOf(finding) {
				if unit.Name != "" && reading.ListsAny(map[string]bool{unit.Digest: true}) {
					names = append(names, unit.Name)
				}
			}
		}
	}
	return names
}

// basis identifies the change's code with the round that last read any of it. forced is what this round reads although it has been read.
func (c *Change) basis(forced []*change.Unit) string {
	code, last := findings.CodeUnits(c.Round.Units), state.Timestamp(c.Round.Diff.Base)
	if c.ReadsUnits() {
		last = ""
		for _, l := range c.pipeline.Lanes.models() {
			read := c.readOf(l, code, "")
			for _, unit := range code {
				if read[unit] == nil || slices.Contains(forced, unit) {
					last = c.Round.At
				} else {
					last = max(last, read[unit][0].At)
				}
			}
		}
	}
	return text.ShortDigest(findings.StateOf(code), string(last))
}

// AddReadings adds to the record what a task's answers were about. A unit counts only if all the questions that showed it were answered.
func (c *Change) AddReadings(out *Outcome) {
	type laneUnit struct {
		lane *lane
		unit *change.Unit
	}
	failed := map[laneUnit]bool{}
	questions := slices.DeleteFunc(slices.Clone(out.questions), func(q *Question) bool { return q.group == nil })
	for _, q := range questions {
		for _, unit := range q.group.Units() {
			failed[laneUnit{q.lane, unit}] = failed[laneUnit{q.lane, unit}] || q.err != nil && q.pass == 0
		}
	}
	added := &findings.Record{}
	for _, q := range questions {
		if q.err == nil {
			units := slices.DeleteFunc(q.group.Units(), func(unit *change.Unit) bool { return failed[laneUnit{q.lane, unit}] })
			added.Readings = append(added.Readings, c.readingOf(q, units))
		}
	}
	c.Round.Record.Merge(added)
}

func (c *Change) readingOf(q *Question, units []*change.Unit) findings.Reading {
	reading := findings.Reading{
		ID: q.Call.Key[:16], At: c.Round.At, Reader: c.readerOf(q.lane), Head: c.pipeline.Session.Head.Commit, Base: c.Round.Diff.Base,
		Fresh: c.options.Fresh, By: q.reviewer(), Dropped: q.unplaced,
	}
	byPath, hasCode := map[string][]string{}, len(findings.CodeUnits(units)) > 0
	for _, unit := range units {
		byPath[unit.Path] = append(byPath[unit.Path], unit.Digest)
	}
	var shown map[string][]string
	if hasCode {
		shown, reading.ByAgent = c.code.OutsideFor(q.group), q.lane.client.ReadsCheckout()
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		reading.Files = append(reading.Files, findings.FileReading{Rules: c.ruleDigests[path], Units: byPath[path], Shown: shown[path]})
	}
	for _, lookup := range q.Call.Answer.Lookups {
		for _, span := range lookup.Shown {
			if hasCode {
				reading.LookedUp = append(reading.LookedUp, c.code.OutsideAt(span.Path, span.Start, span.End)...)
			}
		}
		if hasCode {
			reading.Sought = append(reading.Sought, lookup.Sought...)
		}
	}
	reading.LookedUp = slices.Compact(slices.Sorted(slices.Values(reading.LookedUp)))
	return reading
}

// Coverage says which readings cover the change now.
type Coverage struct {
	// ByPath holds the readings of each file, and All each of them once.
	ByPath map[string][]*findings.Reading
	All    []*findings.Reading
	// IsComplete is set if every lane has read every unit.
	IsComplete bool
}

// Coverage consults the record.
func (c *Change) Coverage() Coverage {
	coverage := Coverage{ByPath: map[string][]*findings.Reading{}, IsComplete: c.ReadsUnits()}
	if !c.ReadsUnits() {
		return coverage
	}
	wanted, seen := slices.Concat(c.Round.Units, c.Round.TakenBack), map[*findings.Reading]bool{}
	for _, l := range c.pipeline.Lanes.models() {
		read := c.readOf(l, wanted, "")
		for _, unit := range wanted {
			coverage.IsComplete = coverage.IsComplete && read[unit] != nil
			for _, reading := range read[unit] {
				if !slices.Contains(coverage.ByPath[unit.Path], reading) {
					coverage.ByPath[unit.Path] = append(coverage.ByPath[unit.Path], reading)
				}
				if !seen[reading] {
					seen[reading], coverage.All = true, append(coverage.All, reading)
				}
			}
		}
	}
	return coverage
}

// Summary returns what the reviewers say that the change does. Of a change in several parts, each has an equal share.
// It is empty if the record has one and this round read less than half of the change.
func (c *Change) Summary(out *Outcome) string {
	const maxBytes = 1400
	var parts []string
	read, described := map[*change.Unit]bool{}, map[string]bool{}
	for _, q := range out.questions {
		if q.group != nil {
			for _, unit := range q.group.Units() {
				read[unit] = true
			}
		}
		// Each lane reads the same parts.
		if q.err == nil && q.Call.Answer.Summary != "" && !described[q.code] && !slices.Contains(parts, q.Call.Answer.Summary) {
			described[q.code], parts = true, append(parts, q.Call.Answer.Summary)
		}
	}
	if c.ReadsUnits() && 2*len(read) < len(c.Round.Units) && c.Round.Record.Summary() != "" {
		return ""
	}
	for i, part := range parts {
		if first, _, found := strings.Cut(part, ". "); found && len(parts) > 1 {
			part = first + "."
		}
		parts[i] = text.Clip(part, maxBytes/len(parts))
	}
	return strings.Join(parts, " ")
}
