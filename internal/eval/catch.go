package eval

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/review"
	"github.com/clawrun/clawrun/internal/reviewers"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// nearLines is how far from a fault a finding may cite, and still be at its place.
const nearLines = 3

// Finding is a finding of a replay.
type Finding struct {
	report.Summary
	// Next hides the summary's command, which would name a finding that is not stored.
	Next    string `json:"next,omitempty"`
	Inline  bool   `json:"inline"`
	Blocks  bool   `json:"blocks"`
	Catches bool   `json:"catches"`
	// Judgement is the judge's reason.
	Judgement string `json:"judgement,omitempty"`
}

// match gives a review its findings. One that is refuted, or is called older than the change, catches nothing.
func (r *runner) match(ctx context.Context, c *Case, result *review.Result, out *Review) (err error) {
	for _, item := range result.Report.Listed() {
		found := Finding{Summary: report.Summarize(item, ""), Inline: result.Replayed.Inline[item.Finding.ID], Blocks: result.Report.Blocks(item)}
		switch {
		case !item.Active() || !c.HasKnownBug():
		case r.judge == nil:
			found.Catches = isAt(item, c.Faults)
		default:
			if found.Catches, found.Judgement, err = r.judge.ask(ctx, c, item); err != nil {
				return err
			}
		}
		if found.Inline {
			out.Comments++
		}
		out.Findings, out.Caught = append(out.Findings, found), out.Caught || found.Catches
	}
	return nil
}

func isAt(item report.Item, faults []Place) bool {
	return slices.ContainsFunc(item.Finding.Evidence, func(cited state.Evidence) bool {
		first, last := int(cited.StartLine), int(max(cited.StartLine, cited.EndLine))
		return first > 0 && slices.ContainsFunc(faults, func(fault Place) bool {
			return fault.Path == cited.Path && first <= fault.EndLine+nearLines && last >= fault.StartLine-nearLines
		})
	})
}

// judge is a model that says whether a finding is about a known bug. It is not told whose finding that is.
type judge struct {
	client *provider.Client
	asker  *ask.Asker
	kind   ask.Kind[judgement]
}

type judgement struct {
	Reason  string `json:"reason"`
	SameBug bool   `json:"sameBug"`
}

func (r *runner) newJudge(s *session.Session) (*judge, error) {
	lane := config.Lane{Model: r.options.Judge}
	// A model's own name may hold a colon.
	if name, model, _ := strings.Cut(lane.Model, ":"); slices.Contains(lane.Provider.Values(), config.ProviderName(name)) {
		lane = config.Lane{Provider: config.ProviderName(name), Model: model}
	}
	client, err := (&reviewers.Clients{Session: s, Admit: r.admit, Queues: r.shared.Queues}).ForLane(lane)
	if err != nil {
		return nil, err
	}
	if client == nil || !client.Name().IsEndpoint() {
		return nil, config.Invalid("--judge takes a model at an endpoint, as MODEL or PROVIDER:MODEL, and %.100q is none", r.options.Judge)
	}
	keep := func(said judgement) ask.Answer {
		check := answer.Verification{Outcome: state.Refuted, Reason: s.Redact(said.Reason)}
		if said.SameBug {
			check.Outcome = state.Confirmed
		}
		return ask.Answer{Verification: &check}
	}
	return &judge{
		client: client,
		asker:  reviewers.NewAsker(s, ask.Options{RunID: state.NewRunID(), Budget: r.shared.Budget, Parallel: r.limits.Jobs, Drain: r.limits.Drain}),
		kind:   ask.Kind[judgement]{Name: "judgement", Schema: answer.SchemaFor[judgement](), Parse: answer.Parse[judgement], Keep: keep},
	}, nil
}

func (j *judge) ask(ctx context.Context, c *Case, item report.Item) (catches bool, reason string, err error) {
	known := c.Bug
	for _, fault := range c.Faults[:min(1, len(c.Faults))] {
		known += fmt.Sprintf("\nIt lies near %s:%d.", fault.Path, fault.StartLine)
	}
	for _, fix := range c.Fixes {
		if fix.Text != "" {
			known += "\n\nA later commit:\n" + fix.Text
		}
	}
	q := j.kind.Question(j.asker, j.client, prompt.Judge(findings.ClaimOf(&item.Finding), known))
	q.Lease = &ask.Lease{}
	said, err := q.Ask(ctx)
	if err != nil {
		return false, "", fmt.Errorf("ask the judge: %w", err)
	}
	return said.Verification.Outcome == state.Confirmed, said.Verification.Reason, nil
}

// close returns what the judge has cost, which is nothing if there is none.
func (j *judge) close(ctx context.Context) state.Usage {
	if j == nil {
		return state.Usage{}
	}
	j.asker.Finish(ctx)
	return j.asker.Usage()
}
