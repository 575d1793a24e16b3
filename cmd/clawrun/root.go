package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/workflow"
)

// app is one invocation: its flags and where its output goes.
type app struct {
	program  string
	args     []string
	environ  config.Environ
	shutdown *shutdown
	// started is set once the command line has been understood.
	started bool
	// ids are the flags that take an id. Only those of the command that runs have a value.
	ids []givenID

	options                                              workflow.Options
	json, plain, quiet, verbose, debug, noColor, noInput bool
	log                                                  *slog.Logger
	stderr                                               *lineWriter
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   a.program,
		Short: "Review a change with a model, and keep its findings until they are settled",
		Long: "Has a model, a coding agent or a linter review a change, and keeps its findings\n" +
			"from push to push. It can also review a whole repository. With no command, it\nshows the status.",
		Example: a.examples("review --branch", "triage", "ci --since origin/main --fail-on high", "eval --last 50"),
		Version: currentVersion(),
		Args:    refuseUnknownCommand,
		RunE:    a.with(a.status),

		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetArgs(a.args)
	root.SetFlagErrorFunc(explainFlagError)
	root.SetVersionTemplate("{{.Version}}\n")
	// A pipe has no width, and its flags keep one line each.
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", fmt.Sprintf(".FlagUsagesWrapped %d ", terminalWidth())))
	flags := root.PersistentFlags()
	flags.StringVar(&a.options.Root, "root", "", "review this `folder` (default: the top of the git work tree)")
	flags.StringVar(&a.options.StateDir, "state-dir", "", "keep the state in this `folder` (default: .clawpatch)")
	flags.StringVar(&a.options.ConfigFile, "config", "", "read settings from this trusted `file`")
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	flags.BoolVar(&a.plain, "plain", false, "print plain lines, with no progress bar or colour")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print no progress")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "print more detail")
	flags.BoolVar(&a.debug, "debug", false, "print all detail")
	flags.BoolVar(&a.noColor, "no-color", false, "print no colour")
	flags.BoolVar(&a.noInput, "no-input", false, "never read from a terminal")
	showVersion := flags.Bool("version", false, "print the version")
	root.PersistentPreRun = func(command *cobra.Command, _ []string) {
		if *showVersion {
			command.RunE = func(*cobra.Command, []string) error { return a.printText(root.Version + "\n") }
		}
	}
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Review a change:", a.reviewCommand(), a.ciCommand(), a.respondCommand(), a.mcpCommand())
	group("Act on findings:", a.reportCommand(), a.showCommand(), a.nextCommand(), a.triageCommand(), a.loadCommand(),
		a.fixCommand(), a.revalidateCommand(), a.undoCommand(), a.patchesCommand(), a.openPRCommand())
	group("Measure and learn:", a.evalCommand(), a.statsCommand(), a.rulesCommand(), a.runsCommand())
	group("Review a whole repository:", a.initCommand(), a.mapCommand(), a.statusCommand())
	group("Operate:", a.doctorCommand(), a.serveCommand(), a.healthcheckCommand(), a.locksCommand(), a.cleanLocksCommand(), a.gcCommand(), a.stateCommand())
	return root
}

// command describes a command that takes no arguments and works on the workspace.
func (a *app) command(name, short string, action action, examples ...string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Example: a.examples(examples...), Args: cobra.NoArgs, RunE: a.with(action)}
}

type action func(ctx context.Context, workspace *workflow.Workspace) error

func (a *app) with(action action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, _ []string) error {
		a.begin(command)
		workspace, err := workflow.Open(command.Context(), a.options)
		if err != nil {
			return err
		}
		for _, id := range a.ids {
			if *id.target == "" {
				continue
			}
			if *id.target, err = workspace.ResolveID(command.Context(), id.kind, *id.target); err != nil {
				return err
			}
		}
		return action(command.Context(), workspace)
	}
}

// begin sets up the output, once the flags are known.
func (a *app) begin(command *cobra.Command) {
	a.started = true
	a.stderr = &lineWriter{out: os.Stderr}
	a.log = slog.New(&lineHandler{out: a.stderr, level: a.logLevel(), prefix: a.program + " "})
	a.options.Environ, a.options.Program, a.options.Version = a.environ, a.program, command.Root().Version
	a.options.Warn = func(message string) { a.log.Warn(a.safe(message)) }
}

func (a *app) logLevel() slog.Level {
	switch {
	case a.verbose || a.debug:
		return slog.LevelDebug
	case a.quiet:
		return slog.LevelWarn
	default:
		return slog.LevelInfo
	}
}

func (a *app) examples(lines ...string) string {
	return "  " + strings.Join(lists.Map(lines, a.next), "\n  ")
}

// next is a command line for the user to run.
func (a *app) next(arguments string) string { return a.program + " " + arguments }

// refuseUnknownCommand suggests the nearest command on the error's one line.
func refuseUnknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return fmt.Errorf("unknown command %.60q%s", args[0], config.Suggestion(args[0], lists.Map(root.Commands(), (*cobra.Command).Name)))
}
