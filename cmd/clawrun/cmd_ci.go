package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) ciCommand() *cobra.Command {
	var flags *reviewFlags
	var to destination
	command := a.command("ci", "Initialize, map, review and report in one step", func(ctx context.Context, w *workflow.Workspace) error {
		if a.json && to.path == "" && to.format != "" && to.format != report.JSON {
			return config.Invalid("--json and --format %s both want stdout; give the report a file with -o", to.format)
		}
		result, runErr := a.review(ctx, w, flags, w.CI)
		if result == nil {
			return runErr
		}
		return outcome(result, flags, cmp.Or(runErr, a.finishCI(w, result, flags, to)))
	}, "ci --all", "ci --since origin/main --fail-on high --publish github", "ci --all --format sarif -o clawrun.sarif")
	flags = a.addReviewFlags(command)
	to.addFlags(command)
	return command
}

// finishCI writes every output that it can, and returns the first failure.
func (a *app) finishCI(w *workflow.Workspace, result *workflow.ReviewResult, flags *reviewFlags, to destination) error {
	path := result.ReportPath
	var outputErr, summaryErr error
	if to.path != "" {
		path, outputErr = to.write(w, result.Report)
	}
	stepSummary := a.environ.Get("GITHUB_STEP_SUMMARY")
	if stepSummary != "" {
		if err := appendTo(stepSummary, func(out io.Writer) error { return report.StepSummary(out, result.Report) }); err != nil {
			stepSummary, summaryErr = "", fmt.Errorf("append to GITHUB_STEP_SUMMARY: %w", err)
		}
	}
	if to.path == "" && to.format != "" && !a.json {
		return cmp.Or(summaryErr, a.printReport(to.format, result.Report))
	}
	return cmp.Or(outputErr, summaryErr, printRun(a, w, result, struct {
		Initialized bool `json:"initialized"`
		Mapped      int  `json:"mapped"`
		runSummary
		Report            state.OptionalString `json:"report"`
		GitHubStepSummary state.OptionalString `json:"githubStepSummary"`
		Next              string               `json:"next"`
	}{
		result.Initialized, result.Mapped, a.summarize(result),
		state.OptionalString(path), state.OptionalString(stepSummary), a.nextAfter(result, flags),
	}))
}
