package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/workflow"
)

// givenID is where a command keeps an id, of which the user may have typed only the start.
type givenID struct {
	kind   workflow.IDKind
	target *string
}

// idFlag adds a flag that is named for its kind of id. The command's action finds the whole id in target.
func (a *app) idFlag(command *cobra.Command, target *string, kind workflow.IDKind, usage string) {
	textFlag(command, target, string(kind), string(kind)+" id", usage)
	a.ids = append(a.ids, givenID{kind, target})
	_ = command.RegisterFlagCompletionFunc(string(kind), a.completeID(kind)) // It fails only for a flag that does not exist.
}

// idArgument is idFlag for an id that may also be the command's argument.
func (a *app) idArgument(command *cobra.Command, target *string, kind workflow.IDKind, usage string) {
	a.idFlag(command, target, kind, usage)
	command.Use += " [" + strings.ToUpper(string(kind)) + "]"
	command.Args = func(command *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return nil
		case len(args) > 1 || *target != "":
			return fmt.Errorf("%s takes one %s id, as its argument or with --%[2]s", command.Name(), kind)
		default:
			return command.Flags().Set(string(kind), args[0])
		}
	}
	command.ValidArgsFunction = func(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.completeID(kind)(command, args, prefix)
	}
}

// requireID is for a command with an [app.idArgument]. Cobra would offer a required flag among the ids.
func requireID(command *cobra.Command, kind workflow.IDKind) {
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if flags := command.Flags(); flags.Changed(string(kind)) || flags.Changed("version") {
			return nil
		}
		return fmt.Errorf("%s needs the id of a %s, as its argument or with --%[2]s", command.Name(), kind)
	}
}

// completeID offers nothing on an error, which a shell would print into the line that is being typed.
func (a *app) completeID(kind workflow.IDKind) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		a.options.Environ = a.environ
		var offers []string
		if w, err := workflow.Open(command.Context(), a.options); err == nil {
			matches, _ := w.MatchIDs(command.Context(), kind, prefix)
			for _, match := range matches {
				offers = append(offers, cobra.CompletionWithDesc(match.ID, text.Clip(text.OneLine(match.Description), 100)))
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}
