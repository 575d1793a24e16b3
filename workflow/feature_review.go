package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// reading is what the lanes made of one feature.
type reading struct {
	// answers holds the findings of each answer, and lanes the lane that gave it.
	answers [][]answer.Finding
	lanes   []string
	// keys identify the answers.
	keys    []string
	dropped []Drop
	// finished are the lanes that read every line.
	finished    []string
	promptBytes int
	// failure is what a reviewer or a file did wrong. interruption is why we stopped asking.
	failure, interruption error
}

func (g *reading) add(laneName, key string, stored *storedAnswer) {
	g.answers, g.lanes = append(g.answers, stored.Findings), append(g.lanes, laneName)
	g.keys, g.dropped = append(g.keys, key), append(g.dropped, stored.Dropped...)
}

func (g *reading) isComplete() bool { return g.failure == nil && g.interruption == nil }

// note records why a lane did not finish.
func (g *reading) note(ctx context.Context, err error) {
	switch {
	case errors.Is(err, errHalted), errors.Is(err, errBudget), errors.Is(err, repo.ErrChanged):
		g.interruption = err
	case ctx.Err() != nil:
		g.interruption = context.Cause(ctx)
	case g.failure == nil:
		g.failure = err
	}
}

// reviewFeature reviews one claimed feature and gives up its lease.
// It calls funded as soon as the feature has taken its share of the budget.
func (r *run) reviewFeature(ctx context.Context, j *job, lease *state.Lease, funded func()) {
	started := time.Now()
	r.emit(j.event(EventFeatureStart))
	work, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(lease.Context(), func() { stop(context.Cause(lease.Context())) })()

	from, read := r.read(work, j, funded)
	findings, err := r.conclude(work, j, lease, from, read)
	if err = errors.Join(err, lease.Release(ctx)); err != nil {
		r.failInStore(j, fmt.Errorf("commit %s: %w", j.Record.ID, err))
		return
	}
	switch {
	case read.failure != nil:
		r.fail(j, time.Since(started), fmt.Errorf("review %s: %w", j.Record.ID, read.failure))
	case errors.Is(read.interruption, state.ErrLeaseLost):
		r.fail(j, time.Since(started), fmt.Errorf("review %s: %w", j.Record.ID, read.interruption))
	case errors.Is(read.interruption, errHalted):
	case read.interruption != nil:
		j.gap = read.interruption.Error()
	default:
		r.cover(j, len(findings), started)
	}
}

func (r *run) cover(j *job, findings int, started time.Time) {
	j.covered = true
	event := j.event(EventFeatureDone)
	event.Findings, event.Elapsed = findings, time.Since(started)
	r.emit(event)
}

// read has every lane read the feature.
func (r *run) read(ctx context.Context, j *job, funded func()) (source, *reading) {
	from, err := r.readSource(ctx, j)
	var questions []*question
	if err == nil {
		questions, err = r.questionsFor(ctx, j, from)
	}
	if err != nil {
		g := &reading{}
		g.note(ctx, err)
		return from, g
	}
	r.fund(questions)
	funded()
	return from, r.gather(ctx, j, r.settle(ctx, questions))
}

// gather joins the settled questions with what the linters and the built-in checks find.
func (r *run) gather(ctx context.Context, j *job, questions []*question) *reading {
	g, unfinished := &reading{}, map[*lane]bool{}
	noteLane := func(l *lane, err error) {
		unfinished[l] = true
		if len(r.panel.lanes) > 1 {
			err = fmt.Errorf("lane %s: %w", l.name, err)
		}
		g.note(ctx, err)
	}
	for _, q := range questions {
		if q.err != nil {
			noteLane(q.lane, q.err)
			continue
		}
		g.promptBytes += len(q.part.Text)
		g.add(q.lane.name, q.key.digest, q.answer)
	}
	for _, l := range r.panel.lanes {
		if l.linter != nil {
			if err := r.readLinter(ctx, l, j, g); err != nil {
				noteLane(l, err)
			}
		}
	}
	if err := r.runChecks(j, g); err != nil {
		g.note(ctx, err)
		return g
	}
	for _, l := range r.panel.lanes {
		if !unfinished[l] && (l.client == nil || !j.lintOnly) {
			g.finished = append(g.finished, l.name)
		}
	}
	return g
}

// runChecks runs the built-in checks: on every file if they are a lane, and always on
// likely secret files, which nothing else reads.
func (r *run) runChecks(j *job, g *reading) error {
	everyFile := slices.Contains(r.laneNames(), builtinLane)
	for _, file := range j.Files {
		if !everyFile && !file.Secret {
			continue
		}
		content, err := r.survey.snapshot.Read(file.Path)
		if err != nil {
			return fmt.Errorf("read %s: %w", file.Path, err)
		}
		g.add(builtinLane, checks.Version+file.Path+file.Digest, &storedAnswer{Findings: checks.File(file.Path, content)})
	}
	return nil
}
