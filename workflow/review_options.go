package workflow

import (
	"context"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge"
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
	// Fresh asks again even where an answer is stored.
	Fresh bool
	// SkipRegistryVerify turns the config's registryVerifier off.
	SkipRegistryVerify bool

	// Jobs is the most calls in flight. The default is 4.
	Jobs int
	// MaxCalls, MaxTokens, MaxCost and Deadline end the run early, as incomplete. MaxCost is in US dollars.
	MaxCalls, MaxTokens int
	MaxCost             float64
	Deadline            time.Duration
	// FailOn is the least severity that fails the verdict. The default is high.
	FailOn state.Severity
	// Publish posts the result to the pull request that the environment names: "github", "gitlab" or "gitea".
	// The run then honours the dismissals on that pull request.
	Publish string
	// PublishGitHub is Publish: "github".
	PublishGitHub bool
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

// Rule is guidance that reaches only the prompts about some files.
type Rule struct {
	// Paths are patterns like those of the config's include. None means every file.
	Paths    []string
	Guidance string
}

func (o ReviewOptions) internal(command string) review.Options {
	out := review.Options{
		Command: command, All: o.All, Features: o.Features, Project: o.Project, Limit: o.Limit,
		Change: session.Scope{
			Since: o.Since, Commit: o.Commit, Range: o.Range, IncludeDirty: o.IncludeDirty, Staged: o.Staged, Branch: o.Branch, Paths: o.Paths,
		},
		Advise: o.Advise, WithDependents: o.WithDependents,
		WholeFeatures: o.WholeFeatures, Intent: o.Intent, Lookups: o.Lookups,
		Lanes: o.Lanes, Verify: o.Verify, Guidance: o.Guidance, Fresh: o.Fresh, SkipRegistryVerify: o.SkipRegistryVerify,
		Jobs: o.Jobs, MaxCalls: o.MaxCalls, MaxTokens: o.MaxTokens, MaxCost: o.MaxCost, Deadline: o.Deadline,
		FailOn: o.FailOn, Publish: forge.Kind(o.Publish), PullRequest: o.PullRequest, Args: o.Args, Drain: o.Drain, Admit: o.Admit,
	}
	if o.PublishGitHub && o.Publish == "" {
		out.Publish = forge.GitHub
	}
	for _, rule := range o.Rules {
		out.Rules = append(out.Rules, config.Rule(rule))
	}
	if o.Progress != nil {
		out.Progress = func(e review.Event) {
			o.Progress(Event{
				Kind: EventKind(e.Kind), RunID: e.RunID, Index: e.Index, Total: e.Total, FeatureID: e.FeatureID, Title: e.Title,
				Jobs: e.Jobs, Provider: e.Provider, ProviderReason: e.ProviderReason, Findings: e.Findings, Reviewed: e.Reviewed,
				Elapsed: e.Elapsed, Usage: e.Usage, Lock: e.Lock, Err: e.Err,
			})
		}
	}
	return out
}

// EventKind says what happened in a run.
type EventKind string

// The event kinds.
const (
	EventStart         EventKind = "start"
	EventFeatureStart  EventKind = "feature-start"
	EventFeatureDone   EventKind = "feature-done"
	EventFeatureError  EventKind = "feature-error"
	EventLockWait      EventKind = "lock-wait"
	EventLockReclaimed EventKind = "lock-reclaimed"
	EventStopping      EventKind = "stopping"
	EventDone          EventKind = "done"
)

// Event is one step of a run.
type Event struct {
	Kind  EventKind
	RunID string
	// Total counts the features in the plan, and Index is this one's place in it, from 1.
	Index, Total     int
	FeatureID, Title string
	// Jobs, Provider and ProviderReason are set at the start.
	Jobs                     int
	Provider, ProviderReason string
	// Findings counts those of the feature, or at the end those of the run.
	Findings int
	// Reviewed counts the features that are finished.
	Reviewed int
	Elapsed  time.Duration
	// Usage is what the run has cost so far.
	Usage state.Usage
	// Lock is the lock that is waited for or was reclaimed.
	Lock *state.LockStatus
	Err  error
}
