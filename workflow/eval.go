package workflow

import (
	"context"
	"slices"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/eval"
)

// EvalOptions says which past changes are replayed, and how.
type EvalOptions struct {
	// Last takes that many of the default branch's last changes. With no Cases, the default is 20.
	Last  int
	Cases []EvalCase
	// Review is the configuration named "base". Its budgets, Jobs and Drain hold for all replays together.
	// What it says of a selection or of publishing is not used.
	Review ReviewOptions
	// Compare holds more configurations.
	Compare []EvalConfiguration
	// Repeat is how often each case is reviewed under each configuration, up to 20.
	Repeat int
	// Judge is the model that matches findings with known bugs, as MODEL or PROVIDER:MODEL. Without one, their places do.
	Judge string
	// DryRun finds the cases and what they would cost. It asks nothing and writes nothing.
	DryRun bool
	// Progress hears how many reviews have ended, one call at a time.
	Progress func(done, total int)
}

// EvalCase is a past change. Only Commit must be set. Its fields are:
//
//	ID, Repo      string  a name to show; a case with a Repo is left out if its commit is not here
//	Commit, Base  string  the change is what Commit has and Base lacks, by default its first parent
//	Fix, Bug      string  its later fix, and its bug in words
//	Fault         struct{ Path string; Line int }
type EvalCase = config.Case

// EvalConfiguration is one more way to review.
type EvalConfiguration struct {
	Name string
	// Workspace is on the same checkout, and has the configuration's reviewer and config file.
	Workspace *Workspace
	Review    ReviewOptions
}

// EvalResult has the figures of each configuration and the reviews of each case, as `eval --json` prints them.
// Its method WriteHTML writes the page.
type EvalResult = eval.Result

// Eval reviews past changes as they stood, and compares the findings with the fixes that came later.
// It stores only answers. If it started and then failed, it returns its result beside the error.
func (w *Workspace) Eval(ctx context.Context, options EvalOptions) (*EvalResult, error) {
	var all []eval.Configuration
	for _, c := range append([]EvalConfiguration{{"base", w, options.Review}}, options.Compare...) {
		if slices.ContainsFunc(all, func(other eval.Configuration) bool { return other.Name == c.Name }) {
			return nil, config.Invalid("the configuration %.100q is given twice; --repeat shows how stable one is", c.Name)
		}
		how := c.Review.internal("review")
		how.Features, how.Project, how.Limit, how.Advise, how.Progress = nil, "", 0, false, nil
		all = append(all, eval.Configuration{Name: c.Name, Workspace: c.Workspace.shared, Review: how})
	}
	if options.Progress == nil {
		options.Progress = func(int, int) {}
	}
	return eval.Run(ctx, eval.Options{
		Last: options.Last, Cases: options.Cases, Repeat: options.Repeat, Judge: options.Judge, DryRun: options.DryRun, Progress: options.Progress,
	}, all)
}
