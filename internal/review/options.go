package review

import (
	"cmp"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/reviewers"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// Options says what a run reviews and how. workflow.ReviewOptions documents the fields.
type Options struct {
	// Command is "review" or "ci". Only ci retires the features that are no longer in the map.
	Command string

	All            bool
	Features       []string
	Project        string
	Limit          int
	Scope          session.Scope
	ChangeName     string
	WithDependents bool
	WholeFeatures  bool

	Lanes              []string
	Verify             bool
	Guidance           string
	Rules              []config.Rule
	Intent             string
	Lookups            *int
	Fresh              bool
	FreshKey           string
	SkipRegistryVerify bool

	Jobs                int
	MaxCalls, MaxTokens int
	MaxCost             float64
	Deadline            time.Duration

	FailOn state.Severity
	// gates is set if a merge may depend on the verdict.
	gates bool
	// Publisher may be nil.
	Publisher Publisher
	// Replay is nil unless the change is a past one.
	Replay *Replay

	Advise   bool
	Args     []string
	Progress func(Event)
	Drain    <-chan struct{}
	Admit    reviewers.AdmitFunc

	// bare is set if nothing was selected, so that the run takes one feature.
	bare bool
}

const (
	// DefaultJobs ignores the core count, since reviewers wait on the network.
	DefaultJobs = 4
	maxJobs     = 256

	defaultLookups = 10
	maxLookups     = 50
)

// forced reports whether the selection ignores what was reviewed before.
func (o *Options) forced() bool { return o.Features != nil || o.Scope.IsDiff() }

// complete checks the options and fills in their defaults.
func (o *Options) complete() error {
	o.ChangeName = strings.TrimSpace(o.ChangeName)
	switch {
	case o.Jobs < 0 || o.Jobs > maxJobs:
		return config.Invalid("--jobs takes a number from 1 to %d, not %d", maxJobs, o.Jobs)
	case min(o.Limit, o.MaxCalls, o.MaxTokens) < 0 || o.Deadline < 0 || !(o.MaxCost >= 0):
		return config.Invalid("--limit, --max-calls, --max-tokens, --max-cost and --deadline take values above zero")
	case o.Lookups != nil && (*o.Lookups < 0 || *o.Lookups > maxLookups):
		return config.Invalid("--lookups takes a number from 0 to %d, not %d", maxLookups, *o.Lookups)
	case o.ChangeName != "" && !o.Scope.IsDiff():
		return config.Invalid("--change names a change, so it needs --since or another flag that says where that starts")
	case len(o.ChangeName) > history.MaxNameBytes || o.ChangeName != text.OneLine(o.ChangeName) || o.ChangeName == findings.Unnamed:
		return config.Invalid("--change takes a name of one line and at most %d bytes", history.MaxNameBytes)
	case o.WithDependents && !o.Scope.IsDiff():
		return config.Invalid("--with-dependents needs --since or --include-dirty, or another flag that names a change")
	}
	o.Jobs = cmp.Or(o.Jobs, DefaultJobs)
	if o.Scope.IsDiff() {
		o.MaxTokens = cmp.Or(o.MaxTokens, ask.RoundTokens)
	}
	o.bare = o.Limit == 0 && !o.All && !o.forced() && len(o.Scope.Paths) == 0
	if o.bare {
		o.Limit = 1
	}
	var err error
	o.gates = o.FailOn != "" && o.Replay == nil || o.Publisher != nil
	o.FailOn, err = config.ParseEnum("--fail-on", string(cmp.Or(o.FailOn, state.SeverityHigh)), append(o.FailOn.Values(), state.FailOnNone))
	return err
}

// Budget returns the limits of one run.
func (o *Options) Budget(settings *config.Settings) *ask.RunBudget {
	return &ask.RunBudget{MaxCalls: o.MaxCalls, MaxTokens: o.MaxTokens, MaxCost: cmp.Or(o.MaxCost, settings.MaxCost)}
}

// readsChange reports whether a model is shown the change, and not the whole features that it touches.
func (o *Options) readsChange() bool {
	return o.Scope.IsDiff() && !o.WholeFeatures && !o.WithDependents && o.Features == nil
}

// LookupLimit returns how many look-ups a model may make for one question.
func (o *Options) LookupLimit() int {
	switch {
	case o.Lookups != nil:
		return *o.Lookups
	case o.readsChange():
		return defaultLookups
	default:
		return 0
	}
}
