package main

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) fixCommand() *cobra.Command {
	var options workflow.FixOptions
	command := a.command("fix", "Fix a finding in a scratch tree, and apply it if it validates", func(ctx context.Context, w *workflow.Workspace) error {
		options.Control = a.control("fix")
		result, err := w.Fix(ctx, options)
		if result == nil {
			return err
		}
		a.showFailedCommand(result.Patch.CommandsRun)
		if a.forPerson() && !options.DryRun && !options.PatchOnly {
			return cmp.Or(err, show(a.screen(w).Fix(options.Finding, result)))
		}
		return cmp.Or(err, a.printFix(result, &options))
	}, "fix fnd_3e6", "fix fnd_3e6 --allow-dirty", "fix fnd_3e6 --patch-only > fix.diff")
	a.idArgument(command, &options.Finding, workflow.FindingID, "the finding to fix")
	command.Flags().BoolVar(&options.AllowDirty, "allow-dirty", false, "fix on top of uncommitted changes")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "show the plan and the validation commands, and do nothing")
	command.Flags().BoolVar(&options.PatchOnly, "patch-only", false, "print the validated diff and leave the files alone")
	a.providerFlags(command)
	requireID(command, workflow.FindingID)
	return command
}

// control reports the steps of a command as progress lines, and lets the first signal drain it.
func (a *app) control(command string) workflow.Control {
	return workflow.Control{Args: a.args, Drain: a.shutdown.draining(), Progress: a.logSteps(command)}
}

func (a *app) logSteps(command string) func(step, subject string) {
	log := a.log.WithGroup(command)
	return func(step, subject string) { log.Info(step + " " + a.safe(subject)) }
}

// showFailedCommand prints the output that explains an exit 6, indented so that no line of it passes for ours.
func (a *app) showFailedCommand(results []state.CommandResult) {
	if failure := patch.Failure(results); failure != nil && !a.quiet {
		for _, output := range []string{failure.Stdout, failure.Stderr} {
			for _, line := range text.Lines([]byte(output)) {
				a.stderr.line("  | " + text.Printable(line))
			}
		}
	}
}

func (a *app) printFix(result *workflow.FixResult, options *workflow.FixOptions) error {
	attempt := &result.Patch
	type heading struct {
		Finding string `json:"finding"`
		DryRun  bool   `json:"dryRun"`
		Patch   string `json:"patchAttempt"`
	}
	head := heading{options.Finding, options.DryRun, attempt.ID}
	if options.DryRun {
		return printResult(a, struct {
			heading
			Plan       string `json:"plan"`
			Validation string `json:"validation"`
			Sources    string `json:"validationFrom,omitempty"`
		}{head, attempt.Plan, cmp.Or(strings.Join(result.Validation, "; "), "none"), strings.Join(result.ValidationSources, "; ")})
	}
	var diff string
	next := "revalidate --finding " + options.Finding
	switch {
	case attempt.Status == state.PatchFailed && options.PatchOnly && !a.json:
		return nil
	case attempt.Status == state.PatchFailed, !options.PatchOnly && attempt.Status != state.PatchApplied:
		next = "show --finding " + options.Finding
	case options.PatchOnly && a.json:
		diff, next = string(result.Diff), "open-pr --patch "+attempt.ID
	case options.PatchOnly && term.IsTerminal(int(os.Stdout.Fd())):
		return a.printText(string(result.Diff))
	case options.PatchOnly:
		return write(result.Diff) // git apply needs every byte.
	}
	outcomes := lists.Map(attempt.CommandsRun, patch.Describe)
	return printResult(a, struct {
		heading
		Status       state.PatchStatus `json:"status"`
		FilesChanged int               `json:"filesChanged"`
		ChangedFiles string            `json:"changedFiles"`
		Commands     int               `json:"commands"`
		Validation   string            `json:"validation"`
		Diff         string            `json:"diff,omitempty"`
		DiffPath     string            `json:"diffPath,omitempty"`
		Calls        int               `json:"calls"`
		Reused       int               `json:"reused"`
		Next         string            `json:"next"`
	}{
		head, attempt.Status, len(attempt.FilesChanged), cmp.Or(strings.Join(attempt.FilesChanged, ", "), "none"),
		len(outcomes), cmp.Or(strings.Join(outcomes, "; "), "none"), diff, result.DiffPath, result.Usage.Calls, result.Usage.Reused, a.next(next),
	})
}
