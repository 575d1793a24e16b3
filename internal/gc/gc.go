package gc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/state"
)

// Options says what to collect.
type Options struct {
	Store *state.Store
	// Homes are the folders that hold the store's scratch trees.
	Homes []string
	// Environ supplies the PATH in which git is found.
	Environ config.Environ
	// Apply removes things. Without it nothing changes.
	Apply bool
	// KeepRuns, KeepAnswers and KeepRescues are the retentions.
	KeepRuns, KeepAnswers, KeepRescues time.Duration
	// SharedCache lets answers expire that other stores may use.
	SharedCache bool
	// Tracked holds the names within the store that git tracks.
	Tracked map[string]bool
	// Merged returns the ids of those findings whose change is in the default branch. If it is nil, no finding expires.
	Merged func(ctx context.Context, findings []state.Finding) (map[string]bool, error)
	// Program names the tool in printed commands.
	Program string
}

// collector is one collection.
type collector struct {
	Options
	git    plumbing
	runID  string
	now    time.Time
	report *Report
}

func newCollector(options Options) *collector {
	return &collector{
		Options: options, git: newPlumbing(options.Environ), runID: state.NewRunID(), now: time.Now(),
		report: &Report{DryRun: !options.Apply, Items: []Item{}, Rescues: []Rescue{}},
	}
}

// Collect reclaims what it can and says what it kept. A failure with one thing does not
// stop the rest, so there is a report even with an error.
func Collect(ctx context.Context, options Options) (*Report, error) {
	c := newCollector(options)
	var errs []error
	// Temporary files come first, because taking over a lease sweeps them without a word.
	for _, step := range []func(context.Context) error{c.tempFiles, c.runs, c.findings, c.answers, c.expireRescues, c.trees} {
		if errs = append(errs, step(ctx)); ctx.Err() != nil {
			return c.report, context.Cause(ctx)
		}
	}
	for _, item := range c.report.Items {
		if item.Action == Failed {
			errs = append(errs, fmt.Errorf("remove %q: %s", item.Name, item.Reason))
			break
		}
	}
	return c.report, errors.Join(errs...)
}

func (c *collector) tempFiles(ctx context.Context) error {
	swept, err := c.Store.SweepTemp(ctx, !c.Apply)
	for _, entry := range swept {
		c.report.add(newItem(KindTemp, entry.Name, entry.Size).removed("its writer is gone"))
	}
	if err != nil {
		return fmt.Errorf("look for temporary files: %w", err)
	}
	return nil
}

const day = 24 * time.Hour

// span words a duration for a reason.
func span(d time.Duration) string {
	if d >= 2*day {
		return fmt.Sprintf("%d days", d/day)
	}
	if d >= time.Second {
		d = d.Round(time.Second)
	}
	return d.String()
}
