package findings

import (
	"cmp"
	"slices"

	"github.com/clawrun/clawrun/state"
)

// claim is what is said of a finding in one version.
type claim struct {
	severity state.Severity
	// file is the digest of the cited file, or "" if the cited code is not there.
	file string
	// sighting may be nil.
	sighting *state.Grounds
}

// Convert gives a stored finding what earlier releases and clawpatch left out, so that
// its history alone says how it stands: a decision for its status, and grounds for a dismissal.
func Convert(f *state.Finding) {
	last := len(f.History) - 1
	switch {
	case last < 0 && f.Status == state.FindingOpen:
		return
	case last < 0 || f.History[last].Status != f.Status:
		f.History = append(slices.Clip(f.History), state.Decision{Kind: state.DecisionTriage, Status: f.Status, CreatedAt: f.UpdatedAt})
		last++
	}
	if d := f.History[last]; IsDismissal(d.Status) && d.Grounds == nil {
		d.Grounds, d.File = &state.Grounds{Severity: f.Severity}, cmp.Or(d.File, citedDigest(f))
		f.History = append(f.History[:last:last], d)
	}
}

// statusOf is the one rule for a finding's status. It goes through the history, and passes over each decision
// whose grounds are not in this version. It also returns the decision that stands, which is nil if none does.
func (v *Version) statusOf(f *state.Finding, here claim) (state.FindingStatus, *state.Decision) {
	var standing *state.Decision
	// What was decided on this very tree outranks what was decided on others, unless by a person.
	onThisTree := false
	for i := range f.History {
		d := &f.History[i]
		switch {
		case d.Kind == state.DecisionStanding && v.causes != nil:
		case d.Kind == state.DecisionReopen && d.RunID != "" && !endsFix(d, standing):
		case d.Kind == state.DecisionTriage && IsDismissal(d.Status) && d.Grounds != nil && d.Grounds.Change && !v.Past.Has(d.Grounds.Commit):
			// A change dismissed a finding of its base, and has not merged here.
		case d.Grounds == nil || IsDismissal(d.Status) && d.Kind != state.DecisionStanding:
			standing, onThisTree = d, false
			if !v.covers(f, d, here) {
				standing = nil
			}
		case v.isTree(d.Grounds.Tree):
			standing, onThisTree = d, true
		case !onThisTree && v.reaches(f, d, here):
			standing = d
		}
	}
	if standing == nil {
		return state.FindingOpen, nil
	}
	return standing.Status, standing
}

// endsFix reports whether a run's reopening has a fix to end. One without grounds only met
// the finding where no fix held, which says nothing of the versions in which one does.
func endsFix(reopening, standing *state.Decision) bool {
	return standing != nil && standing.Status == state.FindingFixed && (reopening.Grounds != nil || standing.Grounds == nil)
}

// covers reports whether a dismissal, or a decision without grounds, applies to what is claimed here.
func (v *Version) covers(f *state.Finding, d *state.Decision, here claim) bool {
	judged := d.Grounds
	switch {
	case d.Status == state.FindingFixed:
		return !isUndoneByFile(f, f.FixedIn, here)
	case judged == nil:
		return true
	case f.Change != "" && (here.sighting == nil || here.sighting.Change):
		return !v.isGraverThanSeen(f, judged) // In a change, only a round ends a dismissal.
	default:
		// It does not cover a graver report on code that has changed since.
		return here.severity.Rank() >= judged.Severity.Rank() || v.isTree(judged.Tree) ||
			judged.Content != "" && here.sighting != nil && here.sighting.Content == judged.Content ||
			judged.Tree == "" && judged.Content == "" && d.File == here.file
	}
}

