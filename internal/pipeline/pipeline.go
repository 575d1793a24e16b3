package pipeline

import (
	"context"
	"slices"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/npm"
	"github.com/clawrun/clawrun/internal/reviewers"
	"github.com/clawrun/clawrun/internal/rules"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// Pipeline holds what the tasks of one run share. It is safe for concurrent use.
type Pipeline struct {
	Session *session.Session
	Map     *featuremap.Map
	Stored  *history.Findings
	Lanes   *Lanes
	Site    *reviewers.Site
	Asker   *ask.Asker
	Rules   rules.Set
	// Registry is nil unless findings are checked against the npm registry.
	Registry *npm.Verifier

	RunID  string
	FailOn state.Severity
	// Guidance is the operator's, for every prompt.
	Guidance string
	Lookups  int
	Verify   bool
}

// Task is one list of questions, with the rules that their answers are judged by.
type Task struct {
	Questions []*Question
	// Reserved, unless nil, is called whenever a list of questions has taken its share of the budget.
	Reserved func()
	// IsTrial is set if every answer is stored and the outcome may be thrown away, so that none is counted as reused.
	IsTrial bool
	// Lease is nil if the caller holds a lease on the code. Otherwise each question takes its own.
	Lease *ask.Lease

	// checked lists the files for the built-in checks, and linted those whose linter results the task takes.
	checked, linted []string
	// skipsModels is set if only the tools are to run.
	skipsModels bool
	// basis is what a second pass rests on in a change.
	basis string
	// merge makes candidates of all the reports so far. finished names the lanes that have read everything.
	merge func(ctx context.Context, reports []findings.Report, finished []string) ([]findings.Candidate, error)
	// codeAround, unless nil, returns the part of a change that bears on a candidate which this run has not asked about.
	codeAround func(ctx context.Context, c *findings.Candidate) *findings.Report
	// outside, unless nil, returns the marks of the code at some lines that is no part of the change.
	outside func(path string, start, end int) []string
	// followUp, unless nil, returns the questions that the candidates still call for.
	followUp func(candidates []findings.Candidate, asked []*Question, pass int) []*Question
}

// Outcome is what a task came to.
type Outcome struct {
	// Candidates are worst first. Those that were not kept say why.
	Candidates []findings.Candidate
	// Unplaced is what was reported and never became a candidate.
	Unplaced []state.Drop
	// Unverified counts the candidates whose second pass failed.
	Unverified int

	task      *Task
	questions []*Question
	reports   []findings.Report
	// toolKeys identify what the tools read.
	toolKeys []string
	failures []laneFailure
}

// laneFailure says why a lane did not read some files. No paths means all.
type laneFailure struct {
	lane  string
	paths []string
	err   error
}

// Run takes a task through every step. A lane that fails leaves the others' findings standing, and is told by [Outcome.Progress].
func (p *Pipeline) Run(ctx context.Context, task *Task) (*Outcome, error) {
	out := &Outcome{task: task}
	questions := task.Questions
	for pass := 0; pass == 0 || len(questions) > 0; pass++ {
		p.askModels(ctx, out, questions, pass)
		if pass == 0 {
			p.runTools(ctx, out)
		}
		if err := p.merge(ctx, out); err != nil {
			return nil, err
		}
		if task.followUp == nil {
			break
		}
		var err error
		if questions, err = findStored(ctx, task.followUp(out.Candidates, out.questions, pass+1)); err != nil {
			return nil, err
		}
	}
	p.checkRegistry(ctx, out.Candidates)
	p.verifyAndRank(ctx, out)
	return out, nil
}

// merge judges what has been read even if the run has stopped, since that is paid for.
func (p *Pipeline) merge(ctx context.Context, out *Outcome) (err error) {
	ctx, cancel := p.Session.Closing(ctx)
	defer cancel()
	var cited []string
	for _, report := range out.reports {
		for _, finding := range report.Findings {
			for _, evidence := range finding.Evidence {
				cited = append(cited, evidence.Path)
			}
		}
	}
	if err := p.Stored.Cover(ctx, cited); err != nil {
		return err
	}
	out.Candidates, err = out.task.merge(ctx, out.reports, p.finishedLanes(out, nil))
	return err
}

// checkRegistry drops the new claims that the npm registry shows to be false.
func (p *Pipeline) checkRegistry(ctx context.Context, all []findings.Candidate) {
	for i := range all {
		if c := &all[i]; p.Registry != nil && c.From != nil && (c.IsNew || c.Finding.Change == "") {
			if reason, refuted := p.Registry.Refutes(ctx, findings.ClaimOf(&c.Finding)); refuted {
				c.Dropped = reason
			}
		}
	}
}

// verifyAndRank keeps the worst candidates and gives them their second pass. Each that is refuted makes room for the next.
func (p *Pipeline) verifyAndRank(ctx context.Context, out *Outcome) {
	slices.SortStableFunc(out.Candidates, findings.WorstFirst)
	tried := make([]bool, len(out.Candidates))
	for {
		findings.Limit(out.Candidates, p.Session.Settings.File.Review.MaxFindingsPerFeature, p.FailOn)
		var due []*findings.Candidate
		for i := range out.Candidates {
			if c := &out.Candidates[i]; !tried[i] && c.Dropped == "" && p.needsSecondPass(c) {
				tried[i], due = true, append(due, c)
			}
		}
		if len(due) == 0 {
			return
		}
		out.Unverified += p.verifyAll(ctx, out.task, due)
	}
}

// Drops lists what was reported and not kept. unrefuted is those of them that may be real and are not older than the change.
func (o *Outcome) Drops() (all, unrefuted []state.Drop) {
	all, unrefuted = slices.Clone(o.Unplaced), slices.Clone(o.Unplaced)
	for _, c := range o.Candidates {
		if c.Dropped == "" {
			continue
		}
		drop := state.Drop{Feature: c.Finding.FeatureID, Title: c.Finding.Title, Reason: c.Dropped, Severity: c.Finding.Severity}
		all = append(all, drop)
		if c.IsCut && !c.Existing {
			unrefuted = append(unrefuted, drop)
		}
	}
	return all, unrefuted
}
