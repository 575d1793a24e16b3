package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/workflow"
)

// parsed is a flag whose parser says what it takes.
type parsed struct {
	kind  string
	parse func(value string) error
}

func (p parsed) Set(value string) error { return p.parse(strings.TrimSpace(value)) }
func (p parsed) Type() string           { return p.kind }
func (parsed) String() string           { return "" }

func countFlag(command *cobra.Command, target *int, name, usage string) {
	command.Flags().Var(parsed{"number", func(value string) error {
		number, err := strconv.ParseInt(value, 10, 32)
		if err != nil || number < 1 {
			return errors.New("it takes a whole number from 1 to 2147483647")
		}
		*target = int(number)
		return nil
	}}, name, usage)
}

func dollarsFlag(command *cobra.Command, target *float64, name, usage string) {
	command.Flags().Var(parsed{"dollars", func(value string) (err error) {
		if *target, err = config.ParseDollars(value); err != nil {
			return fmt.Errorf("it %w", err)
		}
		return nil
	}}, name, usage)
}

// durationFlag reads a bare number as milliseconds, as the variables do.
func durationFlag(command *cobra.Command, target *time.Duration, name, usage string) {
	command.Flags().Var(parsed{"duration", func(value string) (err error) {
		if strings.Trim(value, "0123456789") == "" {
			value += "ms"
		}
		if *target, err = time.ParseDuration(value); err != nil || *target <= 0 {
			return errors.New("it takes a time above zero, such as 90s or 10m, or a number of milliseconds")
		}
		return nil
	}}, name, usage)
}

// textFlag refuses an empty value, which is most often a shell variable that was not set.
func textFlag(command *cobra.Command, target *string, name, kind, usage string) {
	command.Flags().Var(parsed{kind, func(value string) error {
		if *target = value; value == "" {
			return fmt.Errorf("it takes a %s, and the value is empty", kind)
		}
		return nil
	}}, name, usage)
}

func enumFlag[T ~string](command *cobra.Command, target *T, name string, allowed []T, usage string) {
	names := lists.Strings(allowed)
	choices := strings.Join(names, ", ")
	command.Flags().Var(parsed{"name", func(value string) error {
		if *target = T(strings.ToLower(value)); !slices.Contains(allowed, *target) {
			return fmt.Errorf("it takes one of %s", choices)
		}
		return nil
	}}, name, usage+": "+choices)
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
}

// explainFlagError names the flag that a slip may stand for, and says that a switch takes no value.
func explainFlagError(command *cobra.Command, err error) error {
	if unknown, is := errors.AsType[*pflag.NotExistError](err); is {
		var names []string
		command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		return fmt.Errorf("%w%s", err, config.Suggestion("--"+cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()), names))
	}
	if invalid, is := errors.AsType[*pflag.InvalidValueError](err); is && invalid.GetFlag().Value.Type() == "bool" {
		return fmt.Errorf("--%s takes no value, but got %.60q", invalid.GetFlag().Name, invalid.GetValue())
	}
	return err
}

func require(command *cobra.Command, names ...string) {
	for _, name := range names {
		_ = command.MarkFlagRequired(name) // It fails only for a flag that does not exist.
	}
}

func (a *app) providerFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&a.options.Provider, "provider", "",
		"the reviewer's `name`: gateway, anthropic, azure, gemini-api, bedrock, openrouter, codex, claude, opencode, pi, gemini, acp, cursor, grok, command or builtin")
	flags.StringVar(&a.options.Model, "model", "", "the model's `name`")
	flags.StringVar(&a.options.ReasoningEffort, "reasoning-effort", "", "the `level`: none, minimal, low, medium, high or xhigh")
	flags.BoolVar(&a.options.SkipGitRepoCheck, "skip-git-repo-check", false, "let codex run outside a git repository")
}

func filterFlags(command *cobra.Command, filter *workflow.Filter) {
	enumFlag(command, &filter.Status, "status", filter.Status.Values(), "only this status")
	enumFlag(command, &filter.Severity, "severity", filter.Severity.Values(), "only this severity")
	enumFlag(command, &filter.Category, "category", filter.Category.Values(), "only this category")
	enumFlag(command, &filter.Triage, "triage", filter.Triage.Values(), "only this triage bucket")
	textFlag(command, &filter.Feature, "feature", "feature id", "only this feature")
	textFlag(command, &filter.Project, "project", "name or folder", "only this project")
}
