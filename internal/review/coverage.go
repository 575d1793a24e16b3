package review

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// maxListedDrops bounds the findings that a run lists as not kept.
const maxListedDrops = 1000

// coverage accounts for every line in scope: read, skipped by rule, or in a gap.
// Where models were shown the change, it counts the changed files and lines.
func (r *run) coverage(ctx context.Context, dropped []state.Drop) (*state.Coverage, []report.FeatureCoverage, error) {
	c := &state.Coverage{Gaps: []state.Gap{}, Skipped: []state.Gap{}, Dropped: dropped[:min(len(dropped), maxListedDrops)]}
	features := make([]report.FeatureCoverage, len(r.selected.scope))
	for i, j := range r.selected.scope {
		features[i] = r.countJob(c, j)
		count(&c.Features, 1, j.covered)
	}
	r.countDrops(c)
	if r.change != nil {
		r.countChange(c)
	}
	r.countUnowned(c)
	err := r.countTrackedState(ctx, c)
	c.Complete = len(c.Gaps) == 0 && err == nil
	return c, features, err
}

func (r *run) countJob(c *state.Coverage, j *job) report.FeatureCoverage {
	files, lines, unread := r.sizeOf(j)
	if r.lanes.HasModel() && (r.change == nil || !r.change.ReadsUnits()) {
		c.Skipped = append(c.Skipped, j.withheld()...)
	}
	count(&c.Files, files, j.covered)
	count(&c.Lines, lines-unread, j.covered)
	count(&c.Lines, unread, false)
	if !j.covered {
		c.Gaps = append(c.Gaps, state.Gap{Feature: j.id(), Reason: cmp.Or(j.gap, r.whyStopped())})
	}
	return report.FeatureCoverage{ID: j.id(), Title: j.feature.Record.Title, Files: files, Lines: lines, Reviewed: j.covered}
}

// sizeOf counts the files and lines that a job is to read. unread is how many of those lines no question can show.
func (r *run) sizeOf(j *job) (files, lines, unread int) {
	if r.change == nil || !r.options.readsChange() {
		return len(j.feature.Files) + len(j.feature.Deleted), j.lines(), 0
	}
	return r.sizeOfChanges(featuremap.PathsOf(j.feature))
}

func (r *run) sizeOfChanges(paths []string) (files, lines, unread int) {
	for _, path := range paths {
		changed, isChanged := r.session.Diff.Change(path)
		if !isChanged {
			continue
		}
		for _, hunk := range changed.Hunks {
			lines += hunk.Count + len(hunk.Removed)
		}
		if i, found := slices.BinarySearchFunc(r.change.Gaps, path, func(gap change.Gap, path string) int { return strings.Compare(gap.Path, path) }); found && !r.change.Gaps[i].ByRule {
			unread += r.change.Gaps[i].ChangedLines
		}
		files++
	}
	return files, lines, unread
}

// countDrops makes a gap of each feature with a finding that may gate and could not be kept.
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
}

// countChange adds the changed files that no feature owns, and the changes that no question can show.
func (r *run) countChange(c *state.Coverage) {
	unowned, isRead := r.change.unowned, r.change.isUnownedRead
	files, lines, unread := r.sizeOfChanges(slices.DeleteFunc(slices.Clone(unowned), func(path string) bool { return !r.isShownToModel(path) }))
	count(&c.Files, files, isRead)
	count(&c.Lines, lines-unread, isRead)
	count(&c.Lines, unread, false)
	if len(unowned) > 0 && !isRead {
		c.Gaps = append(c.Gaps, state.Gap{Path: unowned[0], Reason: cmp.Or(r.change.unownedGap, r.whyStopped())})
	}
	for _, gap := range r.change.Gaps {
		switch named := (state.Gap{Path: gap.Path, Reason: gap.Reason}); {
		case !r.speaksFor(gap.Path):
		case gap.ByRule:
			c.Skipped = append(c.Skipped, named)
		default:
			c.Gaps = append(c.Gaps, named)
		}
	}
}

// countUnowned adds the files in scope that no feature owns and no model was to read.
func (r *run) countUnowned(c *state.Coverage) {
	listed := map[string]bool{}
	for _, j := range r.selected.scope {
		for _, file := range r.checkoutMap.ListedFiles(j.id()) {
			listed[file] = true
		}
	}
	for _, skip := range r.checkoutMap.Skipped {
		gap := state.Gap{Path: skip.Path, Reason: skip.String()}
		switch {
		case !r.inScope(skip.Path, listed), r.isShownToModel(skip.Path):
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

// withheld names the likely secret files of a feature, which no model was shown.
func (j *job) withheld() []state.Gap {
	var out []state.Gap
	for _, path := range featuremap.PathsOf(j.feature) {
		if mapper.LikelySecret(path) {
			out = append(out, state.Gap{Feature: j.id(), Path: path, Reason: "a likely secret file: for the built-in checks only"})
		}
	}
	return out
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
	return "not tried, because the run stopped: " + r.session.Redact(r.monitor.haltCause.Error())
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
