package review

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/state"
)

// reviewChange takes jobs through read, judge and commit where no feature's lease is held during
// a call. So two changes to one feature never wait for each other's model.
func (r *run) reviewChange(ctx context.Context, jobs []*job) {
	if len(jobs) == 0 || r.monitor.isHalted() {
		return
	}
	started := time.Now()
	for _, j := range jobs {
		if j.index > 0 {
			r.monitor.emit(j.event(EventFeatureStart))
		}
	}
	jobs, results := r.readChange(ctx, jobs)
	var judging errgroup.Group
	judging.SetLimit(r.options.Jobs)
	errs := make([]error, len(jobs))
	for i, j := range jobs {
		judging.Go(func() error {
			if isWorthStoring(results[i]) {
				errs[i] = r.judgeWithoutLease(ctx, j, results[i])
			}
			return nil
		})
	}
	_ = judging.Wait() // Each job keeps its own error.

	var committing sync.WaitGroup
	writers := make(chan struct{}, r.options.Jobs)
	for i, j := range jobs {
		committing.Go(func() {
			err := errs[i]
			if err == nil && j.judged != nil {
				err = r.claimAndCommit(ctx, j, writers)
			}
			switch {
			case err == nil:
				r.recordOutcome(j, results[i], started)
			case errors.Is(err, ask.ErrStopped):
			case failure.KindOf(err) == failure.Locked:
				r.fail(j, 0, err)
			default:
				r.failInStore(j, fmt.Errorf("commit %s: %w", j.id(), err))
			}
		})
	}
	committing.Wait()
}

// readChange asks every question about the change. It returns the jobs, followed by
// those of other features that findings cite, and what the lanes made of each.
func (r *run) readChange(ctx context.Context, jobs []*job) ([]*job, []*featureResult) {
	c := r.reader.change
	if c == nil {
		return jobs, []*featureResult{r.reader.collect(ctx, jobs[0], nil)} // Only linters read files that no feature owns.
	}
	questions, err := r.changeQuestions(ctx, jobs)
	if err == nil {
		reserveBudget(ctx, questions)
		r.answered = askAll(ctx, questions)
	}
	var results []*featureResult
	for _, j := range jobs {
		result := &featureResult{}
		if err != nil {
			result.noteError(ctx, err)
		} else {
			result = r.reader.collect(ctx, j, c.about(j, r.answered))
		}
		results = append(results, result)
	}
	for _, id := range slices.Sorted(maps.Keys(c.cited)) {
		j := c.cited[id]
		jobs, results = append(slices.Clip(jobs), j), append(results, r.reader.collect(ctx, j, c.about(j, r.answered)))
		r.selected.others = append(r.selected.others, j)
	}
	return jobs, results
}

// changeQuestions treats the jobs as one change. If a limit leaves features out, each feature
// has questions of its own, so that the next run can go on where this one ends.
func (r *run) changeQuestions(ctx context.Context, jobs []*job) (all []*question, err error) {
	if !r.selected.limited {
		return r.reader.change.questions(ctx, jobs)
	}
	for _, j := range jobs {
		questions, err := r.reader.change.questions(ctx, []*job{j})
		if err != nil {
			return nil, err
		}
		all = append(all, questions...)
	}
	return all, nil
}

func (r *run) judgeWithoutLease(ctx context.Context, j *job, read *featureResult) (err error) {
	var record state.Feature
	if j.kind != unownedFiles {
		reading, done := r.session.Closing(ctx)
		defer done()
		if record, err = r.session.Store.Features().Get(reading, j.id()); err != nil {
			return err
		}
	}
	j.judged, err = r.judge.judge(ctx, j, record, read)
	return err
}

// claimAndCommit stores a judgement, unless that would change nothing. It tries once even if the
// run has stopped, since the answers are paid for. writers bounds how many leases are held at once.
func (r *run) claimAndCommit(ctx context.Context, j *job, writers chan struct{}) error {
	s := r.session
	writing, done := s.Closing(ctx)
	defer done()
	waiting, stop := r.monitor.untilHalted(ctx)
	defer stop()
	_, err := s.Await(waiting, r.monitor.lockReporter(EventLockWait, j), func() (*state.Lease, error) {
		writers <- struct{}{} // Every holder ends with its context.
		defer func() { <-writers }()
		if j.kind != unownedFiles && r.acceptIfStored(writing, j, j.judged) {
			return nil, nil
		}
		lease, err := r.claimFor(writing, j)
		if err != nil {
			return nil, err
		}
		if reclaimed := lease.Reclaimed(); reclaimed != nil {
			r.monitor.lockReporter(EventLockReclaimed, j)(reclaimed)
		}
		return nil, errors.Join(r.commitFeature(ctx, j, lease, j.judged), lease.Release(ctx))
	})
	if err != nil && errors.Is(err, context.Cause(waiting)) {
		return ask.ErrStopped
	}
	return err
}

func (r *run) claimFor(ctx context.Context, j *job) (*state.Lease, error) {
	if j.kind == unownedFiles {
		return r.session.Store.Hold(ctx, "unowned-findings", r.id)
	}
	return r.session.Store.ClaimFeature(ctx, j.id(), r.id)
}

// summary returns what the reviewer of the largest part of the change said that it does.
func summary(questions []*question) string {
	best, most := "", -1
	for _, q := range questions {
		lines := 0
		for _, count := range q.changedLines {
			lines += count
		}
		if stored := q.call.Answer; stored != nil && stored.Summary != "" && lines > most {
			best, most = stored.Summary, lines
		}
	}
	return best
}
