package runner

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

// flushPause lets one write carry a burst of events.
const flushPause = 100 * time.Millisecond

// journal writes an attempt's events, progress and usage behind the review's back, so
// that a slow queue does not hold the review up. What it cannot write it keeps for later.
type journal struct {
	*Runner
	log          *slog.Logger
	id, reviewer string
	attempt      int
	// owns is false for a helper, whose count of features is not the run's.
	owns             bool
	releaseCrashSlot func()
	// ctx outlives the attempt's, since what was paid for must be recorded.
	ctx     context.Context
	wake    chan struct{}
	stopped chan struct{}

	writing  sync.Mutex
	recorded tally

	mu     sync.Mutex
	events []queue.Event
	tally  tally
	// heard is the usage in the review's last event, which leaves out the calls in flight.
	heard state.Usage
}

// tally is where one review stands.
type tally struct {
	done, total int
	// stored counts the answers and turns that were paid for and kept.
	stored int
	usage  state.Usage
}

func (a *attempt) openJournal(ctx context.Context) *journal {
	j := &journal{
		Runner: a.Runner, log: a.log, id: a.run.ID, reviewer: a.reviewerOf(a.run), attempt: a.run.Attempts, owns: a.lease != nil, releaseCrashSlot: a.releaseCrashSlot,
		ctx: context.WithoutCancel(ctx), wake: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
	go func() {
		for {
			select {
			case <-j.wake:
				j.flush()
				time.Sleep(flushPause)
			case <-j.stopped:
				return
			}
		}
	}()
	return j
}

func (j *journal) note(event queue.Event) {
	event.At, event.Attempt, event.Worker = queue.Now(), j.attempt, j.Worker
	level, attrs := slog.LevelInfo, []slog.Attr{}
	if event.Kind == queue.FeatureStart || event.Kind == queue.FeatureDone {
		level = slog.LevelDebug
	}
	if event.Feature != "" {
		attrs = append(attrs, slog.String("feature", event.Feature))
	}
	if event.Lock != nil {
		attrs = append(attrs, slog.String("rule", string(event.Lock.Rule)), slog.String("reason", event.Lock.Reason))
	}
	if event.Message != "" {
		attrs = append(attrs, slog.String("detail", event.Message))
	}
	j.log.LogAttrs(j.ctx, level, string(event.Kind), attrs...)
	j.mu.Lock()
	j.events = append(j.events, event)
	j.mu.Unlock()
	j.wakeWriter()
}

// count adds to the run's usage, or corrects it.
func (j *journal) count(used state.Usage) {
	j.mu.Lock()
	j.tally.usage = j.tally.usage.Plus(used)
	j.mu.Unlock()
	j.wakeWriter()
}

func (j *journal) wakeWriter() {
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// observe hears the review's progress.
func (j *journal) observe(heard workflow.Event) {
	j.mu.Lock()
	used := minus(heard.Usage, j.heard)
	j.Metrics.Used(used)
	if used.OutputTokens > 0 || heard.Kind == workflow.EventFeatureDone && used.Calls > 0 && used.Reused == 0 {
		j.outages.noteAnswer(j.reviewer)
	}
	j.tally.total, j.tally.usage.Reused, j.heard = heard.Total, heard.Usage.Reused, heard.Usage
	if heard.Kind == workflow.EventFeatureDone {
		j.tally.done++
	}
	if heard.Kind == workflow.EventStored {
		j.tally.stored++
	}
	isFirstStored := heard.Kind == workflow.EventStored && j.tally.stored == 1
	j.mu.Unlock()
	if isFirstStored {
		j.flush() // A kill from here on must not count as an attempt without progress.
	}

	event := queue.Event{Kind: queue.EventKind(heard.Kind), Feature: heard.FeatureID, Title: heard.Title, Lock: queue.LockOf(heard.Lock)}
	switch heard.Kind {
	case workflow.EventStart:
		event.Kind, event.Message = queue.Planned, "provider "+heard.Provider+": "+heard.ProviderReason
	case workflow.EventFeatureDone:
		event.Findings = heard.Findings
		j.Metrics.FeatureDuration.Observe(heard.Elapsed.Seconds())
	case workflow.EventFeatureError:
		if _, held := errors.AsType[*state.LockedError](heard.Err); held && !j.owns {
			return // A helper leaves what others have.
		}
		event.Message = j.explain(heard.Err)
		if errors.Is(heard.Err, state.ErrLeaseLost) {
			j.Metrics.FencedCommits.Inc()
		}
	case workflow.EventLockReclaimed:
		j.Metrics.Reclaimed(heard.Lock.Rule)
	case workflow.EventFeatureStart, workflow.EventLockWait, workflow.EventStopping:
	default:
		return
	}
	j.note(event)
}

func (j *journal) flush() {
	j.writing.Lock()
	defer j.writing.Unlock()
	ctx, cancel := context.WithTimeout(j.ctx, closingTime)
	defer cancel()
	j.mu.Lock()
	events, now := j.events, j.tally
	j.mu.Unlock()
	if err := errors.Join(j.writeTally(ctx, now), j.writeEvents(ctx, events)); err != nil {
		j.log.Warn("progress is not recorded yet", "error", err)
	}
}

func (j *journal) writeEvents(ctx context.Context, events []queue.Event) error {
	if len(events) == 0 {
		return nil
	}
	if err := j.Queue.Append(ctx, j.id, events); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = j.events[len(events):]
	return nil
}

// writeTally adds the usage even if the attempt is fenced: the calls were made all the same.
func (j *journal) writeTally(ctx context.Context, now tally) error {
	if now == j.recorded {
		return nil
	}
	var progressed bool
	_, err := j.Queue.Update(ctx, j.id, func(run *queue.Run) error {
		run.Usage = run.Usage.Plus(minus(now.usage, j.recorded.usage))
		run.Usage.CostUSD = math.Round(run.Usage.CostUSD*1e9) / 1e9 // An estimate and its correction must cancel out.
		if !j.owns || run.Attempts != j.attempt {
			return nil
		}
		// A resumed review either plans only what is left, or goes quickly over what is done.
		run.Progress.Total = max(run.Progress.Total, now.total)
		done := run.Progress.Total - (now.total - now.done)
		progressed = done > run.Progress.Done || now.stored > j.recorded.stored
		if progressed {
			run.Progress.Done = max(run.Progress.Done, done)
			run.Progressed()
		}
		return nil
	})
	if err != nil {
		return err
	}
	j.recorded = now
	if progressed {
		j.releaseCrashSlot()
	}
	return nil
}

func (j *journal) close(last queue.Event) {
	close(j.stopped)
	j.note(last)
	j.flush()
}

func minus(a, b state.Usage) state.Usage {
	return a.Plus(state.Usage{
		Calls: -b.Calls, Reused: -b.Reused, CostUSD: -b.CostUSD, InputTokens: -b.InputTokens, OutputTokens: -b.OutputTokens,
		CachedTokens: -b.CachedTokens, ReasoningTokens: -b.ReasoningTokens,
	})
}
