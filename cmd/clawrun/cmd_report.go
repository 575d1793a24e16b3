package main

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) reportCommand() *cobra.Command {
	var options workflow.ReportOptions
	var to destination
	command := a.command("report", "List the findings that hold for this checkout", func(ctx context.Context, w *workflow.Workspace) error {
		r, err := w.Report(ctx, options)
		if err != nil {
			return err
		}
		return a.showReport(w, r, to)
	}, "report --status open --severity high", "report --format html -o report.html", "report --run 20260929T223224-122ad9")
	filterFlags(command, &options.Filter)
	a.idArgument(command, &options.RunID, workflow.RunID, "give this run's report, with its verdict and coverage")
	command.Flags().BoolVar(&options.All, "all", false, "add findings whose code is not in this checkout")
	to.addFlags(command)
	return command
}

func (a *app) showReport(w *workflow.Workspace, r *workflow.Report, to destination) (err error) {
	laidOut := to.format == "" && a.forPerson()
	if to.path == "" && (!a.json && !laidOut || to.format == report.SARIF || to.format == report.CodeQuality) {
		return a.printReport(cmp.Or(to.format, report.Markdown), r)
	}
	var path string
	if to.path != "" {
		if path, err = to.write(w, r); err != nil {
			return err
		}
	}
	if laidOut {
		return show(a.screen(w).Report(r))
	}
	// clawpatch prints the Markdown beside writing it, and gates read it from the pipe.
	if !a.json && !a.plain && to.format == "" {
		return a.printReport(report.Markdown, r)
	}
	document := report.NewDocument(r)
	document.Output = state.OptionalString(path)
	if a.json {
		return report.WriteDocument(os.Stdout, document)
	}
	document.Items, document.Results = []report.Summary{}, []report.Summary{} // Plain lines show no lists of objects.
	return printResult(a, document)
}

// destination is where a report goes, and in which format.
type destination struct {
	path   string
	format workflow.Format
}

func (d *destination) addFlags(command *cobra.Command) {
	command.Flags().StringVarP(&d.path, "output", "o", "", "write the report to this `file`")
	enumFlag(command, &d.format, "format", d.format.Values(), "the report's format")
}

func (d *destination) write(w *workflow.Workspace, r *workflow.Report) (string, error) {
	return writeOutput(w.Root(), d.path, func(out io.Writer) error {
		return workflow.WriteReport(out, cmp.Or(d.format, report.Markdown), r)
	})
}

func (a *app) printReport(format workflow.Format, r *workflow.Report) error {
	return buffered(os.Stdout, func(out io.Writer) error { return workflow.WriteReport(out, format, r) })
}
