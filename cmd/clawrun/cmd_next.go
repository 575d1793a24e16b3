package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) nextCommand() *cobra.Command {
	var filter workflow.Filter
	command := a.command("next", "Show the worst open finding", func(ctx context.Context, w *workflow.Workspace) error {
		item, err := w.Next(ctx, filter)
		if err != nil {
			return err
		}
		result := struct {
			Finding *report.Summary `json:"finding"`
			Next    string          `json:"next"`
		}{Next: a.next("report")}
		if item == nil {
			return printResult(a, result)
		}
		summary := report.Summarize(*item, a.program)
		result.Finding, result.Next = &summary, summary.Next
		if a.json {
			return printResult(a, result)
		}
		return a.printDetail(&workflow.FindingDetail{Item: *item, Holds: true}, result.Next)
	}, "next", "next --status uncertain")
	filterFlags(command, &filter)
	return command
}
