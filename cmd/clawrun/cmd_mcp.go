package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/cli/mcp"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) mcpCommand() *cobra.Command {
	var review workflow.ReviewOptions
	var allowDismiss bool
	command := a.command("mcp", "Offer reviews and findings to a coding agent, over MCP on stdio", func(ctx context.Context, w *workflow.Workspace) error {
		a.options.Root, review.Args = w.Root(), a.args
		return mcp.Serve(ctx, mcp.Options{Workspace: a.options, Review: review, AllowDismiss: allowDismiss, Redact: a.safe})
	}, "mcp", "mcp --root ~/shop --verify --max-calls 20")
	command.Flags().SortFlags = false
	command.Flags().BoolVar(&allowDismiss, "allow-dismiss", false, "let the agent dismiss a finding, or mark it as fixed")
	laneFlags(command, &review)
	a.providerFlags(command)
	a.budgetFlags(command, &review)
	return command
}
