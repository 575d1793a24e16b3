package review

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// maxListedDrops bounds the findings that a run lists as not kept.
const maxListedDrops = 1000

// coverage accounts for every line in scope: read, skipped by rule, or in a gap.
// Where the change itself is read, each changed path is counted once, and named unless a model read all of it.
func (r *run) coverage(ctx context.Context, dropped []state.Drop) (*state.Coverage, []report.FeatureCoverage, error) {
	c := &state.Coverage{Gaps: []state.Gap{}, Skipped: []state.Gap{}, Dropped: dropped[:min(len(dropped), maxListedDrops)]}
	features := make([]report.FeatureCoverage, len(r.selected.scope))
	for i, j := range r.selected.scope {
		features[i] = r.countJob(c, j)
		count(&c.Features, 1, j.covered)
	}
	r.countDrops(c)
	r.countUnowned(c)
	err := r.countTrackedState(ctx, c)
	c.Complete = len(c.Gaps) == 0 && err == nil
	return c, features, err
}

func (r *run) countJob(c *state.Coverage, j *job) report.FeatureCoverage {
	files, lines := r.sizeOf(j)
	out := report.FeatureCoverage{ID: j.id(), Title: j.feature.Record.Title, Files: files, Lines: lines, Reviewed: j.covered}
	var unread string
	if !j.covered {
		unread = cmp.Or(j.gap, r.whyStopped())
	}
	if r.change != nil && r.options.readsChange() {
		for _, path := range slices.Sorted(slices.Values(featuremap.PathsOf(j.feature))) {
			if changed, isChanged := r.session.Diff.Change(path); isChanged {
				r.countChanged(c, changed, j.id(), unread)
			}
		}
		return out
	}
	count(&c.Files, out.Files, j.covered)
	count(&c.Lines, out.Lines, j.covered)
	if !j.covered {
		c.Gaps = append(c.Gaps, state.Gap{Feature: j.id(), Reason: unread})
	}
	for _, file := range j.feature.Files {
		if j.covered && r.lanes.HasModel() && r.checkoutMap.View.Withholds(file.Path) {
			c.Skipped = append(c.Skipped, state.Gap{Feature: j.id(), Path: file.Path, Reason: "a likely secret file", Seen: state.SeenByChecks})
			c.Files.Reviewed, c.Lines.Reviewed = c.Files.Reviewed-1, c.Lines.Reviewed-file.Lines
		}
	}
	return out
}

// sizeOf counts the files and lines that a job is to read.
func (r *run) sizeOf(j *job) (files, lines int) {
	if r.change == nil || !r.options.readsChange() {
		return len(j.feature.Files) + len(j.feature.Deleted), j.lines()
	}
	for _, path := range featuremap.PathsOf(j.feature) {
		if changed, isChanged := r.session.Diff.Change(path); isChanged {
			files, lines = files+1, lines+changed.CountLines()
		}
	}
	return files, lines
}

// countChanged gives a changed path its one state. unread, unless empty, says why the lanes did not finish it.
func (r *run) countChanged(c *state.Coverage, changed repo.Change, feature, unread string) {
	left := r.leftOutOf(changed)
	entry, lines, read := state.Gap{Feature: feature, Path: changed.Path, Reason: left.Reason}, changed.CountLines(), 0
	switch {
	case left.Reason != "" && !left.ByRule:
		c.Gaps = append(c.Gaps, entry)
	case unread != "":
		entry.Reason = unread
		c.Gaps = append(c.Gaps, entry)
	case left.Reason == "" && !r.lanes.HasModel():
		// The tools are the reviewer that was chosen.
		left.ByRule, entry.Reason, entry.Seen, read = true, "no model ran", state.SeenByChecks, lines
		c.Files.Reviewed++
	case left.Reason == "" || left.Partial:
		entry.Seen, read = state.SeenInPart, lines-left.ChangedLines
		c.Files.Reviewed++
	case r.change.IsChecked(changed.Path):
		entry.Seen = state.SeenByChecks
	}
	if left.ByRule && unread == "" {
		c.Skipped = append(c.Skipped, entry)
	}
	c.Files.Total, c.Lines.Total, c.Lines.Reviewed = c.Files.Total+1, c.Lines.Total+lines, c.Lines.Reviewed+read
}

