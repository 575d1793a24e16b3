package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/repos"
	"github.com/clawrun/clawrun/internal/server/spend"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

// errFenced means that a later attempt has the run.
var errFenced = fmt.Errorf("%w: another worker has taken the run over", state.ErrLeaseLost)

// attempt is one worker's time with one run.
type attempt struct {
	*Runner
	log *slog.Logger
	// run is the record as this attempt last wrote it.
	run queue.Run
	// lease is nil for a helper.
	lease   *state.Lease
	journal *journal
	// meter is nil unless this attempt has reviewed.
	meter *spend.Meter
	// stopping ends when the process drains or the run is told to stop.
	stopping context.Context
	// unread says why the review is incomplete, if it is.
	unread string
	// releaseCrashSlot lets the next crash-looping run start. It does nothing for any other run.
	releaseCrashSlot func()
}

func (a *attempt) do(ctx context.Context, id string) (time.Duration, error) {
	if err := a.begin(ctx, id); err != nil || a.run.Status.Final() {
		return 0, err
	}
	start := queue.Event{Kind: queue.AttemptStart, Lock: queue.LockOf(a.lease.Reclaimed())}
	failure := a.perform(a.lease.Context(), start, a.advance)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closingTime)
	defer cancel()
	return a.end(ctx, failure)
}

// begin counts the attempt as a stall in advance, since a killed process records nothing.
func (a *attempt) begin(ctx context.Context, id string) error {
	var err error
	var wasFinal bool
	a.run, err = a.Queue.Update(ctx, id, func(run *queue.Run) error {
		switch wasFinal = run.Status.Final(); {
		case wasFinal:
		case run.Stopping != "":
			run.Finish(run.Stopping, run.Reason)
		case run.Status == queue.Running && run.Stalls >= a.Settings.Current().Server.MaxAttempts:
			run.Finish(queue.Parked, fmt.Sprintf("%d attempts in a row made no progress, and the server died during the last; "+
				"see its log and its memory limit, then submit the run again", run.Stalls))
		default:
			run.Status, run.Worker, run.NotBefore = queue.Running, a.Worker, time.Time{}
			run.Attempts, run.Stalls, run.Helpers = run.Attempts+1, run.Stalls+1, 0
			if run.StartedAt.IsZero() {
				run.StartedAt = queue.Now()
			}
		}
		return nil
	})
	switch {
	case err != nil || wasFinal:
	case a.run.Status.Final():
		a.announceEnd()
	case a.run.Attempts == 1 && a.run.Continues != "":
		_ = a.Pulls.Accepted(ctx, a.run.Request) // Without it, the status says incomplete until there is a result.
	case a.run.Attempts == 1:
		a.Metrics.QueueWait.Observe(a.run.StartedAt.Sub(a.run.CreatedAt).Seconds())
	}
	return err
}

// perform runs step on a checkout of the run, with a journal and a watch for the order to stop.
func (a *attempt) perform(ctx context.Context, start queue.Event, step func(context.Context, *repos.Checkout) error) (err error) {
	a.active.Add(1)
	a.Metrics.RunsActive.Inc()
	a.log = a.log.With("attempt", a.run.Attempts)
	a.journal = a.openJournal(ctx)
	a.journal.note(start)
	stopWatching := a.watch(ctx)
	defer func() {
		stopWatching()
		a.journal.close(queue.Event{Kind: queue.WorkEnd, Message: a.explain(err)})
		a.Metrics.RunsActive.Dec()
		a.active.Add(-1)
	}()
	checkout, err := a.Repos.Checkout(a.stopping, a.run, a.log)
	if err != nil {
		return cmp.Or(context.Cause(a.stopping), err)
	}
	defer func() {
		if err := checkout.Close(); err != nil {
			a.log.Warn("gc will try again", "error", err)
		}
	}()
	if err = step(ctx, checkout); err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if a.Repos.HealAfter(a.stopping, a.run.Repo, err) {
		a.log.Warn("the mirror was damaged, and will be fetched anew")
		return fmt.Errorf("the mirror was damaged: %v", err) // Whatever git made of the damage must not end the run.
	}
	return err
}

// watch sets a.stopping. The order may come through another process, so it is polled for.
func (a *attempt) watch(ctx context.Context) (stop func()) {
	stopping, cancel := context.WithCancelCause(ctx)
	a.stopping = stopping
	go func(id string) {
		defer cancel(workflow.ErrInterrupted)
		for {
			select {
			case <-stopping.Done():
				return
			case <-a.Drain:
				return
			case <-time.After(pollInterval):
			}
			if run, err := a.Queue.Get(stopping, id); err == nil && (run.Stopping != "" || run.Status != queue.Running) {
				return
			}
		}
	}(a.run.ID)
	return func() { cancel(nil) }
}

// advance does whatever the record says is left.
func (a *attempt) advance(ctx context.Context, checkout *repos.Checkout) error {
	if a.run.Commit == "" {
		if err := a.update(ctx, func(run *queue.Run) { run.Commit, run.BaseCommit = checkout.Commit, checkout.Base }); err != nil {
			return err
		}
	}
	result, err := a.Reports.Get(ctx, a.run)
	if errors.Is(err, queue.ErrNoReport) {
		result, err = a.reviewAndRecord(ctx, checkout)
	}
	if err == nil && result.Unfinished() {
		a.unread = a.explain(errors.New(result.WhyUnfinished()))
	}
	if err == nil && a.run.Pull != nil {
		err = a.publish(ctx, checkout, result)
	}
	if err == nil && a.run.GoesOn {
		err = a.queueSequel(ctx)
	}
	if err == nil && result.Status != state.RunCompleted {
		err = finalError{errors.New(cmp.Or(append(result.Errors, "the review failed")...))}
	}
	return err
}

