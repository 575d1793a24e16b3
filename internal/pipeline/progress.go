package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// Progress says how far the lanes came with some files.
type Progress struct {
	// Finished names the lanes that read every line.
	Finished []string
	// Keys identify the answers and what the tools read. PromptBytes is the size of the questions.
	Keys        []string
	PromptBytes int
	// Failure is what a reviewer or a file did wrong. Interruption is why we stopped asking.
	Failure, Interruption error
}

// IsComplete reports whether every lane finished.
func (p *Progress) IsComplete() bool { return p.Failure == nil && p.Interruption == nil }

// NoteError records why a lane did not finish.
func (p *Progress) NoteError(ctx context.Context, err error) {
	switch {
	case failure.KindOf(err) == failure.Locked, errors.Is(err, state.ErrLeaseLost), errors.Is(err, ask.ErrStopped),
		errors.Is(err, ask.ErrBudget), errors.Is(err, repo.ErrChanged):
		p.Interruption = err
	case ctx.Err() != nil:
		p.Interruption = context.Cause(ctx)
	case p.Failure == nil:
		p.Failure = err
	}
}

// overlaps reports whether two lists of paths share one. Nil stands for all.
func overlaps(a, b []string) bool {
	return a == nil || b == nil || slices.ContainsFunc(a, func(path string) bool { return slices.Contains(b, path) })
}

// Progress says how far a task came with some of its files, or with nil with all of them.
func (p *Pipeline) Progress(ctx context.Context, out *Outcome, paths []string) *Progress {
	progress := &Progress{Finished: p.finishedLanes(out, paths), Keys: slices.Clone(out.toolKeys)}
	for _, failed := range out.failures {
		switch {
		case !overlaps(failed.paths, paths):
		case len(progress.Finished) > 0: // Otherwise the cause is not that of one lane.
			progress.NoteError(ctx, fmt.Errorf("lane %s: %w", failed.lane, failed.err))
		default:
			progress.NoteError(ctx, failed.err)
		}
	}
	for _, q := range out.questions {
		if q.err == nil && overlaps(q.Paths, paths) {
			progress.Keys = append(progress.Keys, q.Call.Key)
			progress.PromptBytes += len(q.Call.Request.Prompt)
			if note := q.Call.Request.ToolNote; note != "" {
				progress.PromptBytes += len("\n" + note)
			}
		}
	}
	return progress
}

func (p *Pipeline) finishedLanes(out *Outcome, paths []string) (finished []string) {
	for _, l := range p.Lanes.all {
		hasFailed := slices.ContainsFunc(out.failures, func(f laneFailure) bool {
			return (f.lane == l.name || f.lane == findings.BuiltinLane) && overlaps(f.paths, paths)
		})
		if !hasFailed && (l.client == nil || !out.task.skipsModels) {
			finished = append(finished, l.name)
		}
	}
	return finished
}

// HasReports reports whether any lane got as far as a report.
func (o *Outcome) HasReports() bool { return len(o.reports) > 0 }

// Reviewers returns who gave this task's answers, if they stood in or had to do without something.
func (o *Outcome) Reviewers() (notable []report.Reviewer) {
	for _, q := range o.questions {
		if q.err == nil {
			notable = report.AddReviewer(notable, q.reviewer())
		}
	}
	return notable
}
