package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/clawrun/clawrun/workflow"
)

func (a *app) respondCommand() *cobra.Command {
	var flags *reviewFlags
	command := a.command("respond", "Carry out the /clawrun commands on a pull request", func(ctx context.Context, w *workflow.Workspace) error {
		options, err := a.reviewOptions(w, flags)
		if err != nil {
			return err
		}
		options.Progress = a.newProgress().show
		responses, err := w.Respond(ctx, options)
		if err != nil && len(responses) == 0 {
			return err
		}
		for _, response := range responses {
			a.log.Info("command", "name", response.Command, "author", a.safe(response.Author), "done", response.Done)
		}
		return cmp.Or(err, printResult(a, struct {
			Commands  int                 `json:"commands"`
			Responses []workflow.Response `json:"responses"`
		}{len(responses), responses}))
	}, "respond --publish github --fail-on high")
	flags = a.addReviewFlags(command)
	require(command, "publish")
	// The pull request says what is reviewed, and its comments are the output.
	command.Use, command.Args = "respond", cobra.NoArgs
	withoutFlags(command, "branch", "staged", "commit", "range", "all", "since", "include-dirty",
		"feature", "feature-list", "project", "limit", "dry-run", "export-tribunal-ledger", "pull-request", "gate-by-status")
	return command
}

// withoutFlags takes flags off a command, which pflag has no way to do.
func withoutFlags(command *cobra.Command, names ...string) {
	all := command.Flags()
	command.ResetFlags()
	command.Flags().SortFlags = false
	all.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(names, flag.Name) {
			command.Flags().AddFlag(flag)
		}
	})
}
