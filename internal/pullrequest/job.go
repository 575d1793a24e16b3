package pullrequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/forge/connect"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/review"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// lastStatusTime is how long a job that is ending may take to say so. A status that it fails to set stays pending.
const lastStatusTime = 15 * time.Second

// job is a CI job's dealings with the pull request or commit that its variables name.
type job struct {
	workspace *session.Workspace
	publisher *forge.Publisher
	// head is the commit that is checked out, and commit the one that a status is for.
	head, commit string
	// discussion is nil outside a pull request, and while the pull request cannot be read.
	discussion *forge.Discussion
	// answering is set while the job carries out a command. The other commands are then not the run's to answer.
	answering bool
}

// newJob fails, before any call is paid for, if the settings would not let a result be posted.
func newJob(ctx context.Context, workspace *session.Workspace, kind forge.Kind, failOn state.Severity) (*job, error) {
	kind, err := config.ParseEnum("--publish", string(kind), kind.Values())
	if err != nil {
		return nil, err
	}
	head, err := workspace.Checkout.Head(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the head commit: %w", err)
	}
	publisher, err := connect.Job(ctx, kind, workspace.Environment, head.Commit)
	if err != nil {
		return nil, err
	}
	publisher.With(forge.Options{PullRequests: workspace.Environment.PullRequests, Prefix: workspace.Checkout.Prefix, FailOn: failOn})
	return &job{workspace: workspace, publisher: publisher, head: head.Commit, commit: head.Commit}, nil
}

// read reads the pull request, if there is one.
func (j *job) read(ctx context.Context) error {
	if j.publisher.Target().PullRequest == 0 {
		return nil
	}
	discussion, err := j.publisher.Discussion(ctx)
	if err != nil {
		return err
	}
	commit, err := j.publisher.OwnCommit(ctx, discussion.Pull, j.head)
	if err == nil {
		j.discussion, j.commit = discussion, commit
	}
	return err
}

// base returns what the pull request is compared with, provided that its code is what is checked out.
func (j *job) base(ctx context.Context) (string, error) {
	switch {
	case j.discussion == nil:
		return "", config.Invalid("the job's variables name no pull request")
	case j.commit != j.discussion.Pull.Head && j.commit != j.publisher.Target().HeadSHA:
		return "", config.Invalid("the job has checked out %.12s; check out the pull request's head, %.12s", j.head, j.discussion.Pull.Head)
	case j.commit != j.head:
		// A test merge holds the base branch as it was then, which may be newer than what the forge calls the base.
		return j.head + "^1", nil
	default:
		j.publisher.CompareWith(j.discussion.Pull.BaseBranch)
		return j.workspace.Checkout.BaseOrBranch(ctx, j.discussion.Pull.Base, j.discussion.Pull.BaseBranch), nil
	}
}

// Destination says where a CI job's result goes.
type Destination struct {
	Forge forge.Kind
	// OfPullRequest has the forge say what the change is.
	OfPullRequest bool
}

// Review is [review.Run] for a CI job, whose result is published where its variables say.
func Review(ctx context.Context, workspace *session.Workspace, options review.Options, to Destination) (*review.Result, error) {
	switch {
	case options.Scope.Staged || len(options.Scope.Paths) > 0:
		return nil, config.Invalid("--publish speaks for a whole pull request, so it takes neither --staged nor paths")
	case to.OfPullRequest && options.Scope.IsDiff():
		return nil, config.Invalid("--pull-request says what to review, so leave out --since and the other flags that name a change")
	}
	j, err := newJob(ctx, workspace, to.Forge, cmp.Or(options.FailOn, state.SeverityHigh))
	if err != nil {
		return nil, err
	}
	if err := j.read(ctx); err != nil {
		if to.OfPullRequest || ctx.Err() != nil {
			return nil, err
		}
		// The review is still worth having. Its answers are stored for the next job.
		workspace.Warn("the pull request's findings and dismissals are not known: " + j.redact(err.Error()))
	}
	if to.OfPullRequest {
		if options.Scope.Since, err = j.base(ctx); err != nil {
			return nil, err
		}
	}
	return j.review(ctx, options)
}

