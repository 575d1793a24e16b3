package review

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/lookup"
	"github.com/clawrun/clawrun/internal/rules"
	"github.com/clawrun/clawrun/internal/session"
)

// Plan is what a run would review and what it would cost. workflow.Plan documents the fields.
type Plan struct {
	Advice                 []string
	Commit, Base, Provider string
	Lanes                  []string
	Jobs, Remaining        int
	Features               []PlannedFeature
	Rules                  []PlannedRule
	Total                  Estimate
}

// PlannedFeature is one feature of a [Plan].
type PlannedFeature struct {
	ID, Title    string
	Files, Lines int
	Estimate     Estimate
}

// Estimate counts review questions. workflow.Estimate documents the fields.
type Estimate struct {
	Calls, Answered, Tokens, SourceBytes, PromptBytes, MostCalls, MostTokens int
	CostUSD, MostCostUSD                                                     float64
}

func (e *Estimate) add(other Estimate) {
	e.Calls, e.Answered, e.Tokens = e.Calls+other.Calls, e.Answered+other.Answered, e.Tokens+other.Tokens
	e.SourceBytes, e.PromptBytes = e.SourceBytes+other.SourceBytes, e.PromptBytes+other.PromptBytes
	e.MostCalls, e.MostTokens = e.MostCalls+other.MostCalls, e.MostTokens+other.MostTokens
	e.CostUSD, e.MostCostUSD = sumUSD(e.CostUSD, other.CostUSD), sumUSD(e.MostCostUSD, other.MostCostUSD)
}

// sumUSD rounds to a billionth, so that a sum prints without a tail of nines.
func sumUSD(a, b float64) float64 { return math.Round((a+b)*1e9) / 1e9 }

// DryRun shows what [Run] would do. It asks nothing and writes nothing.
func DryRun(ctx context.Context, workspace *session.Workspace, options Options) (*Plan, error) {
	r, err := prepare(ctx, workspace, options, true)
	if err != nil {
		return nil, err
	}
	defer r.close()
	plan := &Plan{
		Commit: r.session.Head.Commit, Base: r.session.Base(), Provider: string(r.lanes.provider), Lanes: r.lanes.names(r.options.Verify), Jobs: r.options.Jobs,
	}
	if options.Advise {
		plan.Advice = advise(ctx, r.session, &r.options)
	}
	jobs := slices.Concat(r.selected.planned, r.selected.others)
	var uncounted []*question
	var carried []rules.Choice
	if r.reader.change != nil {
		if uncounted, err = r.changeQuestions(ctx, jobs); err != nil {
			return nil, fmt.Errorf("plan the change: %w", err)
		}
	}
	for _, j := range jobs {
		var questions []*question
		if r.reader.change != nil {
			// A question that spans features is counted with the first of them.
			questions = r.reader.change.showing(j, uncounted)
			uncounted = slices.DeleteFunc(uncounted, func(q *question) bool { return slices.Contains(questions, q) })
		} else if questions, err = r.reader.questions(ctx, j); err != nil {
			return nil, fmt.Errorf("plan %s: %w", j.id(), err)
		}
		for _, q := range questions {
			carried = append(carried, q.rules)
		}
		estimate := estimateOf(questions)
		for _, file := range j.feature.Files {
			estimate.SourceBytes += file.Bytes
		}
		plan.Total.add(estimate)
		if j.index > 0 {
			planned := PlannedFeature{ID: j.id(), Title: j.feature.Record.Title, Files: len(j.feature.Files), Lines: j.lines(), Estimate: estimate}
			if j.kind == changedFeature {
				planned.Files, planned.Lines, _ = r.reader.change.size(j)
			}
			plan.Features = append(plan.Features, planned)
		}
	}
	for _, j := range r.selected.scope {
		if j.index == 0 && !j.covered {
			plan.Remaining++
		}
	}
	plan.Rules = plannedRules(r.teamRules, carried)
	return plan, nil
}

func estimateOf(questions []*question) Estimate {
	var estimate Estimate
	for _, q := range questions {
		estimate.PromptBytes += len(q.call.Request.Prompt)
		if q.call.Answer != nil {
			estimate.Answered++
		} else {
			first := q.call.Estimate()
			estimate.add(Estimate{Calls: 1, Tokens: first.Tokens, CostUSD: first.USD})
			// Each call repeats the prompt and the results so far.
			for made := range q.call.Conversation.Limit() + 1 {
				results := ask.ApproxTokens(min(made*lookup.MaxResultBytes, ask.MaxLookupBytes+lookup.MaxResultBytes))
				call := ask.EstimateFor(q.call.Client, first.Tokens+results)
				estimate.add(Estimate{MostCalls: 1, MostTokens: call.Tokens, MostCostUSD: call.USD})
			}
		}
	}
	return estimate
}
