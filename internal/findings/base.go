package findings

import (
	"slices"

	"github.com/clawrun/clawrun/state"
)

// Inherited is a stored finding that the base of a change has.
type Inherited struct {
	Stored *state.Finding
	// Severity is the worst that is known or dismissed at the base.
	Severity state.Severity
	// IsDismissed is set if it is dismissed there, and else it is open.
	IsDismissed bool
	// Current is the finding as it stands with the change. Holds is false if its code is gone.
	Current state.Finding
	Holds   bool
}

// Lineage relates stored findings to a change.
type Lineage struct {
	// Head and Base know the same findings. Base is nil before the first commit.
	Head, Base *Known
	// OwnCommits holds the change's commits.
	OwnCommits map[string]bool
	// ContentAtBase holds, for a cited path, the digest that the files of its feature have at the base.
	ContentAtBase map[string]string
}

// Inherit returns a finding as the base has it, or false if it is not open or dismissed there.
// A wrong yes would pass a defect, so any doubt is a no.
func (l Lineage) Inherit(stored *state.Finding) (Inherited, bool) {
	inherited := Inherited{Stored: stored}
	if l.Base == nil {
		return inherited, false
	}
	there, holds := l.Base.Current(stored)
	inherited.IsDismissed = IsDismissal(there.Status)
	if !holds || !inherited.IsDismissed && !NeedsAttention(&there) {
		return inherited, false
	}
	for i := range stored.Sightings {
		// A dismissal outside any change holds wherever its code stands.
		if s := &stored.Sightings[i]; inherited.IsDismissed && !s.Change || l.wasOnBase(stored, s) {
			inherited.Severity = Worse(inherited.Severity, s.Severity)
		}
	}
	if inherited.IsDismissed && len(stored.Sightings) == 0 {
		inherited.Severity = stored.Severity
	}
	inherited.Current, inherited.Holds = l.Head.Current(stored)
	return inherited, inherited.Severity != ""
}

// wasOnBase reports whether a sighting was made on what the base holds.
func (l Lineage) wasOnBase(stored *state.Finding, s *state.Grounds) bool {
	base := l.Base.Version
	switch {
	case s.Content == "" && l.OwnCommits[s.Commit]:
		return false
	case s.Change && s.Content == "":
		return base.hasWholeChange(s)
	case base.Past.Has(s.Commit):
		return true
	case s.ReadMore:
		return false // Its cause may lie in a file that the base has otherwise.
	default:
		file, _ := base.Files.Digest(CitedPath(stored)) // A missing file has none.
		return s.Content != "" && (s.Content == file || s.Content == l.ContentAtBase[CitedPath(stored)])
	}
}

// IsOnOwnCommit reports whether a finding was reported on one of the change's commits, or on its very files.
func (l Lineage) IsOnOwnCommit(stored *state.Finding) bool {
	return slices.ContainsFunc(stored.Sightings, func(s state.Grounds) bool { return l.OwnCommits[s.Commit] || l.Head.Version.isTree(s.Tree) })
}

// Adopt puts a stored finding that no named change owns into the record, if it is this change's:
// one that someone resolved on its commits, or in its first record what was found in it before it had one.
func (l Lineage) Adopt(record *Record, stored *state.Finding) {
	// Uncommitted work may be committed on a new branch.
	isCommitted := slices.ContainsFunc(stored.Sightings, func(s state.Grounds) bool { return s.Commit != "" })
	if stored.Change != "" && stored.Change != Unnamed && isCommitted || record.Has(stored.ID) {
		return
	}
	head := l.Head.Version
	isOlder := len(record.Rounds) == 0 && slices.ContainsFunc(stored.Sightings, func(s state.Grounds) bool {
		// Uncommitted work is known only by its lines, and so was every change in earlier releases.
		hasLines := head.hasMost(s.Added) && (l.Base == nil || !l.Base.Version.hasMost(s.Added))
		return s.Change && (head.isTree(s.Tree) || stored.Change == "" && l.OwnCommits[s.Commit] || hasLines && (stored.Change == "" || !isCommitted))
	})
	current, _ := l.Head.Current(stored)
	adopted := *stored
	adopted.Severity, adopted.Verification = current.Severity, current.Verification
	switch {
	case isResolvedByPerson(stored) && !current.Status.Unresolved() && (isOlder || l.IsOnOwnCommit(stored)):
	case isOlder && record.Name != Unnamed && current.Status.Unresolved():
		// Only a person's word is carried over, since what else was decided was another branch's or a guess.
		adopted.Status, adopted.History = state.FindingOpen, nil
		if person := StandingTriage(stored); person != nil && person.Status.Unresolved() {
			adopted.AddDecisions(*person)
		}
	default:
		return
	}
	record.MergeFinding(adopted)
}

// TakeUnrecorded puts into the record an open finding that a run outside a round has made of this change,
// such as one on uncommitted work, if the change still has its code. Silence must not end it either.
func (l Lineage) TakeUnrecorded(record *Record, stored *state.Finding) {
	if !record.Has(stored.ID) && stored.Status.Unresolved() && l.Head.Version.Sighting(stored) != nil && l.Head.Version.placeByMarks(stored).Path != "" {
		record.MergeFinding(*stored)
	}
}

// Supersede returns a stored finding as fixed. It is for one that is in no record, and that a later review lacks.
func (l Lineage) Supersede(stored *state.Finding, runID string) state.Finding {
	finding := *stored
	finding.AddDecisions(state.Decision{
		RunID: state.OptionalString(runID), Kind: state.DecisionReview, Status: state.FindingFixed, CreatedAt: state.Now(),
		Grounds: new(l.Head.Version.Grounds(stored.Severity)), Reasoning: "A later review of this work no longer reports it.",
	})
	return finding
}

// ForTable returns what to merge into a finding's stored copy, so that it has the status that the change gives it.
// The copy may hold an ending that is in no record, even one on this very tree. stored may be nil.
func ForTable(facts state.Finding, stored *state.Finding, runID, tree string) state.Finding {
	if stored == nil || stored.Status != state.FindingFixed || !facts.Status.Unresolved() {
		return facts
	}
	merged := *stored
	merged.AddDecisions(facts.History...)
	if merged.Status == state.FindingFixed {
		facts.AddDecisions(reopening(runID, &state.Grounds{Severity: facts.Severity, Tree: tree, Change: true}))
	}
	return facts
}
