package findings

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// Round judges the answers of one review of a change. Its verdict follows from the change's record,
// those answers, the code and what the base has. Nothing else that is stored has a say.
type Round struct {
	Record *Record
	RunID  string
	At     state.Timestamp
	Diff   *repo.Diff
	// Units is the whole change, and TakenBack what this push took out of it.
	Units, TakenBack []*change.Unit
	// IsNarrowed is set if the diff is only a part of the change.
	IsNarrowed bool
	Inherited  []Inherited
	// Reserved holds ids that no new finding may take.
	Reserved map[string]bool
	// Basis is what a second pass of this round rests on.
	Basis string
	// Outdated holds the ids of the findings whose second pass saw code outside the change that has changed since.
	Outdated map[string]bool
	// Lanes names the lanes of the run.
	Lanes []string
	// Then holds, by commit and path, the files that [Round.Comparisons] asks for. It lacks the commits that are gone.
	Then map[string]map[string]Content

	head  *Version
	own   *Known
	edits map[[2]string][]*Edit
	// lineUses counts the units that change each line.
	lineUses map[string]int
}

// Start relates the record to the reviewed version. basePast is the history of the base:
// a fix of the change's own must be there, and does not last because it once was.
func (r *Round) Start(version *Version, basePast *Past) {
	r.head = &Version{Files: version.Files, Tree: version.Tree, Commit: version.Commit, Past: basePast, causes: map[string]bool{}}
	r.edits, r.lineUses, r.Then = map[[2]string][]*Edit{}, map[string]int{}, map[string]map[string]Content{}
	for _, changed := range r.Diff.Changes {
		r.head.causes[change.PlaceOfFile(changed.Path)] = true
	}
	for _, unit := range r.Units {
		r.head.causes[unit.Place] = true
		for _, line := range slices.Compact(slices.Sorted(slices.Values(unit.Lines))) {
			r.head.causes[line] = true
			r.lineUses[line]++
		}
	}
	r.own = NewKnown(r.head, slices.Clone(r.Record.Findings)...)
	r.own.Index.Salt = r.Record.Name
	r.own.Index.Reserve(func(id string) bool { return r.Reserved[id] })
}

// Unsettled says why a round must ask about an open finding.
type Unsettled int

// NotListed means that no question of the round has listed it. Edited means that the lines which it cites were edited,
// and that the reviewer has not yet been silent about it twice.
const (
	Settled Unsettled = iota
	NotListed
	Edited
)

