package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/gc"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/workflow"
)

// maxExpiredRunRows keeps years of runs from burying the other rows.
const maxExpiredRunRows = 10

func (a *app) gcCommand() *cobra.Command {
	var options workflow.GCOptions
	var export string
	var dryRun bool
	command := a.command("gc", "Reclaim scratch trees, old runs and unused answers (with --yes)", func(ctx context.Context, w *workflow.Workspace) error {
		if export != "" {
			data, err := w.RescueFile(ctx, export)
			if err != nil {
				return err
			}
			return write(data)
		}
		report, err := w.GC(ctx, options)
		if report == nil {
			return err
		}
		return cmp.Or(a.printCollection(report), err)
	}, "gc", "gc --yes", "gc --older-than 7d --yes")
	flags := command.Flags()
	flags.BoolVarP(&options.Apply, "yes", "y", false, "remove what is listed")
	flags.BoolVar(&dryRun, "dry-run", false, "only list, as without --yes")
	flags.BoolVar(&options.SharedCache, "shared-cache", false, "let answers in CLAWPATCH_CACHE_DIR expire too")
	flags.Var(parsed{"age", func(value string) (err error) {
		options.OlderThan, err = parseAge(value)
		return err
	}}, "older-than", "replace every retention with this age, such as 30d or 12h")
	textFlag(command, &options.Discard, "discard", "rescue id", "remove this rescue, even if it is the only copy")
	textFlag(command, &export, "export", "file name", "print a rescue's ID.bundle or ID.patch")
	command.MarkFlagsMutuallyExclusive("yes", "dry-run", "export")
	command.MarkFlagsMutuallyExclusive("discard", "export", "older-than")
	return command
}

// parseAge refuses a bare number, which one person means as days and another as milliseconds.
func parseAge(value string) (time.Duration, error) {
	if number, inDays := strings.CutSuffix(value, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			value = fmt.Sprintf("%dh", days*24)
		}
	}
	age, err := time.ParseDuration(value)
	if err != nil || age <= 0 {
		return 0, errors.New("it takes an age above zero with a unit, such as 30d, 12h or 1s")
	}
	return age, nil
}

func (a *app) printCollection(report *workflow.GCReport) error {
	if a.json {
		return printResult(a, report)
	}
	if len(report.Items) == 0 {
		return a.printText("nothing to reclaim\n")
	}
	rows, removed, expiredRuns := [][]string{{"ACTION", "KIND", "SIZE", "NAME", "REASON"}}, 0, 0
	for _, item := range report.Items {
		if item.Action == gc.Removed || item.Action == gc.Rescued {
			removed++
		}
		if item.Kind == gc.KindRun && item.Action == gc.Removed && !a.verbose {
			if expiredRuns++; expiredRuns > maxExpiredRunRows {
				continue
			}
		}
		name, _ := item.Name.MarshalText() // It only escapes.
		rows = append(rows, []string{string(item.Action), string(item.Kind), byteSize(item.Bytes), string(name), item.Reason})
	}
	var out strings.Builder
	if hidden := expiredRuns - maxExpiredRunRows; hidden > 0 {
		fmt.Fprintf(&out, "and %d more expired runs; --verbose lists them\n", hidden)
	}
	for _, rescue := range report.Rescues {
		fmt.Fprintf(&out, "\nrescue %s holds %s. To restore it:\n  %s\n", text.OneLine(rescue.ID), text.OneLine(rescue.Holds), rescue.Restore)
	}
	switch {
	case removed == 0:
		out.WriteString("\nnothing to reclaim\n")
	case report.DryRun:
		fmt.Fprintf(&out, "\ndry run: add --yes to reclaim %s\n", byteSize(report.Bytes))
	default:
		fmt.Fprintf(&out, "\nreclaimed %s\n", byteSize(report.Bytes))
	}
	return cmp.Or(a.printTable(rows), a.printText(out.String()))
}

func byteSize(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, units := float64(bytes)/1024, "KMGT"
	for ; size >= 1024 && len(units) > 1; units = units[1:] {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}
