package findings

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/state"
)

// Unnamed stands for the name of a change that has none. It has no record, so each of its reviews is a first one.
const Unnamed = "(unnamed)"

// PullRequestName is the name of the change that a pull request is.
func PullRequestName(number int) string { return "#" + strconv.Itoa(number) }

// BranchName is the name of the change that a branch is, compared with a base.
func BranchName(base, branch string) string { return base + "..." + branch }

const (
	maxRounds = 500
	// recentRounds is for how many rounds a reading is kept after the change has lost its units, in case they come back.
	recentRounds = 12
)

// Record is all that is known of one change. It is a set of facts, so copies merge by union.
type Record struct {
	SchemaVersion int    `json:"schemaVersion"`
	Name          string `json:"name"`
	// Rounds and Readings are oldest first, and Findings in the order of their ids.
	Rounds    []RoundFacts    `json:"rounds"`
	Readings  []Reading       `json:"readings"`
	Findings  []state.Finding `json:"findings"`
	Overrides []Override      `json:"overrides,omitempty"`
	// Last is the code of the last complete round, or nil.
	Last *LastRound `json:"last,omitempty"`
	// Tip is nil until a round has had something to read.
	Tip *Tip `json:"tip,omitempty"`
	// Merged says that the change has merged with all that was reviewed by then. A branch may go on afterwards.
	Merged state.Timestamp `json:"merged,omitempty"`
	// Lessons holds what Findings does not tell: the decisions on findings of the base, and the lessons that were removed.
	Lessons []Lesson `json:"lessons,omitempty"`
	// WasDamaged is set if the stored record could not be read, so that the stored findings must stand in for it.
	WasDamaged bool `json:"-"`
}

// RoundFacts says what one review of a change was about, and what it cost.
type RoundFacts struct {
	At   state.Timestamp `json:"at"`
	Head string          `json:"head"`
	Base string          `json:"base"`
	// State is a digest of the change's code. It is set only if all of that was read.
	State string `json:"state,omitempty"`
	// Summary is what the reviewer said that the change does.
	Summary      string      `json:"summary,omitempty"`
	Reviewer     string      `json:"reviewer,omitempty"`
	Usage        state.Usage `json:"usage"`
	Milliseconds int64       `json:"ms"`
}

// Override is a maintainer's word that one head may merge into one branch without a complete review. It excuses no finding.
type Override struct {
	Head       string          `json:"head"`
	BaseBranch string          `json:"baseBranch"`
	By         string          `json:"by"`
	Reason     string          `json:"reason"`
	At         state.Timestamp `json:"at"`
}

// LastRound lists the units of code that a round had.
type LastRound struct {
	At    state.Timestamp `json:"at"`
	Head  string          `json:"head"`
	Units []*change.Unit  `json:"units"`
}

// NextTime returns the time of a round that starts now. It follows the last one's, whatever the clock of that host said.
func (r *Record) NextTime() state.Timestamp {
	now := state.Now()
	if len(r.Rounds) > 0 {
		if last, known := r.Rounds[len(r.Rounds)-1].At.Time(); known && now <= r.Rounds[len(r.Rounds)-1].At {
			return state.TimestampOf(last.Add(time.Millisecond))
		}
	}
	return now
}

// Merge adds the facts of another copy, which may be nil.
func (r *Record) Merge(other *Record) {
	if other == nil {
		return
	}
	r.Rounds = union(r.Rounds, other.Rounds, func(a, b RoundFacts) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Head, b.Head)) })
	r.Readings = union(r.Readings, other.Readings, func(a, b Reading) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.ID, b.ID)) })
	r.Overrides = union(r.Overrides, other.Overrides, func(a, b Override) int {
		return cmp.Or(cmp.Compare(a.Head, b.Head), cmp.Compare(a.BaseBranch, b.BaseBranch))
	})
	if other.Last != nil && (r.Last == nil || r.Last.At < other.Last.At) {
		r.Last = other.Last
	}
	if other.Tip != nil && (r.Tip == nil || r.Tip.At < other.Tip.At) {
		r.Tip = other.Tip
	}
	r.Merged, r.Lessons = max(r.Merged, other.Merged), latestOfEach(r.Lessons, other.Lessons)
	for _, finding := range other.Findings {
		r.MergeFinding(finding)
	}
}

