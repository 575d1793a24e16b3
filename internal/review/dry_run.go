package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/pipeline"
	"github.com/clawrun/clawrun/internal/rules"
	"github.com/clawrun/clawrun/internal/session"
)

// DryRun shows what [Run] would do. It asks nothing and writes nothing.
func DryRun(ctx context.Context, workspace *session.Workspace, options Options) (*Plan, error) {
	r, err := prepare(ctx, workspace, options, true)
	if err != nil {
		return nil, err
	}
	defer r.close()
	plan := &Plan{
		Commit: r.session.Head.Commit, Base: r.session.Base(), Provider: string(r.lanes.Provider), Lanes: r.lanes.Names(r.options.Verify), Jobs: r.options.Jobs,
		Features: []PlannedFeature{}, Advice: r.advice(),
	}
	// A question that spans features is counted with the first of them.
	var uncounted []*pipeline.Question
	var carried []rules.Choice
	if r.change != nil {
		task, err := r.changeTask(ctx, r.selected.planned)
		if err != nil {
			return nil, fmt.Errorf("plan the change: %w", err)
		}
		uncounted, plan.Answered = task.Questions, len(r.change.Coverage().All)
	}
	count := func(questions []*pipeline.Question) Estimate {
		for _, q := range questions {
			carried = append(carried, q.Rules)
		}
		return estimateOf(ctx, questions)
	}
	for _, j := range r.selected.planned {
		var questions []*pipeline.Question
		if r.change == nil {
			task, err := r.pipeline.FeatureTask(ctx, j.feature, j.lintOnly)
			if err != nil {
				return nil, fmt.Errorf("plan %s: %w", j.id(), err)
			}
			questions = task.Questions
		}
		paths := featuremap.PathsOf(j.feature)
		uncounted = slices.DeleteFunc(uncounted, func(q *pipeline.Question) bool {
			isOwn := slices.ContainsFunc(q.Paths, func(path string) bool { return slices.Contains(paths, path) })
			if isOwn {
				questions = append(questions, q)
			}
			return isOwn
		})
		planned := PlannedFeature{ID: j.id(), Title: j.feature.Record.Title, Estimate: count(questions)}
		planned.Files, planned.Lines = r.sizeOf(j)
		for _, file := range j.feature.Files {
			planned.SourceBytes += file.Bytes
		}
		plan.Add(planned.Estimate)
		plan.Features = append(plan.Features, planned)
	}
	plan.Add(count(uncounted))
	plan.Files = r.plannedFiles()
	if limit := r.budget.MaxTokens; limit > 0 && plan.LikelyTokens > limit {
		r.session.Warn(fmt.Sprintf("the run is likely to stop at --max-tokens %d before it has read everything", limit))
	}
	for _, j := range r.selected.scope {
		if j.index == 0 && !j.covered {
			plan.Remaining++
		}
	}
	plan.Rules = plannedRules(r.pipeline.Rules, carried)
	return plan, nil
}

func (r *run) plannedFiles() (files []PlannedFile) {
	if r.change == nil || !r.options.readsChange() {
		return nil
	}
	var paths []string
	for _, skip := range r.checkoutMap.Skipped {
		if r.inScope(skip.Path, nil) {
			paths = append(paths, skip.Path)
		}
	}
	for _, j := range r.selected.planned {
		paths = append(paths, featuremap.PathsOf(j.feature)...)
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if changed, isChanged := r.session.Diff.Change(path); isChanged {
			files = append(files, PlannedFile{Path: path, Lines: changed.CountLines(), LeftOut: r.leftOutOf(changed).Reason})
		}
	}
	return files
}

func estimateOf(ctx context.Context, questions []*pipeline.Question) Estimate {
	var estimate Estimate
	for _, q := range questions {
		estimate.PromptBytes += len(q.Call.Request.Prompt)
		if q.Call.Answer != nil {
			estimate.Answered++
			continue
		}
		f := q.Call.Forecast(ctx)
		estimate.Add(Estimate{
			Calls: 1, Tokens: f.First.Tokens, CostUSD: f.First.USD,
			LikelyTokens: f.Likely.Tokens, LikelyCostUSD: f.Likely.USD, LikelyIsGuess: !f.IsFromHistory,
			MostCalls: f.MostCalls, MostTokens: f.Most.Tokens, MostCostUSD: f.Most.USD,
		})
	}
	return estimate
}
