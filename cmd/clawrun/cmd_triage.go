package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) triageCommand() *cobra.Command {
	var id, note string
	var status state.FindingStatus
	command := a.command("triage", "Record your decision on a finding", func(ctx context.Context, w *workflow.Workspace) error {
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
	}, `triage --finding fnd_… --status false-positive --note "The caller checks this."`)
	textFlag(command, &id, "finding", "finding id", "the finding to decide on")
	enumFlag(command, &status, "status", status.Values(), "the decision")
	command.Flags().StringVar(&note, "note", "", "the reason, kept in the finding's history")
	require(command, "finding", "status")
	return command
}
