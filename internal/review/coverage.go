package review

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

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
	for _, j := range r.selected.others {
		r.countJob(c, j)
	}
	for _, path := range slices.Sorted(maps.Keys(r.changeGaps())) {
		if gap := r.changeGaps()[path]; gap.ByRule {
			c.Skipped = append(c.Skipped, state.Gap{Path: path, Reason: gap.Reason})
		} else {
			c.Gaps = append(c.Gaps, state.Gap{Path: path, Reason: gap.Reason})
		}
	}
	r.countUnowned(c)
	err := r.countTrackedState(ctx, c)
	c.Complete = len(c.Gaps) == 0 && err == nil
	return c, features, err
}

func (r *run) countJob(c *state.Coverage, j *job) report.FeatureCoverage {
	var files, lines, unread int
	switch {
	case j.kind == wholeFeature:
		files, lines = len(j.feature.Files)+len(j.feature.Deleted), j.lines()
		if r.lanes.hasModel() {
			c.Skipped = append(c.Skipped, j.withheld()...)
		}
	case j.kind != citedFeature && r.reader.change != nil:
		files, lines, unread = r.reader.change.size(j)
	}
	count(&c.Files, files, j.covered)
	count(&c.Lines, lines-unread, j.covered)
	count(&c.Lines, unread, false)
	gap := state.Gap{Feature: j.id()}
	if j.kind == unownedFiles {
		gap.Path = j.feature.Files[0].Path
	}
	if !j.covered {
		gap.Reason = cmp.Or(j.gap, r.whyStopped())
		c.Gaps = append(c.Gaps, gap)
	}
	if j.judged != nil {
		if i := slices.IndexFunc(j.judged.unweighed, func(d state.Drop) bool { return findings.MayGate(d.Severity, r.options.FailOn) }); i >= 0 {
			gap.Reason = "a reported finding that may fail the gate could not be kept (" + j.judged.unweighed[i].Reason + "); --fresh asks again"
			c.Gaps = append(c.Gaps, gap)
		}
	}
	return report.FeatureCoverage{ID: j.id(), Title: j.feature.Record.Title, Files: files, Lines: lines, Reviewed: j.covered}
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
		case !r.inScope(skip.Path, listed), r.reader.change != nil && r.reader.change.wanted[skip.Path]:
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
	for _, path := range session.PathsOf(j.feature) {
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
