package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/pipeline"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// changeRun is what a run of a change has beyond that of the whole tree.
type changeRun struct {
	*pipeline.Change
	// unowned lists the changed files that no feature owns and a lane still reads. unownedGap says why they were not.
	unowned       []string
	isUnownedRead bool
	unownedGap    string
	// candidates are those of the outcome that lie in the run's scope.
	candidates []findings.Candidate
	isJudged   bool
	// isAnswered is set once every lane has had its answers.
	isAnswered bool
	// superseded are the findings outside the record that this review no longer has.
	superseded []state.Finding
	summary    string
}

// openChange reads the change with its record.
func (r *run) openChange(ctx context.Context) error {
	record, err := history.LoadRecord(ctx, r.session.Store, r.changeName, r.session.Warn)
	if err != nil {
		return err
	}
	opened, err := r.pipeline.OpenChange(ctx, pipeline.ChangeOptions{
		Record: record, WholeFeatures: !r.options.readsChange(), Intent: r.options.Intent, Fresh: r.fresh.name,
	})
	if err == nil {
		r.change = &changeRun{Change: opened}
	}
	return err
}

// isNarrowed reports whether the run leaves out a part of the change.
func (r *run) isNarrowed() bool {
	return r.selected.project != "" || r.options.Features != nil || len(r.session.Scope.Paths) > 0 || r.selected.limited
}

// writesRecord reports whether the run is a round: the review of a whole, committed change that has a name.
func (r *run) writesRecord() bool {
	return r.changeName != findings.Unnamed && !r.isNarrowed() && r.stored.Version.Commit != "" && !r.session.Scope.Staged
}

// changeTask treats the jobs as one change. If a limit leaves features out, each feature
// has questions of its own, so that the next run can go on where this one ends.
func (r *run) changeTask(ctx context.Context, jobs []*job) (*pipeline.Task, error) {
	batches := [][]*mapper.Feature{featuresOf(jobs)}
	if r.selected.limited {
		batches = slices.Collect(slices.Chunk(batches[0], 1))
		batches = append(batches, nil)
	}
	return r.change.Task(ctx, batches, r.change.unowned)
}

// reviewChange takes the change through the pipeline, stores its findings, and then commits each feature.
func (r *run) reviewChange(ctx context.Context) {
	jobs, started := r.selected.planned, time.Now()
	if r.monitor.isHalted() {
		return
	}
	for _, j := range jobs {
		r.monitor.emit(j.event(EventFeatureStart))
	}
	// Waits are reported as those of the first feature.
	first := &job{feature: &mapper.Feature{}}
	if len(jobs) > 0 {
		first = jobs[0]
	}
	var out *pipeline.Outcome
	task, err := r.changeTask(ctx, jobs)
	if err == nil {
		task.Lease = &ask.Lease{Waiting: r.monitor.lockReporter(EventLockWait, first), Reclaimed: r.monitor.lockReporter(EventLockReclaimed, first)}
		out, err = r.pipeline.Run(ctx, task)
	}
	// The answers are paid for, so they are stored even if the run has stopped.
	closing, done := r.session.Closing(ctx)
	defer done()
	var results map[*job]*result
	if err == nil {
		results, err = r.storeChange(ctx, closing, out, first)
	}
	if err != nil {
		failed := &pipeline.Progress{}
		failed.NoteError(ctx, err)
		for _, j := range jobs {
			r.recordOutcome(j, failed, started)
		}
		r.recordUnowned(failed)
		return
	}
	r.recordUnowned(r.pipeline.Progress(ctx, out, append([]string{}, r.change.unowned...)))
	r.schedule(closing, jobs, step{
		skip: func(ctx context.Context, j *job) bool {
			read := results[j]
			isDone := !isWorthStoring(read.Progress, len(read.listed) > 0) || r.acceptIfStored(ctx, j, read)
			if isDone {
				r.recordOutcome(j, read.Progress, started)
			}
			return isDone
		},
		work: func(ctx context.Context, j *job, lease *state.Lease, reserved func()) {
			reserved()
			if err := errors.Join(r.commit(ctx, j, lease, results[j]), lease.Release(ctx)); err != nil {
				r.failInStore(j, fmt.Errorf("commit %s: %w", j.id(), err))
				return
			}
			r.recordOutcome(j, results[j].Progress, started)
		},
	})
}

func (r *run) recordUnowned(read *pipeline.Progress) {
	c := r.change
	if len(c.unowned) > 0 || len(r.selected.planned) == 0 {
		c.isUnownedRead = r.noteProgress(report.TheChange, read, &c.unownedGap, func(err error) {
			c.unownedGap = r.reasonOf(err)
			r.monitor.addFailure(err)
		})
	}
}

// speaksFor reports whether the verdict covers the findings in a file.
func (r *run) speaksFor(path string) bool {
	return !r.isNarrowed() || r.session.Scope.Covers(path) && (r.selected.project == "" && r.options.Features == nil ||
		slices.ContainsFunc(r.selected.scope, func(j *job) bool { return slices.Contains(featuremap.PathsOf(j.feature), path) }))
}
