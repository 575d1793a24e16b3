package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/workflow"
)

func (a *app) rulesCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "rules", Short: "See what dismissals have taught, and make rules of it", Args: cobra.NoArgs,
		Example: a.examples("rules lessons", "rules suggest | git apply"),
		RunE:    func(*cobra.Command, []string) error { return config.Invalid("rules takes lessons, forget or suggest") },
	}
	lessons := a.command("lessons", "List the reasons of the dismissals in merged changes", a.listLessons, "rules lessons")
	command.AddCommand(lessons, a.forgetCommand(), a.suggestCommand())
	return command
}

func (a *app) listLessons(ctx context.Context, w *workflow.Workspace) error {
	lessons, err := w.Lessons(ctx)
	if err != nil {
		return err
	}
	if a.json {
		return printResult(a, struct {
			Lessons []workflow.Lesson `json:"lessons"`
		}{lessons})
	}
	if len(lessons) == 0 {
		a.log.Info("no lessons yet: they come from findings that were dismissed with a note, once their change is on the default branch")
	}
	var out string
	for _, lesson := range lessons {
		out += fmt.Sprintf("%s  %.10s  %s\n    %s: %s\n    %s\n", lesson.ID, lesson.At, text.OneLine(lesson.Change), text.OneLine(lesson.Path), lesson.Title, lesson.Reason)
	}
	return a.printText(out)
}

func (a *app) forgetCommand() *cobra.Command {
	var id string
	command := a.command("forget ID", "Remove a lesson, and leave its finding dismissed", func(ctx context.Context, w *workflow.Workspace) error {
		lesson, err := w.ForgetLesson(ctx, id)
		if err != nil {
			return err
		}
		return printResult(a, struct {
			Removed string `json:"removed"`
			Reason  string `json:"reason"`
		}{lesson.ID, lesson.Reason})
	}, "rules forget fnd_3e6")
	command.Args = cobra.ExactArgs(1)
	command.PreRun = func(_ *cobra.Command, args []string) { id = strings.TrimSpace(args[0]) }
	return command
}

func (a *app) suggestCommand() *cobra.Command {
	var fromForge bool
	command := a.command("suggest", "Print a patch for REVIEW.md with a rule for each repeated dismissal", func(ctx context.Context, w *workflow.Workspace) error {
		suggestion, err := w.SuggestRules(ctx, fromForge)
		switch {
		case err != nil:
			return err
		case a.json:
			return printResult(a, suggestion)
		case suggestion.Patch == "":
			a.log.Info("nothing to suggest: merged changes have dismissed no kind of finding twice that REVIEW.md does not cite")
			return nil
		case a.forPerson():
			return a.printText(suggestion.Patch)
		default:
			return show(suggestion.Patch) // Git needs the file's own bytes.
		}
	}, "rules suggest", "rules suggest | git apply")
	command.Flags().BoolVar(&fromForge, "from-forge", false, "read the summaries on origin's pull requests of the last 90 days, and not the state")
	return command
}
