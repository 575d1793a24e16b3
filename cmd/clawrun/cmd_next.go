package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

type nextResult struct {
	Finding *report.Summary `json:"finding"`
	// Status is the status that no finding has.
	Status state.FindingStatus `json:"status,omitempty"`
	Next   string              `json:"next"`
}

func (a *app) nextCommand() *cobra.Command {
	var filter workflow.Filter
	command := a.command("next", "Show the worst open finding", func(ctx context.Context, w *workflow.Workspace) error {
		item, err := w.Next(ctx, filter)
		if err != nil {
			return err
		}
		if a.forPerson() {
			return show(a.screen(w).Next(item, cmp.Or(filter.Status, state.FindingOpen)))
		}
		if item == nil {
			return printResult(a, nextResult{Status: cmp.Or(filter.Status, state.FindingOpen), Next: a.next("report --status open")})
		}
		f := report.Summarize(*item, a.program)
		if a.json {
			return printResult(a, nextResult{Finding: &f, Next: f.Next})
		}
		return printResult(a, struct {
			Finding        string           `json:"finding"`
			Title          string           `json:"title"`
			Severity       state.Severity   `json:"severity"`
			Confidence     state.Confidence `json:"confidence"`
			Triage         state.Triage     `json:"triage"`
			Feature        string           `json:"feature"`
			Evidence       []string         `json:"evidence"`
			Reasoning      string           `json:"reasoning"`
			Recommendation string           `json:"recommendation"`
			Next           string           `json:"next"`
		}{
			f.ID, f.Title, f.Severity, f.Confidence, f.Triage, cmp.Or(item.FeatureTitle, item.Finding.FeatureID),
			report.Locations(*item), f.Reasoning, f.Recommendation, f.Next,
		})
	}, "next", "next --status uncertain")
	filterFlags(command, &filter)
	return command
}
