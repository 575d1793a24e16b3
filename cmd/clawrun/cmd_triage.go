package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/cli/triage"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) triageCommand() *cobra.Command {
	var id, note string
	var status state.FindingStatus
	walks := func() bool { return id == "" && status == "" && note == "" && a.canAsk() }
	command := a.command("triage", "Go through the open findings, or record your decision on one", func(ctx context.Context, w *workflow.Workspace) error {
		if walks() {
			return a.walk(ctx, w)
		}
		finding, err := w.Triage(ctx, id, status, note)
		if err != nil {
			return err
		}
		return printResult(a, struct {
			Finding string               `json:"finding"`
			Status  state.FindingStatus  `json:"status"`
			Note    state.OptionalString `json:"note"`
			Next    string               `json:"next"`
		}{finding.ID, finding.Status, finding.History[len(finding.History)-1].Note, a.next("next")})
	}, "triage", `triage fnd_3e6 --status false-positive --note "The caller checks this."`)
	a.idArgument(command, &id, workflow.FindingID, "the finding to decide on")
	enumFlag(command, &status, "status", status.Values(), "the decision")
	command.Flags().StringVar(&note, "note", "", "the reason, kept in the finding's history")
	a.providerFlags(command)
	command.PreRun = func(command *cobra.Command, _ []string) {
		if !walks() {
			require(command, "finding", "status")
		}
	}
	return command
}

// canAsk reports whether a person is there to answer.
func (a *app) canAsk() bool { return !a.noInput && a.forPerson() && a.isTerminal(os.Stdin) }

func (a *app) walk(ctx context.Context, w *workflow.Workspace) error {
	walk := triage.Walk{Workspace: w, Screen: a.screen(w), In: os.Stdin, Out: os.Stdout, Edit: triage.Editor(a.environ), Redact: a.safe}
	walk.Fix = func(ctx context.Context, options workflow.FixOptions) (*workflow.FixResult, error) {
		options.Args, options.Progress = a.args, a.logSteps("fix")
		result, err := w.Fix(ctx, options)
		if result != nil {
			a.showFailedCommand(result.Patch.CommandsRun)
		}
		return result, err
	}
	return walk.Run(ctx)
}
