package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/workflow"
)

func (a *app) loadCommand() *cobra.Command {
	var which string
	var to destination
	command := a.command("load [PULL-REQUEST]", "Fetch a pull request's open findings, to show or fix them", func(ctx context.Context, w *workflow.Workspace) error {
		r, err := w.Load(ctx, which)
		if err != nil {
			return err
		}
		return a.showReport(w, r, to)
	}, "load", "load 12", "load https://github.com/acme/shop/pull/12 --json")
	command.Args = func(command *cobra.Command, args []string) error {
		which = strings.Join(args, "")
		return cobra.MaximumNArgs(1)(command, args)
	}
	to.addFlags(command)
	return command
}
