package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/workflow"
)

func (a *app) patchesCommand() *cobra.Command {
	return a.command("patches", "List the applied fixes, and whether their manifests can be trusted", func(ctx context.Context, w *workflow.Workspace) error {
		patches, err := w.Patches(ctx)
		if err != nil {
			return err
		}
		if a.json {
			return printResult(a, struct {
				Patches []workflow.PatchSummary `json:"patches"`
			}{patches})
		}
		rows := [][]string{{"PATCH", "APPLIED", "SIGNATURE", "FILES"}}
		for _, p := range patches {
			applied, signature, files := "-", "INVALID", strings.Join(p.Files, ", ")
			if !p.CreatedAt.IsZero() {
				applied = p.CreatedAt.Format(time.RFC3339)
			}
			if p.SignatureValid {
				signature = "valid"
			}
			if p.OtherCheckout {
				files += " (in another checkout)"
			}
			rows = append(rows, []string{p.ID, applied, signature, files})
		}
		return a.printTable(rows, "APPLIED")
	}, "patches")
}
