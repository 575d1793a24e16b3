package review

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/pipeline"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// recordOutcome marks a job as covered, or says why it is not.
func (r *run) recordOutcome(j *job, read *pipeline.Progress, started time.Time) {
	name := j.id()
	if r.change != nil && r.options.readsChange() {
		name = report.TheChange // Its questions span features.
	}
	if !r.noteProgress(name, read, &j.gap, func(err error) { r.fail(j, time.Since(started), err) }) {
		return
	}
	j.covered = true
	event := j.event(EventFeatureDone)
	event.Findings, event.Elapsed = len(j.findingIDs), time.Since(started)
	r.monitor.emit(event)
}

// noteProgress reports whether something was read. If not, it calls fail for an error of the run, and else sets gap.
func (r *run) noteProgress(name string, read *pipeline.Progress, gap *string, fail func(error)) bool {
	switch {
	case read.Failure != nil:
		fail(fmt.Errorf("review %s: %w", name, read.Failure))
	case errors.Is(read.Interruption, state.ErrLeaseLost), failure.KindOf(read.Interruption) == failure.Locked:
		fail(fmt.Errorf("review %s: %w", name, read.Interruption))
	case read.Interruption != nil && !errors.Is(read.Interruption, ask.ErrStopped):
		*gap = read.Interruption.Error()
	}
	return read.IsComplete()
}

// fail records why a feature was not reviewed.
func (r *run) fail(j *job, elapsed time.Duration, err error) {
	j.gap = r.reasonOf(err)
	event := j.event(EventFeatureError)
	event.Elapsed, event.Err = elapsed, err
	r.monitor.emit(event)
	r.monitor.addFailure(err)
}

// reasonOf words an error as the reason of a gap. A reviewer's like failures get the same words, so that they are listed once.
func (r *run) reasonOf(err error) string {
	reason := err.Error()
	if failed, ok := errors.AsType[*provider.Error](err); ok {
		unsaved := *failed
		unsaved.SavedAt = ""
		reason = strings.Replace(reason, failed.Error(), unsaved.Error(), 1)
	}
	return r.session.Redact(reason)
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
