package anchor

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// Match is one problem with its identity: that of a known finding, or a new one.
type Match struct {
	ID, Signature string
	// Anchor is nil if the cited file is not in the tree.
	Anchor *state.Anchor
	// Finding is the most severe of the reports of this problem, with any lines that only the others cite.
	Finding answer.Finding
	// From holds the indexes of the answers that reported it, in order.
	From []int
}

// Identify merges the findings of several answers and names each. Pass all answers
// about a file in one call: findings that are reported together are told apart best.
// The result depends on the tree, the known findings and the answers, not on their
// order. The index does not learn the matches; Add them once they are stored.
func (x *Index) Identify(answers [][]answer.Finding) []Match { return x.identify(answers, true) }

// IdentifyStrictly is Identify, except that a report is a known finding only on the same lines and in similar words.
func (x *Index) IdentifyStrictly(answers [][]answer.Finding) []Match {
	return x.identify(answers, false)
}

func (x *Index) identify(answers [][]answer.Finding, allowDoubt bool) []Match {
	x.mu.Lock()
	defer x.mu.Unlock()
	var reports []*report
	for from, findings := range answers {
		for _, finding := range findings {
			reports = append(reports, x.newReport(finding, from))
		}
	}
	if len(reports) == 0 {
		return nil
	}
	slices.SortStableFunc(reports, byPosition)
	problems := merge(reports)
	x.recognise(problems, allowDoubt)

	matches := make([]Match, len(problems))
	minted := map[string]bool{}
	for i, next := range problems {
		lead := next.reports[0]
		match := Match{Anchor: lead.anchor, Finding: next.finding()}
		if next.known != nil {
			match.ID, match.Signature = next.known.id, cmp.Or(next.known.signature, signaturePrefix+lead.name(x.Salt, 0))
		} else {
			name := x.freeName(lead, minted)
			match.ID, match.Signature = idPrefix+name, signaturePrefix+name
		}
		for _, each := range next.reports {
			match.From = append(match.From, each.answer)
		}
		slices.Sort(match.From)
		match.From = slices.Compact(match.From)
		matches[i] = match
	}
	return matches
}

// standingIn returns the entries that stand in a file. It looks for no entry whose code the file lacks.
func (x *Index) standingIn(path string) []*entry {
	file := x.files.get(path)
	candidates := slices.DeleteFunc(slices.Clone(x.byPath[path]), func(e *entry) bool {
		return file != nil && e.anchor != nil && e.anchor.File != file.digest && !file.has(e.anchor)
	})
	if file != nil {
		for _, hash := range file.distinctHashes() {
			for _, e := range x.byFirst[hash] {
				if e.cited.Path != path && !e.replaced && (e.sighting != nil || file.has(e.anchor)) {
					candidates = append(candidates, e)
				}
			}
		}
	}
	return slices.DeleteFunc(candidates, func(e *entry) bool {
		return e.replaced || !x.sight(e).found && !e.aboutDeletedFile() || e.sighting.place.Path != path
	})
}

