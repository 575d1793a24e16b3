package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/workflow"
)

func (a *app) mapCommand() *cobra.Command {
	var options workflow.MapOptions
	var explain string
	command := a.command("map", "Split the checkout into features", func(ctx context.Context, w *workflow.Workspace) error {
		if explain != "" {
			explanation, err := w.Explain(ctx, explain)
			if err != nil {
				return err
			}
			return printResult(a, explanation)
		}
		result, err := w.Map(ctx, options)
		if err != nil {
			return err
		}
		return printResult(a, struct {
			DryRun bool `json:"dryRun,omitempty"`
			*workflow.MapResult
			Next string `json:"next"`
		}{options.DryRun, result, a.next("review --limit 3")})
	}, "map", "map --explain internal/cart/cart.go")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "count the changes and store no feature")
	command.Flags().BoolVar(&options.Force, "force", false, "also replace features that clawpatch, an agent or a person made")
	enumFlag(command, &options.Source, "source", options.Source.Values(), "who groups the files")
	textFlag(command, &explain, "explain", "path", "say who owns this file, or why nobody does")
	a.providerFlags(command)
	return command
}