// reviewAndRecord makes a failed review the run's result only if no other attempt will follow.
func (a *attempt) reviewAndRecord(ctx context.Context, checkout *repos.Checkout) (*workflow.Report, error) {
	reviewed, err := a.review(ctx, checkout)
	a.journal.flush()
	if err != nil {
		latest, readErr := a.Queue.Get(ctx, a.run.ID)
		if reviewed == nil || readErr != nil {
			return nil, err
		}
		if isInterruption(err) || a.worthRetrying(err, latest) {
			if latest.Stopping != "" || latest.Progress.Done > 0 {
				a.keepPartial(ctx, reviewed.Report)
			}
			// A blocker is a verdict already. Left untold during an outage, it would let an override pass.
			if !isInterruption(err) && reviewed.Report.Verdict == state.VerdictFail && a.run.Pull != nil {
				if err := a.publish(ctx, checkout, reviewed.Report); err != nil {
					a.log.Warn("the unfinished review's blockers are not published", "error", err)
				}
			}
			return nil, err
		}
	}
	result := reviewed.Report
	if err := a.Reports.Put(ctx, a.run, result); err != nil {
		return nil, err
	}
	return result, a.update(ctx, func(run *queue.Run) {
		run.ReviewID, run.Verdict, run.FindingCount = result.RunID, result.Verdict, len(result.Listed())
		run.Incomplete = result.Unfinished()
		run.GoesOn = run.Incomplete && run.Pull != nil && a.meter.WaitsForRenewal()
		run.AlreadyReviewed = !run.Incomplete && run.Usage.Calls == 0 && (run.Usage.Reused > 0 || reviewed.Reviewed == 0 && result.Coverage.Features.Reviewed > 0)
		run.Progressed()
	})
}

// keepPartial stores what an unfinished review found and left unread, in case no attempt follows.
func (a *attempt) keepPartial(ctx context.Context, result *workflow.Report) {
	earlier := a.run.PartialID
	err := a.Reports.Put(ctx, a.run, result)
	if err == nil {
		err = a.update(ctx, func(run *queue.Run) { run.PartialID, run.FindingCount = result.RunID, len(result.Listed()) })
	}
	if err == nil && earlier != "" {
		err = a.Reports.Delete(ctx, a.run.ID, earlier)
	}
	if err != nil && ctx.Err() == nil {
		a.log.Warn("the unfinished review's report is not kept", "error", err)
	}
}

// update changes the record unless a later attempt has begun.
func (a *attempt) update(ctx context.Context, change func(*queue.Run)) error {
	run, err := a.Queue.Update(ctx, a.run.ID, func(run *queue.Run) error {
		if run.Attempts != a.run.Attempts || run.Status != queue.Running {
			return errFenced
		}
		change(run)
		return nil
	})
	if err == nil {
		a.run = run
	}
	return err
}

// end records how the attempt went, and returns when the next is due.
func (a *attempt) end(ctx context.Context, failure error) (time.Duration, error) {
	var again time.Duration
	var reviewerIsDown bool
	waitingSince := a.run.WaitingSince
	err := a.update(ctx, func(run *queue.Run) {
		switch again = 0; {
		case failure == nil:
			run.Finish(queue.Completed, a.unread)
		case run.Stopping != "":
			run.Finish(run.Stopping, run.Reason)
		case isInterruption(failure):
			// An attempt that we ended ourselves is not held against the run.
			run.Status, run.Stalls, again = queue.Queued, max(0, run.Stalls-1), pollInterval
		case a.worthRetrying(failure, *run):
			reviewerIsDown = reviewerDown(failure) && a.waitsOut(failure, *run)
			again = a.putBack(run, failure)
		default:
			run.Finish(queue.Failed, a.explain(failure))
		}
	})
	if reviewerIsDown {
		a.outages.noteFailure(a.reviewerOf(a.run), a.explain(failure), a.Settings.Current().Server.RetryDelay, toldToWait(failure))
	}
	switch {
	case errors.Is(err, errFenced):
		a.Metrics.FencedCommits.Inc()
		a.log.Warn("run taken over by another worker")
		return pollInterval, nil
	case err != nil:
		return 0, fmt.Errorf("record the end of the attempt: %w", err)
	case a.run.Status.Final():
		a.announceEnd()
	default:
		a.log.Info("run put back", "retryInMs", again.Milliseconds(), "reason", a.explain(failure))
		if waitingSince.IsZero() && !a.run.WaitingSince.IsZero() {
			_ = a.Pulls.Accepted(ctx, a.run.Request) // Without it, the pull request only does not say why it waits.
		}
	}
	return again, nil
}

func (a *attempt) announceEnd() {
	a.Metrics.Finished(a.run)
	a.log.Info("run finished", "status", a.run.Status, "verdict", a.run.Verdict, "reason", a.run.Reason,
		"calls", a.run.Usage.Calls, "reused", a.run.Usage.Reused)
}

// explain makes an error fit to store and show.
func (r *Runner) explain(err error) string {
	const maxBytes = 1000
	if err == nil {
		return ""
	}
	return text.Clip(text.OneLine(checks.Redact(r.Settings.Current().Redact(err.Error()))), maxBytes)
}
