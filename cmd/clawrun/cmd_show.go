package main

import (
	"cmp"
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
	var transcript bool
	command := a.command("show", "Show one finding", func(ctx context.Context, w *workflow.Workspace) error {
		if transcript {
			return a.showTranscript(ctx, w, id)
		}
		detail, err := w.Show(ctx, id)
		if err != nil {
			return err
		}
		if a.forPerson() {
			return show(a.screen(w).Detail(detail))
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
	}, "show fnd_3e6")
	a.idArgument(command, &id, workflow.FindingID, "the finding to show")
	requireID(command, workflow.FindingID)
	command.Flags().BoolVar(&transcript, "transcript", false, "show what the reviewer was sent, what it looked up and what it said")
	return command
}

func (a *app) printDetail(detail *workflow.FindingDetail, next string) error {
	var out strings.Builder
	if err := report.WriteFinding(&out, detail.Item); err != nil {
		return err
	}
	if !detail.Holds {
		out.WriteString("\nThe code that this finding cites is not in this checkout.\n")
	}
	feature := cmp.Or(detail.Feature, &state.Feature{})
	file := func(ref state.FileRef) string { return ref.Path + ": " + ref.Reason }
	writeList(&out, "owned files", feature.OwnedFiles, file)
	writeList(&out, "context files", feature.ContextFiles, file)
	writeList(&out, "validation", detail.Validation, strings.TrimSpace)
	writeList(&out, "patch attempts", detail.Patches, func(patch state.Patch) string { return fmt.Sprintf("%s: %s", patch.ID, patch.Status) })
	writeList(&out, "history", detail.Item.Finding.History, func(d state.Decision) string {
		return strings.TrimSpace(fmt.Sprintf("%s: %s %s %s%s", d.CreatedAt, d.Kind, d.Status, d.Note, d.Reasoning))
	})
	fmt.Fprintf(&out, "\nnext: %s\n", next)
	return a.printText(out.String())
}

func writeList[T any](out *strings.Builder, label string, entries []T, describe func(T) string) {
	fmt.Fprintf(out, "\n%s:\n", label)
	if len(entries) == 0 {
		out.WriteString("- none\n")
	}
	for _, entry := range entries {
		fmt.Fprintf(out, "- %s\n", text.OneLine(describe(entry)))
	}
}
