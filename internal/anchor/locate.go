package anchor

import (
	"cmp"
	"slices"

	"github.com/clawrun/clawrun/state"
)

// sighting is where an entry's code was found, before other findings' claims are weighed.
type sighting struct {
	place Place
	found bool
	// strength ranks findings that point at one place.
	strength int
}

// The strengths to which a fit's score is added.
const (
	inOtherFile     = 0
	inIdenticalFile = 2 * maxScore
	inOwnFile       = 3 * maxScore
	unchanged       = 4 * maxScore
)

// Locate reports whether a finding holds in this tree, and where. One with an anchor
// holds where its code is present; one without, while its file exists. Our own about
// a deleted file never holds: only a diff can tell.
func (x *Index) Locate(finding state.Finding) (Place, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	sought := newEntry(&finding)
	if known := x.known[finding.ID]; known != nil && known.citesAs(sought) {
		sought = known
	}
	if !x.holds(sought) {
		return Place{}, false
	}
	return sought.sighting.place, true
}

func (e *entry) citesAs(other *entry) bool {
	if e.anchor == nil || other.anchor == nil {
		return e.cited == other.cited && e.anchor == other.anchor
	}
	return e.cited == other.cited && *e.anchor == *other.anchor
}

func (e *entry) aboutDeletedFile() bool {
	return e.anchor == nil && e.cited.StartLine <= 0 && isOurID(e.id)
}

func (x *Index) holds(e *entry) bool {
	seen := x.sight(e)
	return seen.found && (e.anchor == nil || seen.strength == unchanged || !x.outclaimed(e))
}

func (x *Index) sight(e *entry) *sighting {
	if e.sighting == nil {
		e.sighting = new(x.lookFor(e))
	}
	return e.sighting
}

func (x *Index) lookFor(e *entry) sighting {
	stored := Place{Path: e.cited.Path, Start: int(e.cited.StartLine), End: int(max(e.cited.StartLine, e.cited.EndLine))}
	switch {
	case e.aboutDeletedFile():
		return sighting{place: stored}
	case stored.Path == "":
		// Nothing is cited, so nothing can show that the problem has gone.
		return sighting{found: true}
	case !x.files.tree.Has(stored.Path):
		return x.lookElsewhere(e, stored)
	}
	digest, err := x.files.tree.Digest(stored.Path)
	stored.File = digest
	// A file that cannot be read may still hold the code.
	if err != nil || e.anchor != nil && e.anchor.File == digest {
		return sighting{stored, true, unchanged}
	}
	if e.anchor == nil {
		return sighting{place: x.placeWithoutAnchor(e, stored), found: true}
	}
	file := x.files.get(stored.Path)
	if file == nil {
		return sighting{stored, true, unchanged}
	}
	if code, score, ok := chooseCopy(file, e.anchor, stored.Start); ok {
		return sighting{file.place(stored.Path, code), true, inOwnFile + score}
	}
	return x.lookElsewhere(e, stored)
}

// placeWithoutAnchor goes by the quote, and else by what became of the cited lines since the finding was made.
func (x *Index) placeWithoutAnchor(e *entry, stored Place) Place {
	place, placed := x.followQuote(stored, string(e.cited.Quote))
	if !placed && x.Follow != nil && place.Start > 0 {
		place.Start, place.End = x.Follow(e.runID, place.Path, place.Start), x.Follow(e.runID, place.Path, place.End)
	}
	return place
}

// followQuote reports whether the quote stands once in the file, and moves a place that lies elsewhere to it.
func (x *Index) followQuote(place Place, quote string) (Place, bool) {
	quoted := parseLines([]byte(quote))
	if len(quoted) == 0 {
		return place, false
	}
	file := x.files.get(place.Path)
	if file == nil {
		return place, false
	}
	copies := file.copies(quoted[0].hash, len(quoted), codeDigest(quoted))
	if len(copies) == 1 {
		if found := file.place(place.Path, copies[0]); gap(found, place) > 0 {
			return found, true
		}
	}
	return place, len(copies) == 1
}

// chooseCopy picks the copy of the anchored code, in its own file, that was meant.
func chooseCopy(file *source, anchor *state.Anchor, oldLine int) (chosen extent, score int, ok bool) {
	then := decodeSurroundings(anchor)
	copies := file.copies(firstHash(anchor), anchor.Lines, anchor.Code)
	var nearest int
	for ordinal, code := range copies {
		fit := then.fit(file, code)
		inTurn := len(copies) == anchor.Copies && ordinal == then.ordinal
		// Where there were other copies, this may be one of those, and ours deleted.
		recognised := fit.sides == 2 || inTurn || fit.sides == 1 && len(copies) > anchor.Copies
		if anchor.Copies > 1 && (!fit.sameScope || !recognised) {
			continue
		}
		number := file.lines[code.at].number
		distance := max(number-oldLine, oldLine-number)
		if inTurn {
			distance = -1
		}
		if !ok || cmp.Or(fit.score()-score, nearest-distance) > 0 {
			chosen, score, nearest, ok = code, fit.score(), distance, true
		}
	}
	return chosen, score, ok
}

// outclaimed reports whether e's place is better explained by the same problem as
// reported on another copy of the code. Then e's own copy is gone.
func (x *Index) outclaimed(e *entry) bool {
	mine := x.sight(e)
	rivals := x.byCode[e.anchor.Code]
	if len(rivals) > maxCandidates {
		rivals = x.byHome[home{mine.place.Path, e.anchor.Code}]
	}
	return slices.ContainsFunc(rivals, func(rival *entry) bool {
		if rival.replaced || rival.id == e.id {
			return false
		}
		theirs := x.sight(rival)
		if !theirs.found || theirs.place.Path != mine.place.Path || gap(theirs.place, mine.place) > 0 {
			return false
		}
		// In a tie the unresolved one stays, so that a triage never hides it.
		order := cmp.Or(theirs.strength-mine.strength, rival.openness()-e.openness(), cmp.Compare(e.id, rival.id))
		return order > 0 && e.isTwinOf(rival)
	})
}

func (e *entry) openness() int {
	if e.status.Unresolved() || e.status == "" {
		return 1
	}
	return 0
}

// isTwinOf reports whether two entries on the same code are one problem in two copies,
// rather than two problems in one.
func (e *entry) isTwinOf(other *entry) bool {
	if e.cited.Path == other.cited.Path && decodeSurroundings(e.anchor).ordinal == decodeSurroundings(other.anchor).ordinal {
		return false
	}
	sharedHistory := slices.Contains(other.seenIn, e.anchor.File) && other.anchor.File != e.anchor.File
	return e.wording.sameTitle(&other.wording) || !sharedHistory && e.wording.compare(&other.wording).similar()
}

// gap is how many lines lie from one place to the other: 0 if they overlap, 1 if they touch.
func gap(a, b Place) int { return max(0, a.Start-b.End, b.Start-a.End) }
