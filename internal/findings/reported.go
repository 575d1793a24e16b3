package findings

import (
	"slices"

	"github.com/clawrun/clawrun/state"
)

// Rules turn a run's answers into findings and their records. [WholeTree] and [Change] are the two sets.
type Rules interface {
	// Weigh merges reports into findings. finished names the lanes that read everything this time.
	Weigh(reports []Report, finished []string) []Reported
	// Entry returns what to store of a finding. content identifies the files of the feature that was read.
	Entry(reported *Reported, content string) Entry
}

// Entry is what is stored for a reported finding.
type Entry struct {
	// Record is committed with its feature.
	Record state.Finding
	// Prepare, unless nil, must first be applied to the stored finding.
	Prepare func(*state.Finding)
}

// statusOfReport returns the status that stored decisions give a finding that was just reported.
// overruled is set if the finding counts as fixed here, and the report shows otherwise.
func (k *Known) statusOfReport(reported *state.Finding, content string) (status state.FindingStatus, overruled bool) {
	stored, found := k.trusted(reported.ID)
	if !found {
		return state.FindingOpen, false
	}
	here := claim{severity: reported.Severity, sighting: &state.Grounds{Content: content}}
	if reported.Anchor != nil {
		here.file = reported.Anchor.File
	}
	judged := *stored
	recordDismissedSeverity(&judged)
	status, fixed := k.View.statusOf(&judged, here)
	switch {
	case status != state.FindingFixed:
		return status, false
	case fixed == nil && (stored.FixedIn == here.file || reported.Anchor == nil || k.isStillAsJudged(stored)):
		return status, false
	case fixed == nil:
		return state.FindingOpen, false
	// A reviewer's earlier silence never outweighs its report. Someone's word does, on the content
	// that they judged: the tree, or the cited file where a feature was read on its own.
	case !fixed.Grounds.Change && (k.View.isTree(fixed.Grounds.Tree) || content != "" && fixed.File == here.file):
		return status, false
	default:
		return state.FindingOpen, true
	}
}

// isStillAsJudged reports whether clawpatch's "fixed" was said of the cited file as it is now.
// A revalidation names its run. Of a triage we know only that it came after the finding was made.
func (k *Known) isStillAsJudged(f *state.Finding) bool {
	history := k.View.History
	if f.FixedIn != "" || f.Anchor != nil || history == nil {
		return false
	}
	made := history.CommitOf(f.CreatedByRunID)
	judged := made
	if last := lastDecision(f); last != nil && last.RunID != "" {
		judged = history.CommitOf(string(last.RunID))
	}
	// A patch that was judged before it was committed is not in that commit.
	return (judged != made || len(f.LinkedPatchAttemptIDs) == 0) && history.IsUntouched(judged, CitedPath(f))
}

// recordDismissedSeverity gives grounds to a dismissal that has none, from the finding as it was dismissed.
func recordDismissedSeverity(f *state.Finding) {
	last := lastDecision(f)
	if !IsDismissal(f.Status) || last != nil && last.Grounds != nil {
		return
	}
	f.History = slices.Clone(f.History)
	if last == nil {
		f.History = append(f.History, state.Decision{Kind: state.DecisionTriage, Status: f.Status, CreatedAt: f.UpdatedAt})
	}
	last = lastDecision(f)
	if last.Grounds = (&state.Grounds{Severity: f.Severity}); last.File == "" && f.Anchor != nil {
		last.File = f.Anchor.File
	}
}

// prepare returns what must change in a stored finding's history before a report is merged into it, or nil.
func (k *Known) prepare(reported *state.Finding, content, runID string, grounds func() state.Grounds) func(*state.Finding) {
	stored, found := k.trusted(reported.ID)
	if !found {
		return nil
	}
	if last := lastDecision(stored); IsDismissal(stored.Status) && (last == nil || last.Grounds == nil) && stored.Severity != reported.Severity {
		return recordDismissedSeverity
	}
	status, overruled := k.statusOfReport(reported, content)
	if status == state.FindingFixed && stored.Status == state.FindingFixed && stored.FixedIn == "" && reported.Anchor != nil {
		return func(f *state.Finding) {
			if len(f.History) == len(stored.History) {
				f.FixedIn = reported.Anchor.File // The store reopens a finding that was fixed in other content.
			}
		}
	}
	if !overruled && (stored.Status != state.FindingFixed || status == state.FindingFixed) {
		return nil
	}
	reopening := state.Decision{
		RunID: state.OptionalString(runID), Kind: state.DecisionReopen, Status: state.FindingOpen, CreatedAt: state.Now(),
		Reasoning: "Reported again on other content than the one that was judged fixed.",
	}
	if overruled {
		reopening.Grounds = new(grounds())
		reopening.File, _ = k.View.Tree.Digest(CitedPath(reported)) // A deleted file has none.
	}
	return func(f *state.Finding) {
		if len(f.History) == len(stored.History) { // Or else someone has decided since.
			f.Status, f.History = state.FindingOpen, append(slices.Clip(f.History), reopening)
		}
	}
}

// toCommit returns a reported finding without the status that Weigh gave it, which the store keeps by itself.
func toCommit(reported *Reported) state.Finding {
	record := reported.Finding
	record.Status = state.FindingOpen
	return record
}
