package findings

import (
	"slices"

	"github.com/clawrun/clawrun/state"
)

// claim is what is said of a finding in one version of the checkout.
type claim struct {
	severity state.Severity
	// file is the digest of the cited file, or "" if the cited code is not there.
	file string
	// sighting may be nil.
	sighting *state.Grounds
}

// IsDismissal reports whether a status says that a finding needs no fix.
func IsDismissal(status state.FindingStatus) bool {
	return status == state.FindingFalsePositive || status == state.FindingWontFix
}

// lastDecision returns the decision that gave a finding its stored status, or nil.
func lastDecision(f *state.Finding) *state.Decision {
	if last := len(f.History) - 1; last >= 0 && f.History[last].Status == f.Status {
		return &f.History[last]
	}
	return nil
}

// statusOf returns the status that a finding has in this version, since a decision lasts only as
// long as its grounds. If that is fixed, it also returns the decision, provided that it has grounds.
func (v *View) statusOf(f *state.Finding, here claim) (state.FindingStatus, *state.Decision) {
	last := lastDecision(f)
	switch {
	case IsDismissal(f.Status):
		if last != nil && last.Grounds != nil && !v.dismissalCovers(last, here) {
			return state.FindingOpen, nil
		}
		return f.Status, nil
	case f.Status == state.FindingFixed && (last == nil || last.Grounds == nil):
		if isUndoneByFile(f, f.FixedIn, here) {
			return state.FindingOpen, nil
		}
		return f.Status, nil
	}
	if fixed := v.standingFix(f, here); fixed != nil {
		return state.FindingFixed, fixed
	}
	if f.Status == state.FindingFixed {
		return state.FindingOpen, nil
	}
	return f.Status, nil
}

// dismissalCovers is false for a graver report on code that has changed since.
func (v *View) dismissalCovers(dismissal *state.Decision, here claim) bool {
	judged := dismissal.Grounds
	return here.severity.Rank() >= judged.Severity.Rank() || v.isTree(judged.Tree) ||
		judged.Content != "" && here.sighting != nil && here.sighting.Content == judged.Content ||
		judged.Tree == "" && judged.Content == "" && dismissal.File == here.file
}

// isUndoneByFile judges a fix of which only the cited file's digest is known. It does not
// hold for another version of that file in which the finding was reported.
func isUndoneByFile(f *state.Finding, fixedIn string, here claim) bool {
	return fixedIn != "" && fixedIn != here.file && slices.Contains(f.SeenIn, here.file)
}

// standingFix goes through the history, and returns the decision by which the finding is fixed in
// this version, or nil. What was decided on this very tree outranks what was decided on others.
func (v *View) standingFix(f *state.Finding, here claim) (fixed *state.Decision) {
	onThisTree := false
	for i := range f.History {
		d := &f.History[i]
		switch {
		case d.Grounds == nil && d.Kind == state.DecisionReopen && d.RunID != "":
			// A run met the finding where no fix held. That says nothing of other versions.
			continue
		case d.Grounds == nil || IsDismissal(d.Status):
			fixed, onThisTree = nil, false
			continue
		case v.isTree(d.Grounds.Tree):
			onThisTree = true
		case onThisTree || !v.reaches(f, d, here):
			continue
		}
		if fixed = nil; d.Status == state.FindingFixed {
			fixed = d
		}
	}
	return fixed
}

// reaches reports whether a fix or a reopening that was decided on another tree holds in this one.
func (v *View) reaches(f *state.Finding, d *state.Decision, here claim) bool {
	switch {
	case d.Grounds.Change || len(d.Grounds.Added) > 0:
		return v.hasChange(d.Grounds)
	case d.Status == state.FindingFixed:
		return !isUndoneByFile(f, d.File, here)
	default:
		return d.File == here.file || v.hasChange(d.Grounds)
	}
}
