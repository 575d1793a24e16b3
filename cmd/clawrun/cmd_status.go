package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/workflow"
)

func (a *app) statusCommand() *cobra.Command {
	return a.command("status", "Count features, findings and locks", a.status, "status --json")
}

func (a *app) status(ctx context.Context, w *workflow.Workspace) error {
	status, err := w.Status(ctx)
	if err != nil {
		return err
	}
	return printResult(a, status)
}
