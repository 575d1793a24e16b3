package review

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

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
	for _, j := range jobs {
		if j.index > 0 {
			r.monitor.emit(j.event(EventFeatureStart))
		}
	}
	work := changeWork{started: time.Now(), workers: make(chan struct{}, r.options.Jobs)}
	c := r.reader.change
	if c == nil {
		r.finishChanged(ctx, work, jobs[0], nil) // Only linters read files that no feature owns.
		return
	}
	questions, err := r.changeQuestions(ctx, jobs)
	if err != nil {
		for _, j := range jobs {
			failed := &featureResult{}
			failed.noteError(ctx, err)
			r.recordOutcome(j, failed, work.started)
		}
		return
	}
	reserveBudget(ctx, questions)
	// answers waits for a question, and returns it or its halves.
	answers := map[*question]func() []*question{}
	var running sync.WaitGroup
	for _, q := range questions {
		answers[q] = sync.OnceValue(func() []*question { return askAll(ctx, []*question{q}) })
		go answers[q]()
	}
	awaitAll := func(questions []*question) (asked []*question) {
		for _, q := range questions {
			asked = append(asked, answers[q]()...)
		}
		return asked
	}
	for _, j := range jobs {
		own := c.showing(j, questions)
		running.Go(func() { r.finishChanged(ctx, work, j, c.about(j, awaitAll(own))) })
	}
	r.answered = awaitAll(questions)
	running.Wait()
	// Findings in files that their question did not change come last, since any answer may hold one.
	for _, j := range c.citedJobs() {
		r.selected.others = append(r.selected.others, j)
		running.Go(func() { r.finishChanged(ctx, work, j, c.about(j, r.answered)) })
	}
	running.Wait()
}

// changeWork is what the jobs of one change share.
type changeWork struct {
	started time.Time
	// workers holds a token for each job that is being judged or committed.
	workers chan struct{}
}

// withWorker runs do once a worker is free. Whoever has one ends with its context.
func (w changeWork) withWorker(do func() error) error {
	w.workers <- struct{}{}
	defer func() { <-w.workers }()
	return do()
}

// finishChanged judges and commits a job whose questions have been asked.
func (r *run) finishChanged(ctx context.Context, work changeWork, j *job, asked []*question) {
	var read *featureResult
	err := work.withWorker(func() error {
		if read = r.reader.collect(ctx, j, asked); !isWorthStoring(read) {
			return nil
		}
		return r.judgeWithoutLease(ctx, j, read)
	})
	if err == nil && j.judged != nil {
		err = r.claimAndCommit(ctx, work, j)
	}
	switch {
	case err == nil:
		r.recordOutcome(j, read, work.started)
	case errors.Is(err, ask.ErrStopped):
	case failure.KindOf(err) == failure.Locked:
		r.fail(j, 0, err)
	default:
		r.failInStore(j, fmt.Errorf("commit %s: %w", j.id(), err))
	}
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
		if err := r.session.StoreIfMissing(reading, r.checkoutMap, j.feature); err != nil {
			return err
		}
		if record, err = r.session.Store.Features().Get(reading, j.id()); err != nil {
			return err
		}
	}
	j.judged, err = r.judge.judge(ctx, j, record, read)
	return err
}

// claimAndCommit stores a judgement, unless that would change nothing. It tries once even if the
// run has stopped, since the answers are paid for.
func (r *run) claimAndCommit(ctx context.Context, work changeWork, j *job) error {
	s := r.session
	writing, done := s.Closing(ctx)
	defer done()
	waiting, stop := r.monitor.untilHalted(ctx)
	defer stop()
	_, err := s.Await(waiting, r.monitor.lockReporter(EventLockWait, j), func() (*state.Lease, error) {
		return nil, work.withWorker(func() error { return r.tryCommit(writing, j) })
	})
	if err != nil && errors.Is(err, context.Cause(waiting)) {
		return ask.ErrStopped
	}
	return err
}

func (r *run) tryCommit(ctx context.Context, j *job) (err error) {
	var lease *state.Lease
	switch {
	case j.kind == unownedFiles:
		lease, err = r.session.Store.Hold(ctx, "unowned-findings", r.id)
	case r.acceptIfStored(ctx, j, j.judged):
		return nil
	default:
		lease, err = r.session.Store.ClaimFeature(ctx, j.id(), r.id)
	}
	if err != nil {
		return err
	}
	if reclaimed := lease.Reclaimed(); reclaimed != nil {
		r.monitor.lockReporter(EventLockReclaimed, j)(reclaimed)
	}
	return errors.Join(r.commitFeature(ctx, j, lease, j.judged), lease.Release(ctx))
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
