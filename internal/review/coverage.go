package review

import (
	"cmp"
	"context"
	"strings"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// coverage accounts for every line in scope: read, skipped by rule, or in a gap.
func (r *run) coverage(ctx context.Context) (*state.Coverage, []report.FeatureCoverage, error) {
	c := &state.Coverage{Gaps: []state.Gap{}, Skipped: []state.Gap{}}
	features := make([]report.FeatureCoverage, len(r.selected.scope))
	listed := map[string]bool{}
	for i, j := range r.selected.scope {
		for _, file := range r.checkoutMap.ListedFiles(j.id()) {
			listed[file] = true
		}
		files, lines := len(j.feature.Files)+len(j.feature.Deleted), j.lines()
		features[i] = report.FeatureCoverage{ID: j.id(), Title: j.feature.Record.Title, Files: files, Lines: lines, Reviewed: j.covered}
		count(&c.Features, 1, j.covered)
		count(&c.Files, files, j.covered)
		count(&c.Lines, lines, j.covered)
		if r.lanes.hasModel() {
			c.Skipped = append(c.Skipped, j.withheld()...)
		}
		if !j.covered {
			c.Gaps = append(c.Gaps, state.Gap{Feature: j.id(), Reason: cmp.Or(j.gap, r.whyStopped())})
		}
	}
	for _, skip := range r.checkoutMap.Skipped {
		gap := state.Gap{Path: skip.Path, Reason: skip.String()}
		switch {
		case !r.inScope(skip.Path, listed):
		case skip.Gap:
			c.Gaps = append(c.Gaps, gap)
			c.Files.Total++
		default:
			c.Skipped = append(c.Skipped, gap)
		}
	}
	hidden, err := r.session.TrackedStateInScope(ctx)
	for _, name := range hidden {
		gap := state.Gap{Path: r.session.Place.InCheckout + "/" + name, Reason: "review state"}
		switch {
		case r.options.Features != nil:
		case session.IsStateFile(name):
			c.Skipped = append(c.Skipped, gap)
		default:
			gap.Reason = "git tracks it inside the state directory, which is never reviewed; move it out"
			c.Gaps = append(c.Gaps, gap)
		}
	}
	c.Complete = len(c.Gaps) == 0 && err == nil
	return c, features, err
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
	}
	return r.selected.project == "" || r.selected.project == "." || strings.HasPrefix(file, r.selected.project+"/")
}