// leftOutOf returns what of a changed file no model is shown. Its reason is empty if that is nothing.
func (r *run) leftOutOf(changed repo.Change) change.Gap {
	if skip, skipped := r.checkoutMap.Skip(changed.Path); skipped && !r.isShownToModel(changed.Path) {
		return change.Gap{Reason: skip.String(), ByRule: !skip.Gap}
	}
	if i, found := slices.BinarySearchFunc(r.change.Gaps, changed.Path, func(gap change.Gap, path string) int { return strings.Compare(gap.Path, path) }); found {
		return r.change.Gaps[i]
	}
	return change.Gap{}
}

// countDrops makes a gap of each feature with a finding that may gate and could not be kept, and of each that awaits a second pass.
func (r *run) countDrops(c *state.Coverage) {
	counted := map[string]bool{}
	for _, drop := range r.tally.unrefuted {
		if findings.MayGate(drop.Severity, r.options.FailOn) && !counted[drop.Feature] {
			counted[drop.Feature] = true
			c.Gaps = append(c.Gaps, state.Gap{
				Feature: drop.Feature, Reason: "a reported finding that may fail the gate could not be kept (" + drop.Reason + "); --fresh asks again",
			})
		}
	}
	for i := 0; r.change != nil && i < len(r.change.candidates); i++ {
		if candidate := &r.change.candidates[i]; candidate.Gates(r.options.FailOn) && findings.AwaitsSecondPass(&candidate.Finding) {
			c.Gaps = append(c.Gaps, state.Gap{
				Path:   findings.CitedPath(&candidate.Finding),
				Reason: "a finding of low confidence needs a second pass: " + candidate.Finding.Verification.Reason,
			})
		}
	}
}

// countUnowned adds the files in scope that no feature owns.
func (r *run) countUnowned(c *state.Coverage) {
	listed := map[string]bool{}
	for _, j := range r.selected.scope {
		for _, file := range r.checkoutMap.ListedFiles(j.id()) {
			listed[file] = true
		}
	}
	for _, skip := range r.checkoutMap.Skipped {
		gap := state.Gap{Path: skip.Path, Reason: skip.String()}
		switch changed, isChanged := r.session.Diff.Change(skip.Path); {
		case !r.inScope(skip.Path, listed):
		case isChanged && !r.change.isUnownedRead && slices.Contains(r.change.unowned, skip.Path):
			r.countChanged(c, changed, "", cmp.Or(r.change.unownedGap, r.whyStopped()))
		case isChanged:
			r.countChanged(c, changed, "", "")
		case skip.Gap:
			c.Gaps = append(c.Gaps, gap)
			c.Files.Total++
		default:
			c.Skipped = append(c.Skipped, gap)
		}
	}
}

func (r *run) countTrackedState(ctx context.Context, c *state.Coverage) error {
	hidden, err := r.session.TrackedStateInScope(ctx)
	for _, name := range hidden {
		gap := state.Gap{Path: r.session.Place.InCheckout + "/" + name, Reason: "review state"}
		switch {
		case r.options.Features != nil, !r.session.Scope.Covers(gap.Path):
		case session.IsStateFile(name):
			c.Skipped = append(c.Skipped, gap)
		default:
			gap.Reason = "git tracks it inside the state directory, which is never reviewed; move it out"
			c.Gaps = append(c.Gaps, gap)
		}
	}
	return err
}

func count(tally *state.Tally, amount int, reviewed bool) {
	tally.Total += amount
	if reviewed {
		tally.Reviewed += amount
	}
}

func (r *run) whyStopped() string {
	if r.monitor.haltCause == nil {
		return "the run ended before its turn"
	}
	if failure.ProviderKind(r.monitor.haltCause) != "" {
		return r.reasonOf(r.monitor.haltCause) // It is also the reason of those that were tried.
	}
	return "not tried, because the run stopped: " + r.reasonOf(r.monitor.haltCause)
}

// inScope reports whether the verdict speaks for a file that no feature owns.
// listed holds the files that the stored records of the scope's features name.
func (r *run) inScope(file string, listed map[string]bool) bool {
	if r.options.Features != nil {
		return listed[file]
	}
	if r.session.Diff != nil {
		if _, changed := r.session.Diff.Change(file); !changed {
			return false
		}
	} else if !r.session.Scope.Covers(file) {
		return false
	}
	return r.selected.project == "" || r.selected.project == "." || strings.HasPrefix(file, r.selected.project+"/")
}
