package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) revalidateCommand() *cobra.Command {
	var options workflow.RevalidateOptions
	command := a.command("revalidate", "Ask whether findings still stand in the code as it is now", func(ctx context.Context, w *workflow.Workspace) error {
		options.Control = a.control("revalidate")
		results, err := w.Revalidate(ctx, options)
		switch {
		case err != nil && len(results) == 0:
			return err
		case options.Finding != "":
			return printResult(a, results[0])
		default:
			return cmp.Or(err, a.printRevalidations(results))
		}
	}, "revalidate fnd_3e6", "revalidate --all --severity high", "revalidate --since origin/main")
	a.idArgument(command, &options.Finding, workflow.FindingID, "only this finding")
	command.Flags().BoolVar(&options.All, "all", false, "every open or uncertain finding that the filters accept")
	textFlag(command, &options.Since, "since", "ref", "the findings of the features changed since this ref")
	command.Flags().BoolVar(&options.IncludeDirty, "include-dirty", false, "the findings of the features with uncommitted changes")
	countFlag(command, &options.Limit, "limit", "at most this many, worst first")
	filterFlags(command, &options.Filter)
	a.providerFlags(command)
	return command
}

func (a *app) printRevalidations(results []workflow.Revalidation) error {
	counts, skipped := map[state.FindingStatus]int{}, 0
	for _, result := range results {
		if result.Skipped {
			skipped++
		} else {
			counts[result.Outcome]++
		}
	}
	return printResult(a, struct {
		Revalidated   int                     `json:"revalidated"`
		Open          int                     `json:"open"`
		Fixed         int                     `json:"fixed"`
		FalsePositive int                     `json:"falsePositive"`
		Uncertain     int                     `json:"uncertain"`
		Skipped       int                     `json:"skipped"`
		Findings      []workflow.Revalidation `json:"findings"`
		Next          string                  `json:"next"`
	}{
		len(results) - skipped, counts[state.FindingOpen], counts[state.FindingFixed], counts[state.FindingFalsePositive],
		counts[state.FindingUncertain], skipped, append([]workflow.Revalidation{}, results...), a.next("next"),
	})
}
