package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

const maxGuidanceBytes = 64 << 10

// reviewFlags are the flags that review and ci share.
type reviewFlags struct {
	options                                        workflow.ReviewOptions
	featureList, promptFile, mode, publish, ledger string
	dryRun, gateByStatus                           bool
	// ledgerWritten is the absolute path of the ledger, once it is there.
	ledgerWritten string
}

func (f *reviewFlags) followsDiff() bool {
	o := &f.options
	return o.Since+o.Commit+o.Range != "" || o.IncludeDirty || o.Staged || o.Branch || o.PullRequest
}

func (a *app) addReviewFlags(command *cobra.Command) *reviewFlags {
	f := &reviewFlags{}
	o, flags := &f.options, command.Flags()
	flags.SortFlags = false
	command.Use += " [PATH...]"
	command.Args = func(_ *cobra.Command, paths []string) error {
		o.Paths = paths
		return nil
	}
	flags.BoolVar(&o.Branch, "branch", false, "review all since the default branch, uncommitted work included")
	flags.BoolVar(&o.Staged, "staged", false, "review the index, not the working tree")
	textFlag(command, &o.Commit, "commit", "git ref", "review this commit")
	textFlag(command, &o.Range, "range", "range", "review what B has that A lacks, given as A..B")
	flags.BoolVar(&o.All, "all", false, "review every feature that is due, not just one")
	textFlag(command, &o.Since, "since", "git ref", "review the change REF...HEAD")
	textFlag(command, &o.Change, "change", "name", "keep the change's record under this name (default: its pull request or branch)")
	flags.BoolVar(&o.IncludeDirty, "include-dirty", false, "review uncommitted changes too")
	flags.BoolVar(&o.WholeFeatures, "whole-features", false, "read all of each feature that the change touches")
	flags.BoolVar(&o.WithDependents, "with-dependents", false, "add the features that use the changed ones")
	flags.StringArrayVar(&o.Features, "feature", nil, "review the feature with this `id`; may be repeated")
	textFlag(command, &f.featureList, "feature-list", "file", "review the features in this file, an id a line")
	textFlag(command, &o.Project, "project", "name or folder", "keep to this project")
	countFlag(command, &o.Limit, "limit", "review at most this many features")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the plan and its cost, and ask nothing")

	laneFlags(command, o)
	enumFlag(command, &f.mode, "mode", []string{"default", "deslopify"}, "the kind of review")
	questionFlags(command, f)
	flags.BoolVar(&o.Fresh, "fresh", false, "ask again even where an answer is stored")
	flags.BoolVar(&o.SkipRegistryVerify, "no-registry-verify", false, "do not check findings against the npm registry")
	a.providerFlags(command)

	a.budgetFlags(command, o)

	enumFlag(command, &o.FailOn, "fail-on", append(o.FailOn.Values(), state.FailOnNone), "exit 9 on a finding this severe, and 10 if incomplete")
	enumFlag(command, &f.publish, "publish", []string{"github", "gitlab", "gitea"}, "post the result to the pull request")
	flags.BoolVar(&o.PullRequest, "pull-request", false, "review the change of the pull request that --publish finds")
	flags.BoolVar(&f.gateByStatus, "gate-by-status", false, "leave the verdict out of the exit code once --publish has set the commit status")
	textFlag(command, &f.ledger, "export-tribunal-ledger", "file", "write the findings to this file as JSON lines")
	return f
}

func laneFlags(command *cobra.Command, o *workflow.ReviewOptions) {
	flags := command.Flags()
	flags.StringSliceVar(&o.Lanes, "lanes", nil, "the passes, by `names`: general, correctness, security, tests, deslopify, builtin or your own")
	flags.BoolVar(&o.Verify, "verify", false, "have a second pass confirm or refute each finding")
}

func questionFlags(command *cobra.Command, f *reviewFlags) {
	o, flags := &f.options, command.Flags()
	textFlag(command, &f.promptFile, "prompt-file", "file", "add this guidance to every prompt; - is stdin")
	flags.Var(parsed{"number", func(value string) error {
		number, err := strconv.Atoi(value)
		o.Lookups = &number
		if err != nil {
			return errors.New("it takes a whole number; 0 turns look-ups off")
		}
		return nil
	}}, "lookups", "searches and reads that a model may make for a question (default 10 for a change, else 0)")
}

func (a *app) budgetFlags(command *cobra.Command, o *workflow.ReviewOptions) {
	countFlag(command, &o.Jobs, "jobs", "calls in flight (default 4)")
	countFlag(command, &a.options.CallsPerMinute, "rate-limit-per-minute", "start at most this many calls a minute")
	countFlag(command, &o.MaxCalls, "max-calls", "end the run after this many calls")
	countFlag(command, &o.MaxTokens, "max-tokens", "end the run before it passes this many tokens (default 3000000 for a change)")
	dollarsFlag(command, &o.MaxCost, "max-cost", "end the run before it passes this many US dollars")
	durationFlag(command, &o.Deadline, "deadline", "end the run after this time, such as 10m")
}

// reviewOptions reads the files that the flags name.
func (a *app) reviewOptions(w *workflow.Workspace, f *reviewFlags) (workflow.ReviewOptions, error) {
	options := f.options
	options.Advise, options.Paths = true, fromWorkingDirectory(w.Root(), options.Paths)
	options.Args, options.Publish = a.args, f.publish
	f.mode = cmp.Or(f.mode, "default")
	if f.mode == "deslopify" && !slices.Contains(options.Lanes, f.mode) {
		options.Lanes = append(options.Lanes, f.mode)
	}
	for i, id := range options.Features {
		options.Features[i] = strings.TrimSpace(id)
	}
	if f.featureList != "" {
		data, err := a.readInput("--feature-list", f.featureList, config.MaxFileBytes)
		if err != nil {
			return options, err
		}
		ids, err := config.ReadList(f.featureList, data)
		if err != nil {
			return options, err
		}
		options.Features = append(append([]string{}, options.Features...), ids...)
	}
	if f.promptFile != "" {
		data, err := a.readInput("--prompt-file", f.promptFile, maxGuidanceBytes)
		if err != nil {
			return options, err
		}
		if text.EncodingOf(data) == text.Legacy {
			a.options.Warn(fmt.Sprintf("the encoding of --prompt-file %q is not UTF-8: %s", f.promptFile, text.LegacyAdvice))
		}
		options.Guidance = strings.TrimSpace(strings.Join(text.Lines(data), "\n"))
	}
	return options, nil
}