// recognise pairs problems with known findings, one to one, the closest pairs first.
func (x *Index) recognise(problems []*problem, allowDoubt bool) {
	type pair struct {
		problem *problem
		known   *entry
		score   float64
	}
	var pairs []pair
	byPlace := map[string][]*entry{}
	for _, next := range problems {
		path := next.reports[0].place.Path
		if _, found := byPlace[path]; !found {
			byPlace[path] = x.standingIn(path)
		}
		for _, known := range byPlace[path] {
			score := 0.0
			for _, each := range next.reports {
				found, isDoubtful := affinity(each, known)
				if found > score && (!isDoubtful || allowDoubt) {
					score = found
				}
			}
			if score > 0 && next.reports[0].repeats(known) {
				score = byRepetition
			}
			if score > 0 && (known.aboutDeletedFile() || x.holds(known)) {
				pairs = append(pairs, pair{next, known, score})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int {
		return cmp.Or(cmp.Compare(b.score, a.score), b.known.openness()-a.known.openness(), cmp.Compare(a.known.id, b.known.id))
	})
	taken := map[*entry]bool{}
	for _, next := range pairs {
		if next.problem.known == nil && !taken[next.known] {
			next.problem.known, taken[next.known] = next.known, true
		}
	}
}

// The grounds for a match, weakest first. Wording, category and overlap add less than one step.
const (
	bySameCode    = 3
	byNearWording = 6
	byWording     = 9
	byRepetition  = 12
)

// repeats reports whether the known finding is this very report, as when an answer is replayed.
func (r *report) repeats(known *entry) bool {
	there := known.sighting.place
	return r.place.Start == there.Start && r.place.End == there.End &&
		r.wording.sameTitle(&known.wording) && r.wording.reasoning == known.wording.reasoning
}

// affinity is above 0 if the report may be the known finding, and grows with the likelihood.
// The match is doubtful unless both the place and the words agree.
func affinity(reported *report, known *entry) (score float64, isDoubtful bool) {
	here, there := reported.place, known.sighting.place
	if known.aboutDeletedFile() && reported.anchor != nil {
		return 0, false
	}
	wholeFile := known.anchor == nil && there.Start <= 0 && here.Start > 0
	// A finding that was made on uncommitted work was followed from the wrong lines.
	if written := (Place{Start: int(known.cited.StartLine), End: int(known.cited.EndLine)}); known.anchor == nil && known.cited.Quote == "" &&
		gap(here, there) > 0 && gap(here, written) == 0 && reported.wording.sameTitle(&known.wording) {
		return bySameCode, true
	}
	if !wholeFile && gap(here, there) > nearLines {
		return 0, false
	}
	like := reported.wording.compare(&known.wording)
	score = 2*like.score() + overlap(here, there)/2
	if like.sameCategory {
		score += 0.25
	}
	switch {
	case wholeFile && like.similar():
		return bySameCode + score, true
	case wholeFile:
		return 0, false
	case gap(here, there) == 0 && like.similar():
		return byWording + score, false
	case sameProblem(like, here, there, reported.anchor, known.anchor) && !isNewBesideTriaged(reported, known):
		return byNearWording + score, true
	case like.sameCategory && mayBeReworded(reported, known):
		return bySameCode + score, true
	default:
		return 0, false
	}
}

// isNewBesideTriaged reports whether a report cites code that was not yet beside a resolved
// finding when that was last reported. Nobody has judged such code.
func isNewBesideTriaged(reported *report, known *entry) bool {
	if known.openness() > 0 || known.anchor == nil || reported.anchor == nil || known.anchor.File == reported.anchor.File {
		return false
	}
	then := decodeSurroundings(known.anchor)
	return !slices.Contains(slices.Concat(then.before, then.after), neighbourHash(firstHash(reported.anchor)))
}

// mayBeReworded reports whether the cited code alone is enough to match on.
func mayBeReworded(reported *report, known *entry) bool {
	// A triage of something minor is no verdict on something far worse.
	if known.openness() == 0 && known.severity.Rank()-reported.finding.Severity.Rank() >= 2 {
		return false
	}
	shared := overlap(reported.place, known.sighting.place)
	return shared >= 0.3 || known.anchor == nil && shared > 0
}

const (
	idPrefix        = "fnd_"
	signaturePrefix = "sig_"
	nameLength      = 16
)

// name digests where a report points. Attempt separates problems that share all of that.
func (r *report) name(salt string, attempt int) string {
	parts := []string{r.place.Path, string(r.finding.Category), salt + strconv.Itoa(attempt)}
	if r.anchor != nil {
		parts = append(parts, r.anchor.Code)
		if around := decodeSurroundings(r.anchor); r.anchor.Copies > 1 {
			parts = append(parts, formatHash(around.scope), strconv.Itoa(around.ordinal))
		}
	}
	return text.DigestOf(parts...)[:nameLength]
}

func (x *Index) freeName(reported *report, minted map[string]bool) string {
	for attempt := 0; ; attempt++ {
		name := reported.name(x.Salt, attempt)
		if id := idPrefix + name; !minted[name] && x.known[id] == nil && (x.isReserved == nil || !x.isReserved(id)) {
			minted[name] = true
			return name
		}
	}
}

func isOurID(id string) bool {
	name, ok := strings.CutPrefix(id, idPrefix)
	return ok && len(name) == nameLength && strings.Trim(name, "0123456789abcdef") == ""
}
