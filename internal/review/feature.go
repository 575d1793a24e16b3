package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/pipeline"
	"github.com/clawrun/clawrun/state"
)

// reviewFeatures takes each planned feature through the pipeline and the commit, under its lease.
func (r *run) reviewFeatures(ctx context.Context) {
	r.schedule(ctx, r.selected.planned, step{skip: r.skipFeature, work: r.reviewFeature, halted: r.monitor.halted})
}

func (r *run) skipFeature(ctx context.Context, j *job) bool {
	if r.finishWithoutClaim(ctx, j) {
		return true
	}
	if spent := r.budget.Exhausted(); spent != nil && r.answeredTask(ctx, j) == nil {
		j.gap = spent.Error()
		return true
	}
	return false
}

// answeredTask returns a feature's task if the store holds an answer to each of its questions, and else nil.
func (r *run) answeredTask(ctx context.Context, j *job) *pipeline.Task {
	task, err := r.pipeline.FeatureTask(ctx, j.feature, j.lintOnly)
	if err != nil || !pipeline.AllAnswered(task.Questions) {
		return nil
	}
	return task
}

// reviewFeature implements step.work.
func (r *run) reviewFeature(ctx context.Context, j *job, lease *state.Lease, reserved func()) {
	started := time.Now()
	r.monitor.emit(j.event(EventFeatureStart))
	work, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(lease.Context(), func() { stop(context.Cause(lease.Context())) })()

	read, hasReports := &result{Progress: &pipeline.Progress{}}, false
	task, err := r.pipeline.FeatureTask(work, j.feature, j.lintOnly)
	if err == nil {
		task.Reserved = reserved
		read, hasReports, err = r.runTask(work, j, task, lease.Feature())
	} else {
		read.NoteError(work, err)
		err = nil
	}
	if err == nil && isWorthStoring(read.Progress, hasReports) {
		err = r.commit(work, j, lease, read)
	}
	if err = errors.Join(err, lease.Release(ctx)); err != nil {
		r.failInStore(j, fmt.Errorf("commit %s: %w", j.id(), err))
		return
	}
	r.recordOutcome(j, read.Progress, started)
}

func isWorthStoring(read *pipeline.Progress, hasReports bool) bool {
	return !errors.Is(read.Interruption, state.ErrLeaseLost) && (read.Interruption == nil || read.Failure != nil || hasReports)
}

// runTask takes a feature through the pipeline. record is the feature as it is stored now.
func (r *run) runTask(ctx context.Context, j *job, task *pipeline.Task, record state.Feature) (_ *result, hasReports bool, _ error) {
	lost, err := r.catchUp(ctx, record)
	if err != nil {
		return nil, false, err
	}
	out, err := r.pipeline.Run(ctx, task)
	if err != nil {
		return nil, false, err
	}
	read := &result{Progress: r.pipeline.Progress(ctx, out, nil), reviewers: out.Reviewers(), lost: lost, isWhole: true}
	read.Keys = append(read.Keys, j.digest)
	read.isVerified = r.options.Verify && read.IsComplete() && out.Unverified == 0
	read.dropped, read.unrefuted = out.Drops()
	for _, candidate := range out.Candidates {
		if facts, _ := candidate.Facts(); candidate.Dropped == "" {
			read.findings = append(read.findings, facts)
		}
	}
	return read, out.HasReports(), nil
}

// catchUp reads the findings that another run has given a feature since, and returns the ids that are gone or unreadable.
func (r *run) catchUp(ctx context.Context, record state.Feature) (lost []string, err error) {
	ctx, done := r.session.Closing(ctx)
	defer done()
	return r.stored.Read(ctx, slices.DeleteFunc(slices.Clone(record.FindingIDs), r.stored.Has)...)
}

// finishWithoutClaim finishes a feature whose answers are stored, if committing them would change
// nothing. So a repeated run, and each of many runs that share one review, only reads what is done.
// On any doubt or error it leaves the feature to a claim.
func (r *run) finishWithoutClaim(ctx context.Context, j *job) bool {
	// A second pass may need calls, and those need the lease.
	if r.options.Fresh || r.options.Verify {
		return false
	}
	started := time.Now()
	record, err := r.session.Store.Features().Get(ctx, j.id())
	if err != nil || record.Lock != nil || record.ReviewedDigest != j.digest {
		return false
	}
	task := r.answeredTask(ctx, j)
	if task == nil {
		return false
	}
	task.IsTrial = true
	read, _, err := r.runTask(ctx, j, task, record)
	if err != nil || !read.IsComplete() || !r.acceptIfStored(ctx, j, read) {
		return false
	}
	r.monitor.emit(j.event(EventFeatureStart))
	r.asker.CountReuse(len(task.Questions))
	r.recordOutcome(j, read.Progress, started)
	return true
}
