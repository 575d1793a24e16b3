package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) doctorCommand() *cobra.Command {
	var options workflow.DoctorOptions
	command := a.command("doctor", "Check git, the state, the settings and the provider", func(ctx context.Context, w *workflow.Workspace) error {
		diagnosis, err := w.Doctor(ctx, options)
		if diagnosis == nil {
			return err
		}
		printErr := printResult(a, struct {
			*workflow.Diagnosis
			Secrets string `json:"secrets"`
		}{diagnosis, "redacted"})
		if !a.json {
			printErr = cmp.Or(printErr, a.printChecks(diagnosis))
		}
		return cmp.Or(err, printErr)
	}, "doctor", "doctor --provider gateway --live", "doctor --repair")
	command.Flags().BoolVar(&options.Live, "live", false, "put one tiny question, to test the key, streaming, tools and structured output")
	command.Flags().BoolVar(&options.Repair, "repair", false, "set unreadable records aside, and rebuild what can be")
	a.providerFlags(command)
	return command
}

// printChecks lists the settings that are left at their defaults only under --verbose.
func (a *app) printChecks(diagnosis *workflow.Diagnosis) error {
	var checks strings.Builder
	for _, check := range diagnosis.Checks {
		fmt.Fprintf(&checks, "\n[%s] %s: %s", a.paintValue("check", string(check.Status)), check.Name, text.OneLine(check.Detail))
	}
	if err := write([]byte(checks.String() + "\n")); err != nil {
		return err
	}
	rows := [][]string{{"SETTING", "VALUE", "FROM"}}
	for _, setting := range diagnosis.Settings {
		if setting.Source != "default" || a.verbose || a.debug {
			rows = append(rows, []string{setting.Name, setting.Value, setting.Source})
		}
	}
	if len(rows) == 1 {
		return nil
	}
	return cmp.Or(a.printText("\n"), a.printTable(rows))
}
