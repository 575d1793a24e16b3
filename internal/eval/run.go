package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/review"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/internal/wait"
	"github.com/clawrun/clawrun/state"
)

const (
	defaultLast = 20
	maxCases    = 1000
	maxRepeat   = 20
)

// Options says which changes are replayed, and how often. workflow.EvalOptions documents the fields.
type Options struct {
	Last     int
	Cases    []config.Case
	Repeat   int
	Judge    string
	DryRun   bool
	Progress func(done, total int)
}

// Configuration is one way to review. The first one's budgets, jobs and drain hold for all together.
type Configuration struct {
	Name      string
	Workspace *session.Workspace
	Review    review.Options
}

// runner holds what the replays share.
type runner struct {
	options Options
	// limits are the first configuration's options.
	limits review.Options
	shared review.Replay
	calls  *semaphore.Weighted
	redact func(string) string
	// judge is nil if findings are matched by place.
	judge *judge

	mu     sync.Mutex
	result *Result
	done   int
	// failed is the first failure, and stopped one that every later review would meet too.
	failed, stopped error
}

// Run replays the cases under each configuration. If it started and then failed, it returns its result beside the error.
func Run(ctx context.Context, options Options, configurations []Configuration) (*Result, error) {
	if min(options.Last, options.Repeat) < 0 || options.Last+len(options.Cases) > maxCases || options.Repeat > maxRepeat {
		return nil, config.Invalid("eval takes up to %d cases, and --repeat a number up to %d", maxCases, maxRepeat)
	}
	if len(options.Cases) == 0 {
		options.Last = cmp.Or(options.Last, defaultLast)
	}
	s, err := configurations[0].Workspace.Begin(ctx, session.Scope{})
	if err != nil {
		return nil, err
	}
	defer s.End()
	s.PlanOnly = options.DryRun
	r, err := newRunner(ctx, s, options, configurations)
	if err != nil {
		return nil, err
	}
	if r.result.Cases, err = labelledCases(ctx, s, options); err != nil {
		return nil, err
	}
	r.replayAll(ctx, cmp.Or(r.limits.Deadline, s.Settings.Deadline), configurations)
	r.result.Paid = r.result.Paid.Plus(r.judge.close(ctx))
	r.result.count(options.DryRun)
	return r.result, cmp.Or(r.stopped, r.failed)
}

// newRunner checks every configuration, before anything is paid for.
func newRunner(ctx context.Context, s *session.Session, options Options, configurations []Configuration) (r *runner, err error) {
	r = &runner{options: options, redact: s.Redact, result: &Result{Repeat: max(1, options.Repeat), Judge: options.Judge, StateDir: s.Store.Dir()}}
	for _, c := range configurations {
		reviewer, err := review.CheckReplay(ctx, c.Workspace, c.Review, options.DryRun)
		if err != nil {
			return nil, err
		}
		r.result.Configurations = append(r.result.Configurations, &Figures{Name: c.Name, Reviewer: reviewer})
	}
	r.limits = configurations[0].Review
	r.limits.Jobs = cmp.Or(r.limits.Jobs, review.DefaultJobs)
	r.shared.Queues, r.calls = &provider.Queues{}, semaphore.NewWeighted(int64(r.limits.Jobs))
	// With no budget for all, each review has the one that it would have had.
	if budget := r.limits.Budget(s.Settings); budget.IsLimited() {
		r.shared.Budget = budget
	}
	if options.Judge != "" {
		r.judge, err = r.newJudge(s)
	}
	return r, err
}

func labelledCases(ctx context.Context, s *session.Session, options Options) ([]*Case, error) {
	h, err := openHistory(ctx, s)
	if err != nil {
		return nil, err
	}
	cases, err := h.choose(ctx, options.Cases, options.Last)
	labelling, ctx := errgroup.WithContext(ctx)
	labelling.SetLimit(runtime.NumCPU())
	for _, c := range cases {
		labelling.Go(func() error {
			if err := h.label(ctx, c); err != nil {
				return fmt.Errorf("look for the fixes of %.12s: %w", c.Commit, err)
			}
			return nil
		})
	}
	return cases, cmp.Or(err, labelling.Wait())
}

