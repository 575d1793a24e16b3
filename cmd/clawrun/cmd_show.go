package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) showCommand() *cobra.Command {
	var id string
	command := a.command("show", "Show one finding", func(ctx context.Context, w *workflow.Workspace) error {
		detail, err := w.Show(ctx, id)
		if err != nil {
			return err
		}
		next := a.next("triage --finding " + id + " --status <status>")
		if !a.json {
			return a.printDetail(detail, next)
		}
		return printResult(a, struct {
			Finding    report.Summary   `json:"finding"`
			Feature    *state.Feature   `json:"feature"`
			Validation []string         `json:"validation"`
			Patches    []state.Patch    `json:"patchAttempts"`
			Holds      bool             `json:"holds"`
			History    []state.Decision `json:"history"`
			Next       string           `json:"next"`
		}{
			report.Summarize(detail.Item, a.program), detail.Feature, detail.Validation, detail.Patches,
			detail.Holds, detail.Item.Finding.History, next,
		})
	}, "show --finding fnd_…")
	textFlag(command, &id, "finding", "finding id", "the finding to show")
	require(command, "finding")
	return command
}

func (a *app) printDetail(detail *workflow.FindingDetail, next string) error {
	var out strings.Builder
	if err := report.WriteFinding(&out, detail.Item); err != nil {
		return err
	}
	line := func(format string, args ...any) { out.WriteString(text.OneLine(fmt.Sprintf(format, args...)) + "\n") }
	if !detail.Holds {
		line("The code that this finding cites is not in this checkout.")
	}
	for _, decision := range detail.Item.Finding.History {
		line("history: %s %s -> %s %s%s", decision.CreatedAt, decision.Kind, decision.Status, decision.Note, decision.Reasoning)
	}
	for _, command := range detail.Validation {
		line("validation: %s", command)
	}
	for _, patch := range detail.Patches {
		line("patch: %s (%s)", patch.ID, patch.Status)
	}
	line("next: %s", next)
	return a.printText(out.String())
}
