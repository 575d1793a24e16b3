package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/eval"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/workflow"
)

type evalFlags struct {
	options          workflow.EvalOptions
	review           reviewFlags
	commits, compare []string
	cases, output    string
}

func (a *app) evalCommand() *cobra.Command {
	f := &evalFlags{}
	command := a.command("eval", "Show what a review would have caught in this repository's history",
		func(ctx context.Context, w *workflow.Workspace) error { return a.eval(ctx, w, f) },
		"eval --last 50 --dry-run", "eval --last 50 --model big --compare '--model small' --compare=--verify", "eval --cases bugs.json --repeat 3 --judge big")
	flags := command.Flags()
	flags.SortFlags = false
	countFlag(command, &f.options.Last, "last", "replay this many of the default branch's last changes (default 20)")
	flags.StringArrayVar(&f.commits, "commit", nil, "replay this `commit`, or A..B; may be repeated")
	textFlag(command, &f.cases, "cases", "file", "replay the changes in this file; - is stdin")
	flags.StringArrayVar(&f.compare, "compare", nil, "also review with these `flags` on top, such as '--model NAME --verify'; may be repeated")
	countFlag(command, &f.options.Repeat, "repeat", "review each change this many times")
	textFlag(command, &f.options.Judge, "judge", "model", "have this model, not the place, match findings with known bugs")
	flags.BoolVar(&f.options.DryRun, "dry-run", false, "show the cases and their cost, and ask nothing")
	flags.StringVarP(&f.output, "output", "o", "", "write the page to this `file` (default: reports/eval.html in the state directory)")
	a.configurationFlags(command, &f.review)
	a.budgetFlags(command, &f.review.options)
	return command
}

// configurationFlags are those that --compare takes too.
func (a *app) configurationFlags(command *cobra.Command, f *reviewFlags) {
	laneFlags(command, &f.options)
	questionFlags(command, f)
	a.providerFlags(command)
	enumFlag(command, &f.options.FailOn, "fail-on", f.options.FailOn.Values(), "count a finding this severe as a block (default high)")
}

// configuration puts the flags of one --compare on top of the command's own.
func (a *app) configuration(ctx context.Context, given string, base workflow.ReviewOptions) (c workflow.EvalConfiguration, err error) {
	own, f, command := *a, reviewFlags{}, &cobra.Command{}
	own.configurationFlags(command, &f)
	command.Flags().StringVar(&own.options.ConfigFile, "config", "", "")
	own.options, f.options = a.options, base // Defining the flags has cleared them.
	words, err := shellquote.Split(given)
	if err == nil {
		err = command.Flags().Parse(words)
	}
	if err == nil && (len(words) == 0 || command.Flags().NArg() > 0) {
		err = errors.New("it holds something else")
	}
	if err != nil {
		return c, config.Invalid("--compare takes flags that say how to review, such as '--model NAME --verify', and not %.100q: %v", given, err)
	}
	c.Name = text.OneLine(given)
	if c.Workspace, err = workflow.Open(ctx, own.options); err == nil {
		c.Review, err = a.reviewOptions(c.Workspace, &f)
	}
	return c, err
}

func (a *app) evalOptions(ctx context.Context, w *workflow.Workspace, f *evalFlags) (options workflow.EvalOptions, err error) {
	options = f.options
	if options.Review, err = a.reviewOptions(w, &f.review); err != nil {
		return options, err
	}
	for _, given := range f.compare {
		next, err := a.configuration(ctx, given, options.Review)
		if err != nil {
			return options, err
		}
		options.Compare = append(options.Compare, next)
	}
	if f.cases != "" {
		data, err := a.readInput("--cases", f.cases, config.MaxFileBytes)
		if err == nil {
			options.Cases, err = config.ReadCases(f.cases, data)
		}
		if err != nil {
			return options, err
		}
	}
	for _, revision := range f.commits {
		options.Cases = append(options.Cases, config.CaseOf(strings.TrimSpace(revision)))
	}
	return options, nil
}

func (a *app) eval(ctx context.Context, w *workflow.Workspace, f *evalFlags) error {
	options, err := a.evalOptions(ctx, w, f)
	if err != nil {
		return err
	}
	progress := a.newProgress()
	options.Review.Drain = a.shutdown.drain
	go func() {
		<-a.shutdown.drain
		if a.shutdown.drains.Load() {
			a.log.Warn("stopping: calls in flight may finish; a second signal stops now")
		}
	}()
	options.Progress = func(done, total int) {
		a.shutdown.drains.Store(done < total && !options.DryRun)
		switch {
		case done == 0:
			progress.openBar(total, "reviewing past changes")
		case a.isTerminal(os.Stderr):
			progress.advance()
		case !options.DryRun:
			a.log.Info("eval", "done", done, "total", total)
		}
	}
	result, runErr := w.Eval(ctx, options)
	progress.closeBar()
	if result == nil {
		return runErr
	}
	var page string
	if !options.DryRun {
		name := "clawrun-eval.html"
		if result.StateDir != "" {
			name = filepath.Join(result.StateDir, "reports", "eval.html")
		}
		page, err = writeOutput(w.Root(), cmp.Or(f.output, name), result.WriteHTML)
	}
	err = cmp.Or(runErr, err, a.printEval(result, page, options.DryRun))
	if unfinished := result.Unfinished(); err == nil && len(unfinished) > 0 {
		return fmt.Errorf("%w: %d did not finish, and the same command goes on with them: %s", errGateIncomplete, len(unfinished), unfinished[0].Unfinished)
	}
	return err
}

func (a *app) printEval(result *workflow.EvalResult, page string, isDryRun bool) error {
	if a.json {
		return printResult(a, struct {
			DryRun bool   `json:"dryRun,omitempty"`
			Page   string `json:"page,omitempty"`
			*workflow.EvalResult
		}{isDryRun, page, result})
	}
	rows, known := [][]string{{"CHANGE", "FIXED BY"}}, 0
	var names []string
	for _, figures := range result.Configurations {
		if !isDryRun {
			names = append(names, figures.Name)
		}
	}
	rows[0] = slices.Concat(rows[0], names, []string{"SUBJECT"})
	for _, c := range result.Cases {
		row := []string{c.Commit[:10], "-"}
		if len(c.FixedBy) > 0 {
			row[1] = c.FixedBy[0][:10]
		}
		for _, name := range names {
			row = append(row, c.Outcome(name))
		}
		if c.HasKnownBug() {
			known++
		}
		if c.HasKnownBug() || slices.ContainsFunc(c.Reviews, func(r *eval.Review) bool { return r.Blocked }) {
			rows = append(rows, append(row, text.Clip(c.Subject, 50)))
		}
	}
	if len(rows) > 1 {
		if err := cmp.Or(a.printTable(rows, "FIXED BY", "SUBJECT"), a.printText("\n")); err != nil {
			return err
		}
	}
	ending := fmt.Sprintf("\nchanges: %d, of which %d with a known bug\n", len(result.Cases), known)
	if paid := result.Paid; isDryRun {
		ending += "Second passes and the judge cost more.\n"
	} else {
		ending += fmt.Sprintf("this run: %d call(s), %d reused, %d tokens\npage: %s\n%s\n", paid.Calls, paid.Reused, paid.InputTokens+paid.OutputTokens, page, eval.Caveat)
	}
	if known == 0 {
		ending += "To find changes that were fixed later, look further back: " + a.next("eval --last 200 --dry-run") + "\n"
	}
	return cmp.Or(a.printTable(result.Table()), a.printText(ending))
}
