package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/rules"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// reader is the read step.
type reader struct {
	session     *session.Session
	checkoutMap *session.CheckoutMap
	lanes       *laneSet
	teamRules   rules.Set
	asker       *ask.Asker
	answers     *ask.Answers
	options     *Options
	// change is nil unless models are shown the change.
	change *changeReader
}

// featureResult is what the lanes made of one feature.
type featureResult struct {
	reports []findings.Report
	// keys identify the answers behind the reports.
	keys    []string
	dropped []state.Drop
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
	case failure.KindOf(err) == failure.Locked, errors.Is(err, ask.ErrStopped), errors.Is(err, ask.ErrBudget), errors.Is(err, repo.ErrChanged):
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
		own := cmp.Or(q.shares()[j], &share{})
		result.add(q.key.Digest, own.report)
		result.dropped = append(result.dropped, own.dropped...)
	}
	if j.kind == citedFeature {
		return result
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
		_, changed := r.session.Diff.Change(file.Path)
		if !everyFile && !file.Secret || j.kind == changedFeature && !changed || j.kind == unownedFiles {
			continue
		}
		content, err := r.checkoutMap.Snapshot.Read(file.Path)
		if err != nil {
			return fmt.Errorf("read %s: %w", file.Path, err)
		}
		result.add(checks.Version+file.Path+file.Digest, findings.Report{
			Lane: findings.BuiltinLane, Findings: checks.File(file.Path, content), Changed: []string{file.Path},
		})
	}
	return nil
}

// isAnswered reports whether the store holds an answer to every question about j.
func (r *reader) isAnswered(ctx context.Context, j *job) bool {
	questions, err := r.questions(ctx, j)
	return err == nil && allAnswered(questions)
}

// changedPaths returns the changed files of a feature, or with nil all those of the change.
func (r *reader) changedPaths(feature *mapper.Feature) []string {
	diff := r.session.Diff
	if feature != nil {
		return slices.DeleteFunc(session.PathsOf(feature), func(path string) bool {
			_, changed := diff.Change(path)
			return !changed
		})
	}
	var paths []string
	if diff != nil {
		for _, change := range diff.Changes {
			paths = append(paths, change.Path)
		}
	}
	return paths
}
