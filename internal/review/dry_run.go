package review

import (
	"context"
	"fmt"

	"github.com/clawrun/clawrun/internal/session"
)

// Plan is what a run would review and what it would cost. workflow.Plan documents the fields.
type Plan struct {
	Commit, Base, Provider string
	Lanes                  []string
	Jobs, Remaining        int
	Features               []PlannedFeature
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
	Calls, Answered, Tokens, SourceBytes, PromptBytes int
}

func (e *Estimate) add(other Estimate) {
	e.Calls, e.Answered, e.Tokens = e.Calls+other.Calls, e.Answered+other.Answered, e.Tokens+other.Tokens
	e.SourceBytes, e.PromptBytes = e.SourceBytes+other.SourceBytes, e.PromptBytes+other.PromptBytes
}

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
	for _, j := range r.selected.planned {
		questions, err := r.reader.questions(ctx, j)
		if err != nil {
			return nil, fmt.Errorf("plan %s: %w", j.feature.Record.ID, err)
		}
		estimate := estimateOf(questions)
		for _, file := range j.feature.Files {
			estimate.SourceBytes += file.Bytes
		}
		plan.Total.add(estimate)
		plan.Features = append(plan.Features, PlannedFeature{
			ID: j.id(), Title: j.feature.Record.Title, Files: len(j.feature.Files), Lines: j.lines(), Estimate: estimate,
		})
	}
	for _, j := range r.selected.scope {
		if j.index == 0 && !j.covered {
			plan.Remaining++
		}
	}
	return plan, nil
}

func estimateOf(questions []*question) Estimate {
	var estimate Estimate
	for _, q := range questions {
		estimate.PromptBytes += len(q.call.Request.Prompt)
		if q.call.Answer != nil {
			estimate.Answered++
		} else {
			estimate.Calls++
			estimate.Tokens += q.call.Tokens()
		}
	}
	return estimate
}
