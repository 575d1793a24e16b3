package findings

import (
	"maps"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// Reading says what one answer was about, and what else its reviewer saw.
type Reading struct {
	// ID is a digest of the question, and At is the time of its round.
	ID string          `json:"id"`
	At state.Timestamp `json:"at"`
	// Reader is a digest of the lane, its model and its guidance.
	Reader string `json:"reader"`
	Head   string `json:"head"`
	Base   string `json:"base"`
	// Fresh names the fresh review that it was part of, if any.
	Fresh string        `json:"fresh,omitempty"`
	Files []FileReading `json:"files"`
	// LookedUp holds the marks of the blocks outside the change that look-ups showed, and Sought what searches looked for.
	LookedUp []string `json:"lookedUp,omitempty"`
	Sought   []string `json:"sought,omitempty"`
	// ByAgent is set if the reviewer may have read anything.
	ByAgent bool `json:"byAgent,omitempty"`
	// By says who answered. Dropped is what it reported that could not be kept.
	By      report.Reviewer `json:"by"`
	Dropped []state.Drop    `json:"dropped,omitempty"`

	// Outdated is set, before the record is consulted, if code that was looked up has changed.
	Outdated bool `json:"-"`
}

// FileReading is the part of a [Reading] that is about one changed file.
type FileReading struct {
	// Rules is a digest of the team's rules for the file.
	Rules string `json:"rules,omitempty"`
	// Units holds the digests of the units that were read.
	Units []string `json:"units"`
	// Shown holds the marks of the blocks outside the change that were shown with them.
	Shown []string `json:"shown,omitempty"`

	// Outdated is set, before the record is consulted, if one of those has changed.
	Outdated bool `json:"-"`
}

// DigestsOf returns the set of some units' digests.
func DigestsOf(units []*change.Unit) map[string]bool {
	digests := make(map[string]bool, len(units))
	for _, unit := range units {
		digests[unit.Digest] = true
	}
	return digests
}

// ListsAny reports whether the reading is of a unit with one of these digests.
func (r *Reading) ListsAny(digests map[string]bool) bool {
	return slices.ContainsFunc(r.Files, func(file FileReading) bool {
		return slices.ContainsFunc(file.Units, func(digest string) bool { return digests[digest] })
	})
}

// CodeUnits leaves out the units of prose and comments.
func CodeUnits(units []*change.Unit) []*change.Unit {
	return slices.DeleteFunc(slices.Clone(units), func(unit *change.Unit) bool { return !unit.IsCode })
}

// StateOf returns a digest of a change's code.
func StateOf(units []*change.Unit) string {
	return text.ShortDigest(slices.Sorted(maps.Keys(DigestsOf(CodeUnits(units))))...)
}

// isNewState reports whether a change has been read before, but never with just this code.
func (r *Record) isNewState(units []*change.Unit) bool {
	now := StateOf(units)
	return r.Last != nil && !slices.ContainsFunc(r.Rounds, func(round RoundFacts) bool { return round.State == now })
}

// TakenBack returns the units of code that the last round had, and that nothing has replaced. Each has a digest
// of its own, since what is to be read is the rest of the change without it.
func (r *Record) TakenBack(units []*change.Unit) (gone []*change.Unit) {
	code := CodeUnits(units)
	if !r.isNewState(units) || len(code) == 0 {
		return nil
	}
	blockOf := func(unit *change.Unit) string {
		digest, _, _ := strings.Cut(unit.Block, " ")
		return digest
	}
	present, before := DigestsOf(code), DigestsOf(r.Last.Units)
	successors, moved := map[string]int{}, map[string]bool{}
	for _, unit := range code {
		if !before[unit.Digest] {
			successors[unit.Place]++
			moved[blockOf(unit)] = unit.Block != ""
		}
	}
	for _, old := range r.Last.Units {
		switch {
		case present[old.Digest], moved[blockOf(old)]:
		case successors[old.Place] > 0:
			successors[old.Place]--
		default:
			unit := *old
			unit.Digest, unit.IsCode = text.ShortDigest(old.Digest, StateOf(units)), true
			gone = append(gone, &unit)
		}
	}
	return gone
}

// Demand says which readings count.
type Demand struct {
	Reader string
	// Rules holds a digest of the team's rules for each changed file.
	Rules map[string]string
	// Fresh, unless empty, is the only fresh review whose readings count.
	Fresh string
	// Skip, unless empty, is a head whose readings do not count.
	Skip string
}

// ReadOf returns, for each of wanted that has been read with its present content, the readings that cover it.
// units is the whole change. A unit that was too large for one question needs all the readings of one round.
func (r *Record) ReadOf(wanted, units []*change.Unit, demand Demand) map[*change.Unit][]*Reading {
	byDigest := map[string]*change.Unit{}
	for _, unit := range wanted {
		byDigest[unit.Digest] = unit
	}
	isStale := r.staleness(units)
	read, spoiled := map[*change.Unit][]*Reading{}, map[*change.Unit]state.Timestamp{}
	for i := range slices.Backward(r.Readings) {
		reading := &r.Readings[i]
		if reading.Reader != demand.Reader || demand.Fresh != "" && reading.Fresh != demand.Fresh || demand.Skip != "" && reading.Head == demand.Skip {
			continue
		}
		for _, file := range reading.Files {
			for _, digest := range file.Units {
				unit := byDigest[digest]
				switch {
				case unit == nil, spoiled[unit] == reading.At, read[unit] != nil && read[unit][0].At != reading.At:
				case file.Rules != demand.Rules[unit.Path], unit.IsCode && (reading.Outdated || file.Outdated || isStale(reading, unit)):
					spoiled[unit] = reading.At
					delete(read, unit)
				default:
					read[unit] = append(read[unit], reading)
				}
			}
		}
	}
	return read
}

// staleness returns a test of whether a push since the last round voids a reading of a unit from before it.
// A unit that has come back now stands beside other code. An agent may have read what the push has begun to edit.
func (r *Record) staleness(units []*change.Unit) func(*Reading, *change.Unit) bool {
	if !r.isNewState(units) {
		return func(*Reading, *change.Unit) bool { return false }
	}
	before, places := DigestsOf(r.Last.Units), map[string]bool{}
	for _, unit := range r.Last.Units {
		places[unit.Place] = true
	}
	reachesOut := slices.ContainsFunc(units, func(unit *change.Unit) bool { return unit.IsCode && !unit.IsNew && !places[unit.Place] })
	return func(reading *Reading, unit *change.Unit) bool {
		return reading.At <= r.Last.At && (!before[unit.Digest] || reading.ByAgent && reachesOut)
	}
}

// wasReadBy reports whether any reviewer had read a unit by a time.
func (r *Record) wasReadBy(unit *change.Unit, at state.Timestamp) bool {
	only := map[string]bool{unit.Digest: true}
	return slices.ContainsFunc(r.Readings, func(reading Reading) bool { return reading.At <= at && reading.ListsAny(only) })
}