// review keeps the commit's status true from the start of a run to its end, however that comes.
func (j *job) review(ctx context.Context, options review.Options) (result *review.Result, err error) {
	defer func() {
		if result == nil || result.Report.Status == state.RunCancelled {
			closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastStatusTime)
			defer cancel()
			_ = j.publisher.SetError(closing, j.commit, j.redact(cmp.Or(err, failure.ErrInterrupted).Error())) // The run's own error matters more.
		}
	}()
	options.Publisher = j
	if j.publisher.Target().PullRequest != 0 && options.Scope.IsDiff() {
		options.ChangeName = j.publisher.ChangeName()
	}
	if d := j.discussion; d != nil {
		options.Scope.BaseTip = "refs/remotes/origin/" + d.Pull.BaseBranch
		options.Intent = cmp.Or(options.Intent, d.Pull.Intent())
		if d.Report != nil || len(d.Decided)+len(d.Record.Findings)+len(d.Record.Overrides) > 0 || len(d.Open()) > 0 {
			s, err := j.workspace.Begin(ctx, options.Scope)
			if err != nil {
				return nil, err
			}
			err = j.restore(ctx, s)
			s.End()
			if err != nil {
				return nil, err
			}
		}
	}
	return review.Run(ctx, j.workspace, options)
}

// restore stores what the pull request remembers, and carries out the decisions that no job has answered yet.
func (j *job) restore(ctx context.Context, s *session.Session) error {
	if err := Restore(ctx, s.Store, j.discussion); err != nil || j.answering {
		return err
	}
	if _, err := j.responder(s).Respond(ctx, forge.Dismiss, forge.Accept, forge.Reopen, forge.Override); err != nil {
		s.Warn(s.Redact(err.Error()))
	}
	return nil
}

func (j *job) responder(s *session.Session) *Responder {
	d := j.discussion
	return &Responder{Discussion: d, Report: d.Report, Store: s.Store, Redact: s.Redact, Republish: j.publisher.Republish, LeaveUnanswered: d.LeaveUnanswered}
}

// Accept implements [review.Publisher]. It marks the commit as pending, unless a comment would start a linter on a fork's code. A linter
// may run what it reads, and a comment's job has the secrets that a fork's own job is denied.
func (j *job) Accept(ctx context.Context, hasLinter bool) error {
	if j.answering && j.discussion.Pull.Fork && hasLinter {
		return config.Invalid("a command does not run a linter on a fork's code; push again, or run the pull request's own job again")
	}
	if j.discussion != nil || j.publisher.Target().PullRequest == 0 {
		// A failure here comes again when the result is published, and is reported then.
		_, _, _ = j.publisher.Begin(ctx, j.commit, false)
	}
	return nil
}

// Publish implements [review.Publisher]. It posts a run's result, with the dismissals that came while it ran.
func (j *job) Publish(ctx context.Context, s *session.Session, snapshot *repo.Snapshot, result *review.Result) error {
	change := forge.Reviewed{Diff: s.Diff, Tree: snapshot, Differing: s.Checkout.ChangedBetween}
	err := j.read(ctx)
	if err == nil && j.discussion != nil {
		if err = j.restore(ctx, s); err == nil {
			err = reconsider(ctx, s, result.Report)
		}
	}
	if err == nil && result.Report.Change != "" {
		change.Record, err = history.LoadRecord(ctx, s.Store, result.Report.Change, s.Warn)
	}
	if !errors.Is(err, forge.ErrUnauthorized) {
		published, publishErr := j.publisher.Publish(ctx, result.Report, change)
		result.Published, err = published.Summary, cmp.Or(publishErr, err)
		result.StatusSet, result.Overridden = err == nil, err == nil && published.Overridden
	}
	switch {
	case errors.Is(err, forge.ErrReadOnly):
		// A fork's token cannot write, and that is no fault of the change.
		s.Warn(fmt.Sprintf("not published: %v", err))
	case err != nil:
		return fmt.Errorf("publish to %s: %w", j.publisher.Name(), err)
	}
	return nil
}

func reconsider(ctx context.Context, s *session.Session, r *report.Report) error {
	forged, err := s.TrackedStateInScope(ctx)
	if err != nil {
		return err
	}
	return history.Reconsider(ctx, s.Store, r, forged)
}

func (j *job) redact(message string) string {
	return checks.Redact(j.workspace.Environment.Redact(message))
}
