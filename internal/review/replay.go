package review

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/pipeline"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/reviewers"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// Replay makes a run the review of a past change, as it stood. The run has a repository that ends
// with the change and an empty store, and loses both at its end. Only its answers are kept.
type Replay struct {
	// Sample is that of [ask.Options].
	Sample string
	// Budget, unless nil, and Queues are shared with other replays.
	Budget *ask.RunBudget
	Queues *provider.Queues
}

// Replayed is what a replay adds to a [Result].
type Replayed struct {
	// Unfinished, unless empty, says why the verdict is not the one that a whole review would reach.
	Unfinished string
	Cost       ask.Cost
	// Inline holds the ids of the findings that a pull request would get an inline comment for.
	Inline map[string]bool
}

// shared returns what the run has in common with other replays, which for any other run is nothing.
func (r *run) shared() *Replay { return cmp.Or(r.options.Replay, &Replay{}) }

// enterPast moves the session out of the user's checkout and store.
func (r *run) enterPast(ctx context.Context) error {
	s := r.session
	// A plan writes nothing and starts no program, so it needs no tree, and its store is never made.
	checkout, checkOut, dir := s.Checkout, func(context.Context) error { return nil }, filepath.Join(os.TempDir(), r.id)
	if !s.PlanOnly {
		past, err := scratch.AsOf(ctx, reviewers.Owner(s, r.id), s.Checkout, s.Head.Commit)
		if err != nil {
			return err
		}
		r.past = past.Tree
		checkout, checkOut, dir = past.Checkout, past.CheckOut, filepath.Join(past.Checkout.GitDir, "state")
	}
	store, err := state.Open(ctx, state.Options{Dir: dir})
	if err != nil {
		return fmt.Errorf("open a replay's own state: %w", err)
	}
	s.MoveTo(checkout, checkOut, store)
	return nil
}

func (r *run) leavePast() {
	s := r.session
	if s.Store != s.Answers {
		_ = s.Store.Close() // It is thrown away.
	}
	if r.past == nil {
		return
	}
	closing, cancel := s.Closing(s.Lifetime)
	defer cancel()
	reviewers.Discard(closing, s, r.past)
}

func (r *run) describeReplay(result *Result) {
	out := &Replayed{Cost: r.asker.CostOfAnswers(), Inline: map[string]bool{}}
	for _, item := range result.Report.Listed() {
		out.Inline[item.Finding.ID] = forge.WouldComment(r.session.Settings.PullRequests.Inline, result.Report, r.session.Diff, item)
		if check := item.Finding.Verification; check != nil && check.Outcome == state.Unverified {
			out.Unfinished = "a second pass did not run: " + check.Reason
		}
	}
	switch gaps := result.Report.Coverage.Gaps; {
	case r.lanes.IsStandIn:
		out.Unfinished = "no reviewer was configured at that commit; name one with --provider or --config"
	case !r.change.isAnswered && len(gaps) > 0:
		out.Unfinished = gaps[0].Reason
	}
	result.Replayed = out
}

// CheckReplay checks the options that replays will have, and names their reviewer. It asks nothing.
func CheckReplay(ctx context.Context, workspace *session.Workspace, options Options, planOnly bool) (reviewer string, err error) {
	if err := options.complete(); err != nil {
		return "", err
	}
	s, err := workspace.Begin(ctx, session.Scope{})
	if err != nil {
		return "", err
	}
	defer s.End()
	s.PlanOnly = planOnly
	lanes, err := pipeline.NewLanes(&reviewers.Clients{Session: s}, options.Lanes, options.Verify)
	if err != nil {
		return "", err
	}
	if lanes.IsStandIn && !planOnly {
		return "", config.Invalid("eval needs a reviewer, and none is configured; name one with --provider and --model, or take the built-in checks with --provider builtin")
	}
	return strings.TrimSuffix(string(lanes.Provider)+":"+lanes.Model(), ":"), nil
}
