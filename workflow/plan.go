package workflow

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/clawrun/clawrun/state"
)

// Plan is what a run would review and what it would cost.
type Plan struct {
	Commit   string           `json:"commit,omitempty"`
	Base     string           `json:"base,omitempty"`
	Provider string           `json:"provider"`
	Lanes    []string         `json:"lanes"`
	Jobs     int              `json:"jobs"`
	Features []PlannedFeature `json:"features"`
	// Remaining counts the features that need a review and are beyond the limit.
	Remaining int `json:"remaining"`
	Estimate
}

// PlannedFeature is one feature of a [Plan].
type PlannedFeature struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Files int    `json:"files"`
	Lines int    `json:"lines"`
	Estimate
}

// Estimate counts review questions. Linters and second passes are not in it.
type Estimate struct {
	// Calls would go to a reviewer, and Answered would come from the store.
	Calls    int `json:"calls"`
	Answered int `json:"answered"`
	// Tokens is the input of the calls, at four bytes a token.
	Tokens int `json:"estimatedTokens"`
	// SourceBytes is the size of the owned files, and PromptBytes that of all the questions.
	SourceBytes int `json:"sourceBytes"`
	PromptBytes int `json:"promptBytes"`
}

func (e *Estimate) add(other Estimate) {
	e.Calls, e.Answered, e.Tokens = e.Calls+other.Calls, e.Answered+other.Answered, e.Tokens+other.Tokens
	e.SourceBytes, e.PromptBytes = e.SourceBytes+other.SourceBytes, e.PromptBytes+other.PromptBytes
}

// Plan shows what [Workspace.Review] would do. It asks nothing and writes nothing.
func (w *Workspace) Plan(ctx context.Context, options ReviewOptions) (*Plan, error) {
	options.planOnly = true
	r, err := w.prepare(ctx, options)
	if err != nil {
		return nil, err
	}
	defer r.close()
	plan := &Plan{
		Commit: r.head.Commit, Base: r.base(), Provider: string(r.panel.name), Lanes: r.laneNames(),
		Jobs: r.options.Jobs, Features: []PlannedFeature{},
	}
	for _, j := range r.jobs {
		estimate, err := r.estimate(ctx, j)
		if err != nil {
			return nil, fmt.Errorf("plan %s: %w", j.Record.ID, err)
		}
		plan.add(estimate)
		plan.Features = append(plan.Features, PlannedFeature{
			ID: j.Record.ID, Title: j.Record.Title, Files: len(j.Files), Lines: j.lines(), Estimate: estimate,
		})
	}
	for _, j := range r.scope {
		if j.index == 0 && !j.covered {
			plan.Remaining++
		}
	}
	return plan, nil
}

func (r *run) estimate(ctx context.Context, j *job) (Estimate, error) {
	var estimate Estimate
	source, err := r.readSource(ctx, j)
	if err != nil {
		return estimate, err
	}
	questions, err := r.questionsFor(ctx, j, source)
	for _, file := range j.Files {
		estimate.SourceBytes += file.Bytes
	}
	for _, q := range questions {
		estimate.PromptBytes += len(q.part.Text)
		if q.answer != nil {
			estimate.Answered++
		} else {
			estimate.Calls++
			estimate.Tokens += approxTokens(len(q.part.Text))
		}
	}
	return estimate, err
}

// isAnswered reports whether the store holds an answer to every question about j.
func (r *run) isAnswered(ctx context.Context, j *job) bool {
	estimate, err := r.estimate(ctx, j)
	return err == nil && estimate.Calls == 0
}

func (j *job) lines() int {
	total := 0
	for _, file := range j.Files {
		total += file.Lines
	}
	return total
}

// storedPlan records exactly what a run set out to read.
type storedPlan struct {
	SchemaVersion int             `json:"schemaVersion"`
	Commit        string          `json:"commit"`
	Base          string          `json:"base"`
	Features      []storedPlanned `json:"features"`
}

type storedPlanned struct {
	ID      string       `json:"featureId"`
	Files   []pinnedFile `json:"files"`
	Deleted []string     `json:"deleted,omitempty"`
}

type pinnedFile struct {
	Path   string `json:"path"`
	Digest string `json:"digest"`
}

func (r *run) storePlan(ctx context.Context) error {
	plan := storedPlan{SchemaVersion: 1, Commit: r.head.Commit, Base: r.base(), Features: []storedPlanned{}}
	for _, j := range r.jobs {
		planned := storedPlanned{ID: j.Record.ID, Files: []pinnedFile{}, Deleted: j.Deleted}
		for _, file := range j.Files {
			planned.Files = append(planned.Files, pinnedFile{Path: file.Path, Digest: file.Digest})
		}
		plan.Features = append(plan.Features, planned)
	}
	data, err := json.Marshal(plan)
	if err == nil {
		err = r.store.Shelf(state.Plans).Put(ctx, r.id+".json", data)
	}
	if err != nil {
		return fmt.Errorf("write the plan: %w", err)
	}
	return nil
}
