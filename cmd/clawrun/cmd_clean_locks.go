package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) cleanLocksCommand() *cobra.Command {
	var options state.CleanOptions
	command := a.command("clean-locks", "Clear locks (a run reclaims stale ones by itself)", func(ctx context.Context, w *workflow.Workspace) error {
		cleaned, err := w.CleanLocks(ctx, options)
		if err != nil {
			return err
		}
		return printResult(a, struct {
			DryRun           bool      `json:"dryRun,omitempty"`
			Cleared          int       `json:"cleared"`
			LockFilesCleared int       `json:"lockFilesCleared"`
			Locks            []string  `json:"locks,omitempty"`
			Kept             int       `json:"kept,omitempty"`
			KeptLocks        []lockRow `json:"keptLocks,omitempty"`
		}{options.DryRun, len(cleaned.Features), len(cleaned.Locks), cleaned.Locks, len(cleaned.Kept), lockRows(cleaned.Kept)})
	}, "clean-locks --stale-only --dry-run", "clean-locks")
	command.Flags().BoolVar(&options.StaleOnly, "stale-only", false, "keep the locks of live holders")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "say what would be cleared")
	return command
}
