package workflow

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// coverage accounts for every line in scope: read, skipped by rule, or in a gap.
func (r *run) coverage(ctx context.Context) (*state.Coverage, []report.FeatureCoverage, error) {
	c := &state.Coverage{Gaps: []state.Gap{}, Skipped: []state.Gap{}}
	features := make([]report.FeatureCoverage, len(r.scope))
	listed := map[string]bool{}
	for i, j := range r.scope {
		for _, file := range r.survey.listedFiles(j.Record.ID) {
			listed[file] = true
		}
		files, lines := len(j.Files)+len(j.Deleted), j.lines()
		features[i] = report.FeatureCoverage{ID: j.Record.ID, Title: j.Record.Title, Files: files, Lines: lines, Reviewed: j.covered}
		count(&c.Features, 1, j.covered)
		count(&c.Files, files, j.covered)
		count(&c.Lines, lines, j.covered)
		if r.panel.hasModel() {
			c.Skipped = append(c.Skipped, j.withheld()...)
		}
		if !j.covered {
			c.Gaps = append(c.Gaps, state.Gap{Feature: j.Record.ID, Reason: cmp.Or(j.gap, r.whyStopped())})
		}
	}
	for _, skip := range r.survey.Skipped {
		gap := state.Gap{Path: skip.Path, Reason: skipReason(skip)}
		switch {
		case !r.inScope(skip.Path, listed):
		case skip.Gap:
			c.Gaps = append(c.Gaps, gap)
			c.Files.Total++
		default:
			c.Skipped = append(c.Skipped, gap)
		}
	}
	hidden, err := r.trackedStateInScope(ctx)
	for _, name := range hidden {
		gap := state.Gap{Path: r.place.inCheckout + "/" + name, Reason: "review state"}
		switch {
		case r.options.Features != nil:
		case isStateFile(name):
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
	for _, path := range pathsOf(j.Feature) {
		if mapper.LikelySecret(path) {
			out = append(out, state.Gap{Feature: j.Record.ID, Path: path, Reason: "a likely secret file: for the built-in checks only"})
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
	if r.haltCause == nil {
		return "the run ended before its turn"
	}
	return "not tried, because the run stopped: " + r.redact(r.haltCause.Error())
}

// inScope reports whether the verdict speaks for a file that no feature owns.
// listed holds the files that the stored records of the scope's features name.
func (r *run) inScope(file string, listed map[string]bool) bool {
	if r.options.Features != nil {
		return listed[file]
	}
	if r.diff != nil {
		if _, changed := r.diff.Change(file); !changed {
			return false
		}
	}
	return r.project == "" || r.project == "." || strings.HasPrefix(file, r.project+"/")
}

// isStateFile tells the records of a team that commits its state from code hidden among them.
func isStateFile(name string) bool {
	return name == ".gitignore" || slices.Contains([]string{".json", ".md"}, path.Ext(name))
}

func skipReason(skip mapper.Skip) string {
	if skip.Detail == "" {
		return string(skip.Reason)
	}
	return string(skip.Reason) + ": " + skip.Detail
}
