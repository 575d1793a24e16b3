package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

// lockRow is a lock as the locks command prints it.
type lockRow struct {
	Feature string       `json:"feature"`
	Holder  state.Holder `json:"holder"`
	AgeMS   int64        `json:"ageMs"`
	Verdict string       `json:"verdict"`
	Rule    state.Rule   `json:"rule"`
	Reason  string       `json:"reason"`
	// StaleInMS is null for a lock that age does not end.
	StaleInMS *int64 `json:"staleInMs"`
}

func lockRows(locks []state.LockStatus) []lockRow {
	rows := make([]lockRow, len(locks))
	for i, lock := range locks {
		rows[i] = lockRow{Feature: lock.Name, Holder: lock.Holder, AgeMS: lock.Age.Milliseconds(), Verdict: "live", Rule: lock.Rule, Reason: lock.Reason}
		if lock.Stale {
			rows[i].Verdict = "stale"
		}
		if lock.Stale || lock.StaleIn > 0 {
			rows[i].StaleInMS = new(lock.StaleIn.Milliseconds())
		}
	}
	return rows
}

func (a *app) locksCommand() *cobra.Command {
	return a.command("locks", "List each lock with its holder and verdict", func(ctx context.Context, w *workflow.Workspace) error {
		locks, err := w.Locks(ctx)
		switch {
		case err != nil:
			return err
		case a.json:
			return printResult(a, struct {
				Locks []lockRow `json:"locks"`
			}{lockRows(locks)})
		case len(locks) == 0:
			return a.printText("no locks\n")
		}
		table := [][]string{{"FEATURE", "HOLDER", "AGE", "VERDICT", "STALE IN", "REASON"}}
		for i, row := range lockRows(locks) {
			holder, staleIn := "unknown", "-"
			if row.Holder.Hostname != "" {
				holder = fmt.Sprintf("pid %d on %s, run %s", row.Holder.PID, row.Holder.Hostname, row.Holder.RunID)
			}
			if locks[i].StaleIn > 0 {
				staleIn = locks[i].StaleIn.Round(time.Second).String()
			}
			table = append(table, []string{
				row.Feature, holder, locks[i].Age.Round(time.Second).String(), row.Verdict, staleIn, fmt.Sprintf("%s: %s", row.Rule, row.Reason),
			})
		}
		return a.printTable(table)
	}, "locks --json")
}
