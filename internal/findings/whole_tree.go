package findings

import (
	"cmp"
	"slices"

	"github.com/clawrun/clawrun/state"
)

// WholeFeature judges the reports on a feature that is read whole, outside any change. There, absence closes nothing.
type WholeFeature struct {
	Known *Known
	RunID string
	// Content identifies the feature's files.
	Content string
}

// Judge merges reports into candidates. finished names the lanes that read everything this time.
func (w WholeFeature) Judge(reports []Report, finished []string) []Candidate {
	var all []Candidate
	for _, match := range w.Known.Index.Identify(findingsOf(reports)) {
		c := newCandidate(match, reports)
		c.Existing = false
		stored, isKnown := w.Known.Get(match.ID)
		if isKnown {
			keepGraver(&c.Finding, stored, finished)
		}
		c.facts = new(c.Finding)
		if isKnown {
			w.applyDecisions(&c, stored)
		}
		w.addSighting(&c, stored)
		all = append(all, c)
	}
	return all
}

// keepGraver keeps the more severe report that another lane made of the same file in
// an earlier run, as it would have been kept had both lanes run together.
func keepGraver(finding, stored *state.Finding, finished []string) {
	sameFile := stored.Anchor != nil && citedDigest(stored) == citedDigest(finding) && CitedPath(stored) == CitedPath(finding)
	ofOtherLane := slices.ContainsFunc(stored.Lanes, func(name string) bool { return !slices.Contains(finished, name) })
	if !sameFile || !ofOtherLane || stored.Severity.Rank() >= finding.Severity.Rank() {
		return
	}
	reported := finding.Evidence
	reword(finding, stored)
	for _, evidence := range reported {
		if !slices.Contains(finding.Evidence, evidence) {
			finding.Evidence = append(slices.Clip(finding.Evidence), evidence)
		}
	}
}

// applyDecisions gives a candidate the status that its stored finding's history leaves it.
func (w WholeFeature) applyDecisions(c *Candidate, stored *state.Finding) {
	version, finding := w.Known.Version, &c.Finding
	here := claim{severity: finding.Severity, file: citedDigest(finding), sighting: &state.Grounds{Content: w.Content}}
	status, overruled := version.statusOfReport(stored, here)
	c.Upheld, c.facts.FixedIn = isUpheld(stored, here.file), stored.FixedIn
	switch {
	case IsDismissal(stored.Status) && stored.Severity != finding.Severity:
		// The dismissal must say what severity it judged, before the finding takes another.
		c.facts.History = stored.History[len(stored.History)-1:]
	case overruled != nil && overruled.Grounds != nil:
		decision := reopening(w.RunID, new(version.Grounds(finding.Severity)))
		decision.File = here.file
		c.facts.History = []state.Decision{decision}
	case stored.Status == state.FindingFixed && status != state.FindingFixed:
		c.facts.History = []state.Decision{reopening(w.RunID, nil)}
	}
	if IsDismissal(status) {
		finding.Status = status
	}
}

// addSighting notes on what content a candidate was reported. stored may be nil.
func (w WholeFeature) addSighting(c *Candidate, stored *state.Finding) {
	version := w.Known.Version
	sighting := state.Grounds{Content: w.Content}
	c.isSighted = true
	if stored != nil {
		if len(stored.Sightings) == 0 && c.From.Answer == "" {
			c.isSighted = false
			return // There is nothing to add to a record from before sightings, so a replay leaves it alone.
		}
		if i := slices.IndexFunc(stored.Sightings, func(s state.Grounds) bool { return s.Content == w.Content }); i >= 0 {
			sighting, c.isSighted = stored.Sightings[i], stored.Sightings[i].Answer != c.From.Answer
		} else if earlier := version.Sighting(stored); earlier != nil && earlier.Change {
			// Reading a whole feature on the branch of a change does not set the finding free of that change.
			sighting.Change, sighting.Added, sighting.Removed, sighting.Sampled = true, earlier.Added, earlier.Removed, earlier.Sampled
		}
		c.Note("It is a finding that was known: it cites the same code.")
	}
	if c.isSighted {
		sighting.Reviewer = c.From.Reviewer
	}
	sighting.Commit = cmp.Or(sighting.Commit, version.Commit)
	sighting.Severity, sighting.Answer, sighting.ReadMore = c.Finding.Severity, c.From.Answer, c.From.ReadMore
	c.facts.Sightings = []state.Grounds{sighting}
}
