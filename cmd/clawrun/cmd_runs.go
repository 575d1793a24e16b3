package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) runsCommand() *cobra.Command {
	limit := 20
	command := a.command("runs", "List past runs with their verdict and cost", func(ctx context.Context, w *workflow.Workspace) error {
		runs, err := w.Runs(ctx, limit)
		if err != nil {
			return err
		}
		if a.json {
			return printResult(a, struct {
				Runs []state.Run `json:"runs"`
			}{runs})
		}
		rows := [][]string{{"RUN", "COMMAND", "STATUS", "VERDICT", "COMMIT", "FINDINGS", "CALLS", "REUSED", "TOKENS", "COST"}}
		for _, run := range runs {
			usage, cost := cmp.Or(run.Usage, &state.Usage{}), "-"
			if usage.CostUSD > 0 {
				cost = fmt.Sprintf("$%.4f", usage.CostUSD)
			}
			rows = append(rows, []string{
				run.ID, run.Command, string(run.Status), string(cmp.Or(run.Verdict, "-")), fmt.Sprintf("%.12s", cmp.Or(run.HeadSHA, "-")),
				strconv.Itoa(len(run.FindingIDs)), strconv.Itoa(usage.Calls), strconv.Itoa(usage.Reused),
				strconv.Itoa(usage.InputTokens + usage.OutputTokens), cost,
			})
		}
		return a.printTable(rows, "REUSED", "COMMIT", "TOKENS", "CALLS")
	}, "runs --limit 5")
	countFlag(command, &limit, "limit", "list this many of the newest runs (default 20)")
	return command
}