// admit keeps all replays together to --jobs calls.
func (r *runner) admit(ctx context.Context) (release func(), err error) {
	return func() { r.calls.Release(1) }, r.calls.Acquire(ctx, 1)
}

var errDeadline = errors.New("the deadline passed")

// replayAll takes a case's configurations in turn, so that one finds the answers that it shares with another,
// and a budget that runs out leaves them about the same cases. Every case comes before any repeat.
func (r *runner) replayAll(ctx context.Context, deadline time.Duration, configurations []Configuration) {
	if deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, deadline, errDeadline)
		defer cancel()
	}
	total := len(r.result.Cases) * len(configurations) * r.result.Repeat
	r.options.Progress(0, total)
	var replays errgroup.Group
	replays.SetLimit(r.limits.Jobs)
	for repeat := 1; repeat <= r.result.Repeat; repeat++ {
		for _, c := range r.result.Cases {
			reviews := make([]*Review, len(configurations))
			for i := range reviews {
				reviews[i] = &Review{Configuration: configurations[i].Name, Repeat: repeat, Findings: []Finding{}}
			}
			c.Reviews = append(c.Reviews, reviews...)
			replays.Go(func() error {
				for i, out := range reviews {
					paid, err := r.replay(ctx, c, configurations[i], out)
					r.record(ctx, out, paid, err, total)
				}
				return nil
			})
		}
	}
	_ = replays.Wait() // Each failure is recorded with its review.
}

// replay fills in out, and returns what that has cost now.
func (r *runner) replay(ctx context.Context, c *Case, configuration Configuration, out *Review) (paid state.Usage, err error) {
	if err := r.whyStopped(ctx); err != nil {
		return paid, err
	}
	options, shared := configuration.Review, r.shared
	options.Scope, options.ChangeName = session.Scope{Range: c.Base + ".." + c.Commit}, c.Commit
	// An answer's own key leaves out the commit messages and the limit on look-ups.
	shared.Sample = text.DigestOf(options.Scope.Range, strconv.Itoa(options.LookupLimit()), strconv.Itoa(out.Repeat))
	options.Replay, options.Admit, options.Drain = &shared, r.admit, r.limits.Drain
	if r.options.DryRun {
		plan, err := review.DryRun(ctx, configuration.Workspace, options)
		if err == nil {
			out.plan = plan.Estimate
		}
		return paid, err
	}
	result, err := review.Run(ctx, configuration.Workspace, options)
	if result == nil {
		return paid, err
	}
	report := result.Report
	out.Notes = report.ReviewerNotes()
	configuration.Workspace.Warn(out.Notes...)
	out.Blocked, out.Cost, out.Gaps = report.Verdict == state.VerdictFail, result.Replayed.Cost, report.Coverage.Gaps
	out.Unfinished = result.Replayed.Unfinished
	if err == nil && out.Unfinished == "" {
		err = r.match(ctx, c, result, out)
	}
	return *report.Usage, err
}

func (r *runner) whyStopped(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if wait.IsOver(r.limits.Drain) {
		return failure.ErrInterrupted
	}
	return cmp.Or(r.stopped, context.Cause(ctx))
}

func (r *runner) record(ctx context.Context, out *Review, paid state.Usage, err error, total int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		out.Unfinished = r.redact(err.Error())
	}
	if failed, is := errors.AsType[*provider.Error](err); is && failed.StopsRun() {
		r.stopped = cmp.Or(r.stopped, err)
	}
	// A budget and a deadline leave the result incomplete, and are no failure.
	if !errors.Is(err, ask.ErrBudget) && !errors.Is(context.Cause(ctx), errDeadline) {
		r.failed = cmp.Or(r.failed, err)
	}
	r.result.Paid, r.done = r.result.Paid.Plus(paid), r.done+1
	r.options.Progress(r.done, total)
}
