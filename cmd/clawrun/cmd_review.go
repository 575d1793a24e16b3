package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) reviewCommand() *cobra.Command {
	var flags *reviewFlags
	command := a.command("review", "Review a change, or the features that are due", func(ctx context.Context, w *workflow.Workspace) error {
		result, runErr := a.review(ctx, w, flags, w.Review)
		if result == nil {
			return runErr
		}
		err := printRun(a, w, result, struct {
			runSummary
			Report state.OptionalString `json:"report"`
			Ledger string               `json:"exportTribunalLedger,omitempty"`
			Next   string               `json:"next"`
		}{a.summarize(result), state.OptionalString(result.ReportPath), flags.ledgerWritten, a.nextAfter(result, flags)})
		return outcome(result, flags, cmp.Or(runErr, err))
	}, "review --branch", "review --staged src/", "review --all", "review --since origin/main --lanes general,security --verify", "review --all --dry-run")
	flags = a.addReviewFlags(command)
	return command
}

type reviewFunc func(context.Context, workflow.ReviewOptions) (*workflow.ReviewResult, error)

// review runs start with progress. It returns no result for a dry run or a run that did not start.
func (a *app) review(ctx context.Context, w *workflow.Workspace, flags *reviewFlags, start reviewFunc) (*workflow.ReviewResult, error) {
	options, err := a.reviewOptions(w, flags)
	if err != nil {
		return nil, err
	}
	if flags.dryRun {
		return nil, a.showPlan(ctx, w, options, flags)
	}
	progress := a.newProgress()
	options.Drain = a.shutdown.drain
	options.Progress = func(event workflow.Event) {
		// Planning and publishing have no calls to wait for, so the first signal stops them.
		a.shutdown.drains.Store(event.Kind != workflow.EventDone)
		progress.show(event)
	}
	result, err := start(ctx, options)
	if result == nil {
		return nil, err
	}
	for _, drop := range result.Dropped {
		a.log.Debug("review dropped", "feature", drop.Feature, "reason", drop.Reason, "title", drop.Title)
	}
	if flags.ledger != "" {
		var ledgerErr error
		flags.ledgerWritten, ledgerErr = writeLedger(w, flags.ledger, result)
		err = cmp.Or(err, ledgerErr)
	}
	return result, err
}

// writeLedger leaves out what earlier runs found, since readers add each run's ledger to their own.
func writeLedger(w *workflow.Workspace, name string, result *workflow.ReviewResult) (string, error) {
	own := *result.Report
	own.Items = slices.DeleteFunc(slices.Clone(own.Items), func(item workflow.Item) bool {
		return !slices.Contains(result.FindingIDs, item.Finding.ID)
	})
	return writeOutput(w.Root(), name, func(out io.Writer) error { return report.Ledger(out, &own) })
}

// runSummary is what review and ci both print.
type runSummary struct {
	Run            string               `json:"run"`
	Status         state.RunStatus      `json:"status"`
	Verdict        state.Verdict        `json:"verdict"`
	Reasons        []string             `json:"reasons"`
	Reviewed       int                  `json:"reviewed"`
	Remaining      int                  `json:"remaining"`
	Findings       int                  `json:"findings"`
	ReportFindings int                  `json:"reportFindings"`
	Dropped        int                  `json:"dropped"`
	Drops          []workflow.Drop      `json:"drops,omitempty"`
	Jobs           int                  `json:"jobs"`
	Provider       string               `json:"provider"`
	ProviderReason string               `json:"providerReason"`
	Model          state.OptionalString `json:"model"`
	Commit         state.OptionalString `json:"commit"`
	Base           string               `json:"base,omitempty"`
	state.Usage
	Coverage  *state.Coverage  `json:"coverage"`
	Errors    []string         `json:"errors,omitempty"`
	Published string           `json:"published,omitempty"`
	Advice    []string         `json:"advice,omitempty"`
	Items     []report.Summary `json:"items"`
}

// printRun lays a run out for a person, or prints fields with the findings among them.
func printRun[T any](a *app, w *workflow.Workspace, result *workflow.ReviewResult, fields T) error {
	if a.forPerson() {
		return show(a.screen(w).Run(result))
	}
	return printResultWith(a, fields, a.screen(w).Log(result.Report))
}

