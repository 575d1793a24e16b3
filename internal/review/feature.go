package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/state"
)

// reviewFeature takes one claimed feature through read, judge and commit, and gives up its lease.
// It calls reserved as soon as the feature has taken its share of the budget.
func (r *run) reviewFeature(ctx context.Context, j *job, lease *state.Lease, reserved func()) {
	started := time.Now()
	r.monitor.emit(j.event(EventFeatureStart))
	work, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(lease.Context(), func() { stop(context.Cause(lease.Context())) })()

	read := r.reader.runLanes(work, j, reserved)
	var err error
	if isWorthStoring(read) {
		if j.judged, err = r.judge.judge(work, j, lease.Feature(), read); err == nil {
			err = r.commitFeature(work, j, lease, j.judged)
		}
	}
	if err = errors.Join(err, lease.Release(ctx)); err != nil {
		r.failInStore(j, fmt.Errorf("commit %s: %w", j.id(), err))
		return
	}
	r.recordOutcome(j, read, started)
}

func isWorthStoring(read *featureResult) bool {
	return !errors.Is(read.interruption, state.ErrLeaseLost) && (read.interruption == nil || read.failure != nil || len(read.reports) > 0)
}

func (r *run) commitFeature(ctx context.Context, j *job, lease *state.Lease, judged *judgement) error {
	ctx, cancel := r.session.Closing(ctx)
	defer cancel()
	for _, entry := range judged.entries {
		if entry.Prepare == nil {
			continue
		}
		err := lease.Check(ctx)
		if err == nil {
			_, err = r.session.Store.Findings().Update(ctx, entry.Record.ID, func(f *state.Finding) error {
				entry.Prepare(f)
				return nil
			})
		}
		if err != nil && !errors.Is(err, state.ErrNotFound) {
			return err
		}
	}
	var stored []state.Finding
	change := r.committer.changeFor(j, judged, &stored)
	if err := lease.Commit(ctx, change); err != nil {
		return err
	}
	if change.Feature == nil {
		for _, finding := range change.Findings {
			merged, err := r.session.Store.Findings().Get(ctx, finding.ID)
			if err != nil {
				return err
			}
			stored = append(stored, merged)
		}
	}
	r.committer.accept(j, judged, stored)
	return nil
}

// acceptIfStored accepts a judgement without a claim, if committing it would change nothing.
func (r *run) acceptIfStored(ctx context.Context, j *job, judged *judgement) bool {
	if slices.ContainsFunc(judged.entries, func(entry findings.Entry) bool { return entry.Prepare != nil }) {
		return false
	}
	var stored []state.Finding
	changes, err := r.session.Store.WouldChange(ctx, j.id(), r.committer.changeFor(j, judged, &stored))
	if changes || err != nil {
		return false
	}
	r.committer.accept(j, judged, stored)
	return true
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
	questions, err := r.reader.questions(ctx, j)
	if err != nil || !allAnswered(questions) {
		return false
	}
	read := r.reader.collect(ctx, j, questions)
	if !read.isComplete() {
		return false
	}
	judged, err := r.judge.judge(ctx, j, record, read)
	if err != nil || !r.acceptIfStored(ctx, j, judged) {
		return false
	}
	r.monitor.emit(j.event(EventFeatureStart))
	reserveBudget(ctx, questions) // All are answered, so this only counts them.
	r.recordOutcome(j, read, started)
	return true
}

// recordOutcome marks a feature as covered, or says why it is not.
func (r *run) recordOutcome(j *job, read *featureResult, started time.Time) {
	switch {
	case read.failure != nil:
		r.fail(j, time.Since(started), fmt.Errorf("review %s: %w", j.id(), read.failure))
	case errors.Is(read.interruption, state.ErrLeaseLost), failure.KindOf(read.interruption) == failure.Locked:
		r.fail(j, time.Since(started), fmt.Errorf("review %s: %w", j.id(), read.interruption))
	case errors.Is(read.interruption, ask.ErrStopped):
	case read.interruption != nil:
		j.gap = read.interruption.Error()
	default:
		if j.covered = true; j.index == 0 {
			return
		}
		event := j.event(EventFeatureDone)
		event.Findings, event.Elapsed = len(j.findingIDs), time.Since(started)
		r.monitor.emit(event)
	}
}

// fail records why a feature was not reviewed.
func (r *run) fail(j *job, elapsed time.Duration, err error) {
	j.gap = r.session.Redact(err.Error())
	event := j.event(EventFeatureError)
	event.Elapsed, event.Err = elapsed, err
	r.monitor.emit(event)
	r.monitor.addFailure(err)
}

// failInStore also stops the run, unless the trouble is this one feature's: a full or
// read-only disk would fail every other one after its calls were paid for.
func (r *run) failInStore(j *job, err error) {
	r.fail(j, 0, err)
	_, unreadable := errors.AsType[*state.UnreadableError](err)
	if !unreadable && !errors.Is(err, state.ErrNotFound) && !errors.Is(err, state.ErrLeaseLost) {
		r.monitor.halt(err)
	}
}
