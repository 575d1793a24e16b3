package workflow

import (
	"context"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/review"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// ReviewOptions says what a run reviews and how. The zero value reviews the one
// feature that is most due, which bounds the bill of a careless script.
type ReviewOptions struct {
	// All lifts the default limit of one feature.
	All bool
	// Features names features by id, in the order to review them, whatever their status.
	// An empty list that is not nil selects nothing.
	Features []string
	// Project keeps to one project, named by its name or its folder.
	Project string
	// Limit is the most features to review.
	Limit int
	// Since reviews the change Since...HEAD, whatever was reviewed before.
	Since string
	// BaseTip may name a newer commit of the branch that Since is on. Rules and the config are then read from it.
	BaseTip string
	// IncludeDirty makes uncommitted work part of the change.
	IncludeDirty bool
	// Staged ends the change at the index, whatever the working tree holds.
	Staged bool
	// Branch is Since with the default branch and, unless Staged is set, IncludeDirty.
	Branch bool
	// Commit reviews one commit against its first parent, and Range, as "A..B", what B has that A lacks.
	// Neither needs to be checked out.
	Commit, Range string
	// Paths keeps any selection to these files and folders, which are absolute or relative to the root.
	// They lift the default limit.
	Paths []string
	// Change names the change, whose record lets a later push pay only for what it changes. The default is the pull
	// request that the environment names, or else the branch with its base. With no name, every review is a first one.
	Change string
	// WithDependents adds the features that use the changed ones.
	WithDependents bool
	// WholeFeatures has a model read all of each feature that the change touches, as do Features and
	// WithDependents. Otherwise it reads the change and the code that bears on it.
	WholeFeatures bool

	// Lanes are the passes over each feature. The default is "general".
	Lanes []string
	// Verify has a second pass confirm or refute each finding.
	Verify bool
	// Guidance is added to every review prompt.
	Guidance string
	// Rules add to those of the config file and of the rule files, and get room before them.
	Rules []Rule
	// Intent is what the change is meant to do, such as a pull request's title and description. The default
	// is its commit messages. It is only a hint, so rewording it asks nothing again.
	Intent string
	// Lookups is how often an endpoint's model may search or read the tree for one question, up to 50.
	// Nil means 10 for a change, and none for whole features.
	Lookups *int
	// Fresh asks again even where an answer is stored. If such a run is cut short, the next one goes on from it.
	Fresh bool
	// FreshKey, if set, names the demand for a fresh review, so that all runs with that key ask each question once.
	FreshKey string
	// SkipRegistryVerify turns the config's registryVerifier off.
	SkipRegistryVerify bool

	// Jobs is the most calls in flight. The default is 4.
	Jobs int
	// MaxCalls, MaxTokens, MaxCost and Deadline end the run early, as incomplete. MaxCost is in US dollars.
	// For a change, MaxTokens is 3 million by default.
	MaxCalls, MaxTokens int
	MaxCost             float64
	Deadline            time.Duration
	// FailOn is the least severity that fails the verdict. The default is high, and [state.FailOnNone] only advises.
	FailOn state.Severity
	// Publish posts the result to the pull request that the environment names: "github", "gitlab" or "gitea".
	// The run then honours the dismissals on that pull request.
	Publish string
	// PullRequest reviews the change of that pull request, whose head must be checked out. It takes the place of Since.
	PullRequest bool

	// Advise fills [ReviewResult.Advice] if the selection leaves out what a person may have meant, such as uncommitted work.
	Advise bool
	// Args is kept in the run record.
	Args []string
	// Progress hears of each step, one call at a time.
	Progress func(Event)
	// Drain, once closed, stops new work and gives calls in flight the shutdown grace.
	// Cancelling the context stops them at once.
	Drain <-chan struct{}
	// Admit is asked before each call, so that several runs can share one limit.
	Admit func(ctx context.Context) (release func(), err error)
}

// Rule is Guidance that reaches only the prompts about some files. Its Paths are patterns
// like those of the config's include, and none means every file.
type Rule = config.Rule

func (o ReviewOptions) internal(command string) review.Options {
	return review.Options{
		Command: command, All: o.All, Features: o.Features, Project: o.Project, Limit: o.Limit,
		ChangeName: o.Change, FreshKey: o.FreshKey,
		Scope: session.Scope{
			Since: o.Since, BaseTip: o.BaseTip, Commit: o.Commit, Range: o.Range, IncludeDirty: o.IncludeDirty, Staged: o.Staged, Branch: o.Branch, Paths: o.Paths,
		},
		Advise: o.Advise, WithDependents: o.WithDependents,
		WholeFeatures: o.WholeFeatures, Intent: o.Intent, Lookups: o.Lookups,
		Lanes: o.Lanes, Verify: o.Verify, Guidance: o.Guidance, Rules: o.Rules, Fresh: o.Fresh, SkipRegistryVerify: o.SkipRegistryVerify,
		Jobs: o.Jobs, MaxCalls: o.MaxCalls, MaxTokens: o.MaxTokens, MaxCost: o.MaxCost, Deadline: o.Deadline,
		FailOn: o.FailOn, Args: o.Args, Drain: o.Drain, Admit: o.Admit, Progress: o.Progress,
	}
}