func (a *app) summarize(result *workflow.ReviewResult) runSummary {
	r := result.Report
	items := []report.Summary{} // Plain lines show no lists of objects.
	if a.json {
		items = report.NewDocument(r).Items
	}
	return runSummary{
		Run: r.RunID, Status: r.Status, Verdict: r.Verdict, Reasons: append([]string{}, r.Reasons...),
		Reviewed: result.Reviewed, Remaining: result.Remaining, Findings: len(result.FindingIDs), ReportFindings: len(r.Listed()),
		Dropped: len(result.Dropped), Drops: result.Dropped, Jobs: result.Jobs,
		Provider: r.Provider, ProviderReason: r.ProviderReason, Model: state.OptionalString(r.Model),
		Commit: state.OptionalString(r.Commit), Base: r.Base, Usage: *r.Usage, Coverage: r.Coverage,
		Errors: r.Errors, Published: result.Published, Advice: result.Advice, Items: items,
	}
}

const nothingTouched = "no features touched by diff"

func (a *app) nextAfter(result *workflow.ReviewResult, flags *reviewFlags) string {
	items := result.Report.Items
	switch worst := slices.IndexFunc(items, workflow.Item.Active); {
	case len(result.Report.Features) == 0 && flags.followsDiff():
		return nothingTouched
	case worst >= 0:
		return a.next("fix --finding " + items[worst].Finding.ID)
	case result.Remaining > 0 && !flags.followsDiff():
		return a.next("review --all")
	default:
		return a.next("status")
	}
}

// outcome is the run's error, or the gate's. A failed gate comes first, since no retry would clear it.
func outcome(result *workflow.ReviewResult, flags *reviewFlags, runErr error) error {
	switch r := result.Report; {
	case result.Overridden:
		return nil
	case flags.options.FailOn == "", r.IsAdvisory(), flags.gateByStatus && result.StatusSet:
		return runErr
	case r.Verdict == state.VerdictFail:
		return errors.Join(fmt.Errorf("%w: %s", errGateFailed, strings.Join(r.Reasons, "; ")), runErr)
	case runErr == nil && !r.Coverage.Complete:
		gap := r.Coverage.Gaps[0]
		return fmt.Errorf("%w: %d gap(s), the first in %s: %s", errGateIncomplete, len(r.Coverage.Gaps), cmp.Or(gap.Path, gap.Feature), gap.Reason)
	default:
		return runErr
	}
}

func (a *app) showPlan(ctx context.Context, w *workflow.Workspace, options workflow.ReviewOptions, flags *reviewFlags) error {
	plan, err := w.Plan(ctx, options)
	if err != nil {
		return err
	}
	ids := []string{}
	for _, f := range plan.Features {
		ids = append(ids, f.ID)
	}
	var next string
	if len(ids) == 0 && flags.followsDiff() {
		next = nothingTouched
	}
	err = printResult(a, struct {
		DryRun      bool     `json:"dryRun"`
		WouldReview int      `json:"wouldReview"`
		Mode        string   `json:"mode"`
		FeatureIDs  []string `json:"featureIds"`
		*workflow.Plan
		Next string `json:"next,omitempty"`
	}{true, len(ids), flags.mode, ids, plan, next})
	if err != nil || a.json || len(ids)+len(plan.Files) == 0 {
		return err
	}
	return cmp.Or(a.printText("\n"), a.printTable(plannedRows(plan)), a.showRules(plan.Rules))
}

// plannedRows lists a change by its files, and anything else by its features.
func plannedRows(plan *workflow.Plan) [][]string {
	if len(plan.Files) > 0 {
		rows := [][]string{{"FILE", "LINES", "LEFT OUT"}}
		for _, f := range plan.Files {
			rows = append(rows, []string{f.Path, strconv.Itoa(f.Lines), cmp.Or(f.LeftOut, "-")})
		}
		return rows
	}
	rows := [][]string{{"FEATURE", "FILES", "LINES", "CALLS", "ANSWERED", "TOKENS", "TITLE"}}
	for _, f := range plan.Features {
		rows = append(rows, []string{
			f.ID, strconv.Itoa(f.Files), strconv.Itoa(f.Lines), strconv.Itoa(f.Calls), strconv.Itoa(f.Answered), strconv.Itoa(f.Tokens), f.Title,
		})
	}
	return rows
}

func (a *app) showRules(rules []workflow.PlannedRule) error {
	if len(rules) == 0 {
		return nil
	}
	rows := [][]string{{"RULE", "QUESTIONS", "BYTES", "FOR"}}
	for _, rule := range rules {
		size := strconv.Itoa(rule.Bytes)
		if rule.Cut {
			size += " (cut)"
		}
		rows = append(rows, []string{rule.Source, strconv.Itoa(rule.Questions), size, cmp.Or(strings.Join(rule.Paths, ", "), "all files")})
	}
	return cmp.Or(a.printText("\n"), a.printTable(rows))
}
