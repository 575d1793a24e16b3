package review

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/session"
)

// reader is the read step.
type reader struct {
	session     *session.Session
	checkoutMap *session.CheckoutMap
	lanes       *laneSet
	asker       *ask.Asker
	answers     *ask.Answers
	// guidance is the operator's, for every prompt.
	guidance string
}

// featureResult is what the lanes made of one feature.
type featureResult struct {
	reports []findings.Report
	// keys identify the answers behind the reports.
	keys    []string
	dropped []findings.Drop
	// finished are the lanes that read every line.
	finished    []string
	promptBytes int
	// failure is what a reviewer or a file did wrong. interruption is why we stopped asking.
	failure, interruption error
}

func (f *featureResult) add(key string, report findings.Report) {
	f.keys, f.reports = append(f.keys, key), append(f.reports, report)
}

func (f *featureResult) isComplete() bool { return f.failure == nil && f.interruption == nil }

// noteError records why a lane did not finish.
func (f *featureResult) noteError(ctx context.Context, err error) {
	switch {
	case errors.Is(err, ask.ErrStopped), errors.Is(err, ask.ErrBudget), errors.Is(err, repo.ErrChanged):
		f.interruption = err
	case ctx.Err() != nil:
		f.interruption = context.Cause(ctx)
	case f.failure == nil:
		f.failure = err
	}
}

// runLanes has every lane read a feature, and pays for the answers that are not stored.
// It calls reserved as soon as the feature has taken its share of the budget.
func (r *reader) runLanes(ctx context.Context, j *job, reserved func()) *featureResult {
	questions, err := r.questions(ctx, j)
	if err != nil {
		result := &featureResult{}
		result.noteError(ctx, err)
		return result
	}
	reserveBudget(ctx, questions)
	reserved()
	return r.collect(ctx, j, askAll(ctx, questions))
}

// collect joins the answers to a feature's questions with what the linters and the built-in checks find.
func (r *reader) collect(ctx context.Context, j *job, questions []*question) *featureResult {
	result, unfinished := &featureResult{}, map[*lane]bool{}
	noteLane := func(l *lane, err error) {
		unfinished[l] = true
		if len(r.lanes.all) > 1 {
			err = fmt.Errorf("lane %s: %w", l.name, err)
		}
		result.noteError(ctx, err)
	}
	for _, q := range questions {
		if q.err != nil {
			noteLane(q.lane, q.err)
			continue
		}
		result.promptBytes += len(q.call.Request.Prompt)
		result.add(q.key.Digest, findings.Report{Lane: q.lane.name, Findings: q.call.Answer.Findings})
		result.dropped = append(result.dropped, q.call.Answer.Dropped...)
	}
	for _, l := range r.lanes.all {
		if l.linter != nil {
			if err := r.readLinter(ctx, l, j, result); err != nil {
				noteLane(l, err)
			}
		}
	}
	if err := r.runChecks(j, result); err != nil {
		result.noteError(ctx, err)
		return result
	}
	for _, l := range r.lanes.all {
		if !unfinished[l] && (l.client == nil || !j.lintOnly) {
			result.finished = append(result.finished, l.name)
		}
	}
	return result
}

// runChecks runs the built-in checks: on every file if they are a lane, and always on
// likely secret files, which nothing else reads.
func (r *reader) runChecks(j *job, result *featureResult) error {
	everyFile := slices.Contains(r.lanes.names(false), findings.BuiltinLane)
	for _, file := range j.feature.Files {
		if !everyFile && !file.Secret {
			continue
		}
		content, err := r.checkoutMap.Snapshot.Read(file.Path)
		if err != nil {
			return fmt.Errorf("read %s: %w", file.Path, err)
		}
		result.add(checks.Version+file.Path+file.Digest, findings.Report{Lane: findings.BuiltinLane, Findings: checks.File(file.Path, content)})
	}
	return nil
}

// isAnswered reports whether the store holds an answer to every question about j.
func (r *reader) isAnswered(ctx context.Context, j *job) bool {
	questions, err := r.questions(ctx, j)
	return err == nil && allAnswered(questions)
}