// union returns the elements of both lists in order. Of two that are equal, it keeps that of the first.
func union[T any](a, b []T, compare func(a, b T) int) []T {
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, compare)
	return slices.CompactFunc(all, func(a, b T) bool { return compare(a, b) == 0 })
}

func (r *Record) indexOf(id string) (int, bool) {
	return slices.BinarySearchFunc(r.Findings, id, func(f state.Finding, id string) int { return strings.Compare(f.ID, id) })
}

// Has reports whether a finding is the change's own.
func (r *Record) Has(id string) bool {
	_, found := r.indexOf(id)
	return found
}

// MergeFinding adds a finding, or the facts of another copy of it. The words are those of the later copy.
func (r *Record) MergeFinding(other state.Finding) {
	other.Change = r.Name
	i, found := r.indexOf(other.ID)
	if !found {
		r.Findings = slices.Insert(slices.Clip(r.Findings), i, other)
		return
	}
	earlier, later := other, r.Findings[i]
	if later.UpdatedAt < earlier.UpdatedAt {
		earlier, later = later, earlier
	}
	sightings := later.Sightings
	later.Sightings, later.Severity = earlier.Sightings, Worse(earlier.Severity, later.Severity)
	later.AddSightings(sightings...)
	later.AddDecisions(earlier.History...)
	later.Lanes = union(earlier.Lanes, later.Lanes, strings.Compare)
	r.Findings = slices.Clone(r.Findings)
	r.Findings[i] = later
}

// Replace adds a finding, or puts it in place of the copy that it was made from.
func (r *Record) Replace(finding state.Finding) {
	if i, found := r.indexOf(finding.ID); found {
		r.Findings[i] = finding
	} else {
		r.Findings = slices.Insert(r.Findings, i, finding)
	}
}

// TakeDecisions adds what people have decided on a stored copy of one of the change's findings.
// A finding that no round has made, such as one on uncommitted work, enters only once someone has resolved it.
func (r *Record) TakeDecisions(stored *state.Finding) {
	decisions := slices.DeleteFunc(slices.Clone(stored.History), func(d state.Decision) bool { return !isPersons(&d) })
	if i, found := r.indexOf(stored.ID); found {
		r.Findings = slices.Clone(r.Findings)
		r.Findings[i].AddDecisions(decisions...)
	} else if isResolvedByPerson(stored) || r.WasDamaged {
		r.MergeFinding(*stored)
	}
}

func isResolvedByPerson(f *state.Finding) bool {
	return !f.Status.Unresolved() && len(f.History) > 0 && isPersons(&f.History[len(f.History)-1])
}

// Compact drops the oldest rounds, and the old readings of units that the change no longer has or that were read again since.
func (r *Record) Compact(units []*change.Unit) {
	r.Rounds = r.Rounds[max(0, len(r.Rounds)-maxRounds):]
	if len(r.Rounds) <= recentRounds {
		return
	}
	present, recent := DigestsOf(units), r.Rounds[len(r.Rounds)-recentRounds].At
	lastRead := map[[2]string]state.Timestamp{}
	var kept []Reading
	for _, reading := range slices.Backward(r.Readings) {
		isLast := false
		for _, file := range reading.Files {
			for _, digest := range file.Units {
				key := [2]string{reading.Reader, digest}
				lastRead[key] = max(lastRead[key], reading.At)
				isLast = isLast || present[digest] && lastRead[key] == reading.At
			}
		}
		if isLast || reading.At >= recent {
			kept = append(kept, reading)
		}
	}
	slices.Reverse(kept)
	r.Readings = kept
}

// Summary returns what the change does, in the words of the last round that read most of it.
func (r *Record) Summary() (summary string) {
	for _, round := range r.Rounds {
		summary = cmp.Or(round.Summary, summary)
	}
	return summary
}

// BaseOf returns what a head was compared with, or "" if no round had it.
func (r *Record) BaseOf(head string) string {
	if i := slices.IndexFunc(r.Rounds, func(round RoundFacts) bool { return round.Head == head }); i >= 0 {
		return r.Rounds[i].Base
	}
	return ""
}
