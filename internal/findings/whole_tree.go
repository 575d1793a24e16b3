package findings

import (
	"slices"

	"github.com/clawrun/clawrun/state"
)

// WholeTree is the [Rules] of a run that has no diff. In such a run, absence closes nothing.
type WholeTree struct {
	Known *Known
	RunID string
}

// Weigh implements [Rules].
func (w WholeTree) Weigh(reports []Report, finished []string) []Reported {
	all := w.Known.merge(reports, nil)
	for i := range all {
		all[i].Existing, all[i].Finding = false, w.Known.mergeWithStored(all[i].Finding, finished)
		if status, _ := w.Known.statusOfReport(&all[i].Finding, ""); IsDismissal(status) {
			all[i].Finding.Status = status
		}
	}
	return all
}

// Entry implements [Rules].
func (w WholeTree) Entry(reported *Reported, content string) Entry {
	view, finding := w.Known.View, &reported.Finding
	entry := Entry{Record: toCommit(reported)}
	entry.Prepare = w.Known.prepare(finding, content, w.RunID, func() state.Grounds { return view.Grounds(finding.Severity) })
	sighting := state.Grounds{Content: content}
	if stored, found := w.Known.trusted(finding.ID); found {
		if len(stored.Sightings) == 0 && reported.From.Answer == "" {
			return entry // There is nothing to add to a record from before sightings, so a replay leaves it alone.
		}
		if i := slices.IndexFunc(stored.Sightings, func(s state.Grounds) bool { return s.Content == content }); i >= 0 {
			sighting = stored.Sightings[i]
		} else if earlier := view.Sighting(stored); earlier != nil && earlier.Change {
			// Reading a whole feature on the branch of a change does not set the finding free of that change.
			sighting.Change, sighting.Added, sighting.Removed, sighting.Sampled = true, earlier.Added, earlier.Removed, earlier.Sampled
		}
	}
	if sighting.Commit == "" {
		_, sighting.Commit = view.Identify()
	}
	sighting.Severity, sighting.Answer, sighting.ReadMore = finding.Severity, reported.From.Answer, reported.From.ReadMore
	entry.Record.Sightings = []state.Grounds{sighting}
	return entry
}
