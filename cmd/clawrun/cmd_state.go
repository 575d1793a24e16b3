package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) stateCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "state", Short: "Move the state between a directory and PostgreSQL", Args: cobra.NoArgs,
		Example: a.examples("state import", "state export /backup/shop"),
		RunE:    func(*cobra.Command, []string) error { return config.Invalid("state takes import or export") },
	}
	command.AddCommand(
		a.transferCommand("import", "Copy a state directory into the database", (*workflow.Workspace).ImportState),
		a.transferCommand("export", "Copy this project from the database into a state directory", (*workflow.Workspace).ExportState),
	)
	return command
}

type transfer func(*workflow.Workspace, context.Context, state.CopyOptions) (*workflow.Transfer, error)

func (a *app) transferCommand(name, short string, move transfer) *cobra.Command {
	var options state.CopyOptions
	command := a.command(name+" [folder]", short, func(ctx context.Context, w *workflow.Workspace) error {
		moved, err := move(w, ctx, options)
		if err != nil {
			return err
		}
		return a.printTransfer(moved)
	}, "state "+name, "state "+name+" /state --overwrite")
	command.Long = short + ".\nThe folder is the state directory unless one is given. CLAWPATCH_DATABASE_URL names the database."
	command.Args = cobra.MaximumNArgs(1)
	command.PreRun = func(_ *cobra.Command, args []string) {
		if len(args) > 0 {
			a.options.StateDir = args[0]
		}
	}
	command.Flags().BoolVar(&options.Overwrite, "overwrite", false, "replace what the destination has with other content")
	return command
}

func (a *app) printTransfer(moved *workflow.Transfer) error {
	result := struct {
		From      string   `json:"from"`
		To        string   `json:"to"`
		Written   int      `json:"written"`
		Unchanged int      `json:"unchanged"`
		Kept      int      `json:"kept"`
		Skipped   int      `json:"skipped"`
		KeptNames []string `json:"keptNames,omitempty"`
	}{From: moved.From, To: moved.To, Written: moved.Written, Unchanged: moved.Unchanged, Kept: len(moved.Kept), Skipped: len(moved.Skipped)}
	if a.json || a.verbose {
		result.KeptNames = moved.Kept
	}
	if len(moved.Kept) > 0 {
		a.options.Warn(fmt.Sprintf("the destination differs in %d file(s), such as %s, and keeps its own; --overwrite replaces them",
			len(moved.Kept), moved.Kept[0]))
	}
	return printResult(a, result)
}
