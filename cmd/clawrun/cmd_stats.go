package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) statsCommand() *cobra.Command {
	var options workflow.StatsOptions
	var asCSV bool
	command := a.command("stats", "Show what became of the findings on changes, and what they cost", func(ctx context.Context, w *workflow.Workspace) error {
		if asCSV && a.json {
			return config.Invalid("pass --csv or --json, not both")
		}
		report, err := w.Stats(ctx, options)
		switch {
		case err != nil:
			return err
		case a.json:
			return printResult(a, report)
		case asCSV:
			return report.WriteCSV(os.Stdout)
		default:
			return a.printStats(report)
		}
	}, "stats --since week", "stats --since 2026-01-01 --until 2026-03-31 --csv", "stats --from-forge")
	textFlag(command, &options.Since, "since", "start", "week, month, all, 90d or a day as in 2026-03-01 (default month)")
	textFlag(command, &options.Until, "until", "day", "the last day, in UTC (default today)")
	command.Flags().BoolVar(&asCSV, "csv", false, "print every figure as CSV")
	command.Flags().BoolVar(&options.FromForge, "from-forge", false, "read the summaries on origin's pull requests, and not the state")
	command.Flags().StringArrayVar(&options.Repos, "repo", nil, "read the summaries of the repository at this `address`; may be repeated")
	return command
}

func (a *app) printStats(report *workflow.Stats) error {
	totals := [][]string{{"From", report.Since + " to " + report.Until}}
	for _, cell := range report.Cells() {
		totals = append(totals, []string{cell.Label, cell.Value})
	}
	if err := a.printTable(totals); err != nil {
		return err
	}
	if len(report.ByRepo) == 0 {
		a.log.Info("no change was reviewed in this range; if CI jobs keep no state, pass --from-forge")
		return nil
	}
	if err := a.printText(chartOf(report)); err != nil {
		return err
	}
	for _, split := range report.Splits() {
		rows := [][]string{{strings.ToUpper(split.Name)}}
		for _, cell := range split.Cells(report.Figures) {
			rows[0] = append(rows[0], strings.ToUpper(cell.Heading))
		}
		for _, group := range split.Groups {
			row := []string{group.Name}
			for _, cell := range split.Cells(group.Figures) {
				row = append(row, cell.Value)
			}
			rows = append(rows, row)
		}
		spare := slices.DeleteFunc([]string{"OVERRIDES", "VERDICT", "OPEN", "PER FIXED", "ACTED ON"}, func(heading string) bool { return !slices.Contains(rows[0], heading) })
		if err := errors.Join(show("\n"), a.printTable(rows, spare...)); err != nil {
			return err
		}
	}
	return nil
}

// chartOf draws a bar of findings for each period.
func chartOf(report *workflow.Stats) string {
	const width = 50
	shades, out := []string{"█", "▓", "▒", "░", "·"}, "\n"
	for i, shade := range shades {
		out += shade + " " + strings.ToLower(report.FindingCells()[i].Heading) + "  "
	}
	out = strings.TrimRight(out, " ") + "\n"
	for _, period := range report.ByTime {
		bar := ""
		for i, count := range period.Findings() {
			bar += strings.Repeat(shades[i], max(min(count, 1), count*width/max(1, report.MostFindings())))
		}
		out += fmt.Sprintf("%s %s\n", period.Name, strings.TrimSpace(fmt.Sprint(bar, " ", period.AllFindings())))
	}
	return out
}
