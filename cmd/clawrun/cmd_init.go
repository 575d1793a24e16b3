package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/workflow"
)

func (a *app) initCommand() *cobra.Command {
	var options workflow.InitOptions
	command := a.command("init", "Create the state (map, review and ci do so by themselves)", func(ctx context.Context, w *workflow.Workspace) error {
		result, err := w.Init(ctx, options)
		if err != nil {
			return err
		}
		return printResult(a, struct {
			*workflow.InitResult
			Next string `json:"next"`
		}{result, a.next("map")})
	}, "init", "--state-dir /state init")
	command.Flags().BoolVar(&options.Force, "force", false, "describe the project again; findings stay")
	return command
}
