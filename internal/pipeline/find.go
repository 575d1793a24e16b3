package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/state"
)

// findStored finds the stored answers. A question that is known to overflow is replaced by its halves.
func findStored(ctx context.Context, questions []*Question) ([]*Question, error) {
	var out []*Question
	for _, q := range questions {
		if err := q.Call.FindStored(ctx); err != nil {
			return nil, err
		}
		found := []*Question{q}
		if stored := q.Call.Answer; stored != nil && stored.Overflow {
			q.Call.Answer = nil
			if halves := q.halved(); len(halves) > 0 {
				var err error
				if found, err = findStored(ctx, halves); err != nil {
					return nil, err
				}
			}
		}
		q.wasStored, out = q.Call.Answer != nil, append(out, found...)
	}
	return out, nil
}

// askAll pays for the questions side by side, and gives them the budget in their order. It calls begun
// once each has its share. One that overflows is replaced by its halves.
func (p *Pipeline) askAll(ctx context.Context, task *Task, questions []*Question, begun func()) []*Question {
	asked := make([][]*Question, len(questions))
	var asking sync.WaitGroup
	for i, q := range questions {
		asked[i] = []*Question{q}
		if q.Call.Answer != nil {
			if !task.IsTrial {
				p.Asker.CountReuse(1)
			}
			continue
		}
		hasShare := make(chan struct{})
		q.Call.Lease, q.Call.Begun = task.Lease, sync.OnceFunc(func() { close(hasShare) })
		asking.Go(func() {
			var stored *ask.Answer
			stored, q.err = q.Call.Ask(ctx)
			q.Call.Begun()
			if q.err == nil && stored.Overflow { // Another run found that out meanwhile.
				q.Call.Answer, q.err = nil, ask.ErrTooLong
			}
			if failure.ProviderKind(q.err) == provider.Overflow {
				asked[i] = p.askHalves(ctx, task, q)
			}
		})
		<-hasShare
	}
	if begun != nil {
		begun()
	}
	asking.Wait()
	return slices.Concat(asked...)
}

func (p *Pipeline) askHalves(ctx context.Context, task *Task, q *Question) []*Question {
	halves := q.halved()
	if len(halves) == 0 {
		return []*Question{q}
	}
	_, err := q.Call.Keep(ctx, ask.Answer{Overflow: true})
	if err == nil {
		halves, err = findStored(ctx, halves)
	}
	if err != nil {
		q.err = err
		return []*Question{q}
	}
	return p.askAll(ctx, task, halves, nil)
}

// askModels adds to an outcome what the models answer.
func (p *Pipeline) askModels(ctx context.Context, out *Outcome, questions []*Question, pass int) {
	for _, q := range p.askAll(ctx, out.task, questions, out.task.Reserved) {
		out.questions = append(out.questions, q)
		if q.err != nil {
			out.failures = append(out.failures, laneFailure{q.lane.name, q.Paths, q.err})
			continue
		}
		report := p.reportOf(q)
		report.Pass = pass
		out.reports, out.Unplaced = append(out.reports, report), append(out.Unplaced, q.unplaced...)
	}
}

// reportOf places an answer's evidence. That may lie in files which the prompt lacks, so it is done each time that the answer is used.
func (p *Pipeline) reportOf(q *Question) findings.Report {
	stored, checkout := q.Call.Answer, p.checkoutFor(q.shows)
	report := findings.Report{
		Lane: q.lane.name, Reviewer: q.reviewer().Name, IsReplay: q.wasStored, Listed: stored.Listed, Paths: q.Paths, TeamRules: q.Rules.Text(),
		ReadMore: len(stored.Lookups) > 0 || q.lane.client.ReadsCheckout(),
	}
	if stored.Transcript != nil {
		report.Answer = q.Call.Key
	}
	if q.group != nil {
		report.Code = q.code
	}
	q.unplaced = slices.Clone(stored.Dropped)
	for _, claimed := range stored.Findings {
		if finding, reason := checkout.Check(claimed); reason == "" {
			report.Findings = append(report.Findings, finding)
		} else {
			q.unplaced = append(q.unplaced, state.Drop{
				Title: claimed.Title, Reason: reason, Severity: claimed.Severity, Path: findings.CitedPath(&state.Finding{Evidence: claimed.Evidence}),
			})
		}
	}
	for i := range q.unplaced {
		q.unplaced[i].Feature = p.featureOf(q.Paths[0])
	}
	for _, statement := range stored.Earlier {
		claimed := statement.Evidence
		statement.Evidence = nil
		for _, piece := range claimed {
			placed, problem := checkout.Place(piece)
			if problem != "" {
				// A file that a push deleted, or a line that it removed, is in no prompt.
				placed = state.Evidence{Path: piece.Path}
			}
			placed.Quote = cmp.Or(placed.Quote, piece.Quote)
			statement.Evidence = append(statement.Evidence, placed)
		}
		report.Earlier = append(report.Earlier, statement)
	}
	return report
}

// featureOf returns the id of the feature that owns a file, or "".
func (p *Pipeline) featureOf(path string) string {
	if owner, owned := p.Map.Owner(path); owned {
		return owner.Record.ID
	}
	return ""
}

// runTools adds to an outcome what the linters and the built-in checks find.
func (p *Pipeline) runTools(ctx context.Context, out *Outcome) {
	for _, l := range p.Lanes.all {
		if l.linter == nil || len(out.task.linted) == 0 {
			continue
		}
		results, err := p.lintResults(ctx, l.linter, out.task.linted)
		if err != nil {
			out.failures = append(out.failures, laneFailure{lane: l.name, err: err})
			continue
		}
		out.reports, out.toolKeys = append(out.reports, findings.Report{Lane: l.name, Findings: results}), append(out.toolKeys, l.linter.command)
	}
	for _, path := range out.task.checked {
		content, err := p.Map.Snapshot.ReadLarge(path)
		if err != nil {
			out.failures = append(out.failures, laneFailure{findings.BuiltinLane, []string{path}, fmt.Errorf("read %s: %w", path, err)})
			continue
		}
		changed, _ := p.Session.Diff.Change(path)
		out.reports = append(out.reports, findings.Report{Lane: findings.BuiltinLane, Findings: checks.File(path, content, changed.Hunks...), Paths: []string{path}})
		out.toolKeys = append(out.toolKeys, checks.Version)
	}
	out.toolKeys = slices.Compact(out.toolKeys)
}