// isGraverThanSeen reports whether a finding was last reported as graver, and on other lines, than what someone dismissed.
// A round that was under way at the time knew of no dismissal to end.
func (v *Version) isGraverThanSeen(f *state.Finding, judged *state.Grounds) bool {
	if len(judged.Cited) == 0 || len(f.Sightings) == 0 {
		return false
	}
	last := f.Sightings[len(f.Sightings)-1]
	return last.Severity.Rank() < judged.Severity.Rank() && len(last.Cited) > 0 && last.Cited[0] != judged.Cited[0] &&
		(v.Files == nil || v.hasAll(last.Cited[:1]))
}

// isUndoneByFile judges a fix of which only the cited file's digest is known. It does not
// hold for another version of that file in which the finding was reported.
func isUndoneByFile(f *state.Finding, fixedIn string, here claim) bool {
	return fixedIn != "" && fixedIn != here.file && slices.Contains(f.SeenIn, here.file)
}

// reaches reports whether a decision that was made on another tree holds in this one.
func (v *Version) reaches(f *state.Finding, d *state.Decision, here claim) bool {
	grounds := d.Grounds
	switch {
	case d.Kind == state.DecisionStanding:
		return v.Past.Has(grounds.Commit)
	case d.Kind == state.DecisionReopen && f.Change != "" && grounds.Change:
		return true
	case len(grounds.Causes) > 0:
		return !v.hasAnyCause(grounds.Causes)
	case d.Kind == state.DecisionReview && d.Status == state.FindingOpen && len(grounds.Removed) > 0:
		return !v.hasAll(grounds.Removed) // The reason of a dismissal stays defeated until the edit is undone.
	case d.Kind == state.DecisionReview:
		// In its own change a fix must be there. Once it has merged, it need only not be undone.
		return v.count(grounds.Removed) == 0 && (v.hasAll(grounds.Added) || v.Past.Has(grounds.Commit))
	case grounds.Change || len(grounds.Added) > 0:
		return v.hasChange(grounds)
	case d.Status == state.FindingFixed:
		return !isUndoneByFile(f, d.File, here)
	default:
		return d.File == here.file || v.hasChange(grounds)
	}
}

func (v *Version) hasAnyCause(causes []string) bool {
	return slices.ContainsFunc(causes, func(cause string) bool { return v.causes[cause] })
}

// isUpheld reports whether a person has triaged a finding as open, which overrules a second pass:
// in its change, or else on this content of the cited file.
func isUpheld(f *state.Finding, file string) bool {
	person := StandingTriage(f)
	return person != nil && person.Status == state.FindingOpen && (f.Change != "" || person.File == file)
}

// statusOfReport returns the status that a stored finding has once it is reported again in this version.
// here.sighting names the content that was read. A reviewer's report outweighs a fix, except for someone's word
// on the very content that they judged. overruled is then the fix.
func (v *Version) statusOfReport(stored *state.Finding, here claim) (status state.FindingStatus, overruled *state.Decision) {
	status, fix := v.statusOf(stored, here)
	switch {
	case status != state.FindingFixed:
		return status, nil
	case fix.Grounds == nil && (stored.FixedIn == here.file || here.file == ""):
		return status, nil
	case fix.Grounds != nil && isPersons(fix) && (v.isTree(fix.Grounds.Tree) || here.sighting.Content != "" && fix.File == here.file):
		return status, nil
	default:
		return state.FindingOpen, fix
	}
}

// isPersons reports whether someone made a decision, or had revalidate make it.
func isPersons(d *state.Decision) bool {
	return d.Kind == state.DecisionTriage || d.Kind == state.DecisionRevalidate && (d.Grounds == nil || !d.Grounds.Change)
}

// reopening is the decision that a run makes when it reports a finding that is stored as fixed. grounds may be nil.
func reopening(runID string, grounds *state.Grounds) state.Decision {
	return state.Decision{
		RunID: state.OptionalString(runID), Kind: state.DecisionReopen, Status: state.FindingOpen, CreatedAt: state.Now(), Grounds: grounds,
		Reasoning: "Reported again on other content than the one that was judged fixed.",
	}
}
