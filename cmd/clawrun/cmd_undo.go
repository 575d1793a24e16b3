package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/workflow"
)

func (a *app) undoCommand() *cobra.Command {
	var id string
	command := a.command("undo", "Take an applied fix out of the working tree", func(ctx context.Context, w *workflow.Workspace) error {
		result, err := w.Undo(ctx, id)
		if err != nil {
			return err
		}
		return printResult(a, struct {
			*workflow.UndoResult
			Next string `json:"next"`
		}{result, a.next("patches")})
	}, "undo", "undo pat_…")
	a.idArgument(command, &id, workflow.PatchID, "the patch to undo (default: the latest)")
	return command
}