// Judge returns the change's own findings and the inherited ones, as they stand after these reports.
// finished names the lanes that read everything. It changes nothing, so it can be called again with more reports.
func (r *Round) Judge(reports []Report, finished []string) []Candidate {
	base := r.inheritance()
	said := r.gather(reports, base)
	var all []Candidate
	isListed := map[*Inherited]bool{}
	isFirstReplay := len(r.Record.Rounds) == 0 && !slices.ContainsFunc(reports, func(report Report) bool { return !report.IsReplay && !report.isByTool() })
	for _, stored := range r.own.All() {
		c := r.judgeOwn(stored, said[stored.ID], finished)
		if words := said[stored.ID]; c.Unsettled == NotListed && isFirstReplay && words != nil && words.report != nil {
			c.Unsettled = Settled // The stored answers are about just this code, and they report it.
		}
		if old := r.laterExcuse(&c, base); old != nil {
			c.Existing, isListed[old] = true, true
		}
		all = append(all, c)
	}
	for i := range r.Inherited {
		if c, bears := r.judgeInherited(&r.Inherited[i], said[r.Inherited[i].Stored.ID]); bears && !isListed[&r.Inherited[i]] {
			all = append(all, c)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(said)) {
		if words := said[id]; words.isNew {
			all = append(all, r.open(*words.report))
		}
	}
	return all
}

// open makes a finding of the change from a report.
func (r *Round) open(c Candidate) Candidate {
	finding := &c.Finding
	finding.Change, finding.CreatedByRunID, finding.CreatedAt, finding.UpdatedAt = r.Record.Name, r.RunID, r.At, r.At
	finding.Sightings = []state.Grounds{r.sightingOf(&c)}
	if c.Existing {
		c.Note("It does not gate: it is older than the change, and cites no line that the change adds.")
	}
	c.facts, c.isSighted, c.IsNew = new(c.Finding), true, true
	return c
}

// judgeOwn applies what the answers say to a finding of the record. words may be nil.
func (r *Round) judgeOwn(stored *state.Finding, words *said, finished []string) Candidate {
	words = cmp.Or(words, &said{})
	c := Candidate{facts: new(*stored)}
	before, place := r.standing(stored)
	switch {
	case words.report != nil && !isEcho(words.report.From, stored):
		r.takeReport(&c, &before, place, words.report)
	case IsDismissal(before.Status):
		r.reopenIfDefeated(&c, &before, words)
	case before.Status.Unresolved():
		r.endIfReason(&c, &before, place, words, finished)
	}
	if len(c.facts.History) > len(stored.History) || c.isSighted {
		c.facts.UpdatedAt = r.At
	}
	c.Finding, place = r.standing(c.facts)
	if c.Finding.Status != state.FindingFixed && !place.isEdited && !c.isSighted && !r.IsNarrowed && !c.Existing {
		r.refreshMarks(&c)
	}
	if c.Finding.Status != c.facts.Status {
		r.decide(&c, state.DecisionStanding, c.Finding.Status, new(r.head.Grounds(c.facts.Severity)), c.Finding.Note())
	}
	c.Finding.History, c.Finding.Sightings = c.facts.History, c.facts.Sightings
	c.Existing = c.Existing || !slices.ContainsFunc(c.facts.Sightings, func(s state.Grounds) bool { return !s.Preexisting })
	c.Upheld = isUpheld(c.facts, "")
	c.IsNew = c.Finding.Status.Unresolved() && !stored.Status.Unresolved()
	return c
}

// isEcho reports whether a report is only a replay of an answer that the finding already has.
func isEcho(report *Report, f *state.Finding) bool {
	return report.IsReplay && report.Answer != "" && slices.ContainsFunc(f.Sightings, func(s state.Grounds) bool { return s.Answer == report.Answer })
}

// whereabouts says what has become of the code that a finding cites.
type whereabouts struct {
	// isFound is set if the first evidence is there. isEdited is set if that, or the lines that cause it, were edited.
	isFound, isEdited bool
}

// standing returns a finding of the record with its status and its place in the reviewed version.
func (r *Round) standing(stored *state.Finding) (finding state.Finding, place whereabouts) {
	at, isFound := r.own.Index.Locate(*stored)
	isFirstGone, areCausesGone := !isFound, true
	if isFirstGone {
		at = r.head.placeByMarks(stored)
		isFirstGone = at.Path == ""
	}
	for _, s := range stored.Sightings {
		areCausesGone = areCausesGone && (len(s.Cited) == 0 || len(s.Cited) > 1 && r.head.count(s.Cited[1:]) == 0)
	}
	hasCited := slices.ContainsFunc(stored.Sightings, func(s state.Grounds) bool { return len(s.Cited) > 0 })
	finding = *stored
	if !isFirstGone {
		finding = anchor.Current(finding, at)
	}
	if !isFound {
		finding.Replacement, finding.Anchor = "", stored.Anchor
	}
	finding.Status, _ = r.head.statusOf(stored, claim{severity: stored.Severity, file: at.File})
	switch {
	case !isEased(stored):
	case isUpheld(stored, ""):
		finding.Verification = nil
	case stored.Verification.Basis != r.Basis && !r.head.isTree(stored.Verification.Tree), r.Outdated[stored.ID]:
		finding.Verification = &state.Verification{Outcome: state.Unverified, Reason: "the code has changed since a second pass judged it"}
	}
	Regrade(&finding)
	return finding, whereabouts{isFound: !isFirstGone, isEdited: isFirstGone || hasCited && areCausesGone}
}

func (r *Round) decide(c *Candidate, kind state.DecisionKind, status state.FindingStatus, grounds *state.Grounds, why string) {
	// A decision of this round follows every other, whatever the clock of the host that made that one.
	at := r.At
	if history := c.facts.History; len(history) > 0 {
		at = max(at, history[len(history)-1].CreatedAt)
	}
	c.facts.AddDecisions(state.Decision{
		RunID: state.OptionalString(r.RunID), Kind: kind, Status: status, Grounds: grounds, CreatedAt: at, Reasoning: state.OptionalString(why),
	})
}

// takeReport applies a new report to a finding of the record. It can raise it or open it again, and never end it.
func (r *Round) takeReport(c *Candidate, before *state.Finding, place whereabouts, reported *Candidate) {
	facts, now := c.facts, &reported.Finding
	c.From, c.Steps = reported.From, reported.Steps
	facts.Lanes = union(facts.Lanes, now.Lanes, strings.Compare)
	isGraver := now.Severity.Rank() < facts.Severity.Rank()
	wasExisting := !slices.ContainsFunc(facts.Sightings, func(s state.Grounds) bool { return !s.Preexisting })
	isNews := isGraver || place.isEdited || wasExisting && !reported.Existing || isToolsAlone(facts) && !reported.From.isByTool()
	reported.Existing = reported.Existing && wasExisting
	sighting := r.sightingOf(reported)
	grounds := &state.Grounds{Severity: now.Severity, Tree: sighting.Tree, Commit: sighting.Commit, Change: true}
	here := claim{severity: now.Severity, file: citedDigest(now), sighting: &sighting}
	switch _, overruled := r.head.statusOfReport(facts, here); {
	case overruled != nil:
		r.decide(c, state.DecisionReopen, state.FindingOpen, grounds, "Reported again after it had ended.")
		isNews = true
	case IsDismissal(before.Status) && isGraver && r.isEditedSinceSighting(facts, place):
		grounds.Change, grounds.Removed = false, facts.Sightings[len(facts.Sightings)-1].Cited
		r.decide(c, state.DecisionReview, state.FindingOpen, grounds, "Reported as graver, on code that has changed since it was dismissed.")
	case IsDismissal(before.Status):
		facts.Evidence, facts.Anchor, facts.Replacement, facts.UpdatedAt = now.Evidence, now.Anchor, "", r.At
		return
	}
	if !isNews {
		return
	}
	now.Severity = Worse(facts.Severity, now.Severity)
	sighting.Severity = now.Severity
	reword(facts, now)
	if isGraver {
		facts.Verification = nil // A second pass says nothing of a claim that is worse than the one it checked.
	}
	r.addSighting(c, sighting)
}

// isEditedSinceSighting goes by the marks alone, since a dismissed finding's anchor follows each new report.
func (r *Round) isEditedSinceSighting(f *state.Finding, place whereabouts) bool {
	if len(f.Sightings) == 0 {
		return false
	}
	cited := f.Sightings[len(f.Sightings)-1].Cited
	return place.isEdited || len(cited) > 0 && !r.head.hasAll(cited[:1])
}

func (r *Round) addSighting(c *Candidate, sighting state.Grounds) {
	c.facts.Sightings = slices.DeleteFunc(slices.Clone(c.facts.Sightings), func(s state.Grounds) bool { return s.Tree == sighting.Tree && s.Content == "" })
	c.facts.AddSightings(sighting)
	c.isSighted = true
}
