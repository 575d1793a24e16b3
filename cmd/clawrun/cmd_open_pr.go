package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/workflow"
)

func (a *app) openPRCommand() *cobra.Command {
	var options workflow.OpenPROptions
	command := a.command("open-pr", "Commit a fix on a new branch, push it and open a pull request", func(ctx context.Context, w *workflow.Workspace) error {
		pull, err := w.OpenPR(ctx, options)
		if err != nil {
			return err
		}
		if options.DryRun && !a.json {
			return a.printPreview(options.Patch, pull)
		}
		return printResult(a, struct {
			DryRun bool   `json:"dryRun"`
			Patch  string `json:"patchAttempt"`
			*workflow.PullRequest
			Preview string `json:"commandsPreview,omitempty"`
			Next    string `json:"next"`
		}{options.DryRun, options.Patch, pull, strings.Join(pull.Commands, "\n"), cmp.Or(pull.URL, a.next("open-pr --patch "+options.Patch))})
	}, "open-pr pat_… --dry-run", "open-pr pat_… --base main --draft")
	a.idArgument(command, &options.Patch, workflow.PatchID, "the patch to propose")
	textFlag(command, &options.Base, "base", "branch", "the branch to merge into (default: origin's default branch)")
	textFlag(command, &options.Branch, "branch", "branch", "the branch to create (default: clawpatch/<patch id>)")
	textFlag(command, &options.Title, "title", "title", "the title of the commit and the pull request")
	command.Flags().BoolVar(&options.Draft, "draft", false, "open a draft")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "show what would be done, and do nothing")
	command.Flags().BoolVar(&options.Force, "force", false, "accept a patch that failed, was undone, or was made on uncommitted changes")
	requireID(command, workflow.PatchID)
	return command
}

// printPreview keeps the line breaks, without which the commands could not be run.
func (a *app) printPreview(patchID string, pull *workflow.PullRequest) error {
	return a.printText(fmt.Sprintf("dryRun: true\npatchAttempt: %s\nbranch: %s\nbase: %s\ntitle: %s\nbody: %s\ncommandsPreview: %s\nnext: %s\n",
		patchID, pull.Branch, cmp.Or(pull.Base, "null"), pull.Title, pull.Body, strings.Join(pull.Commands, "\n"), a.next("open-pr --patch "+patchID)))
}
