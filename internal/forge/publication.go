package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// publication is one report or notice on its way to one target.
type publication struct {
	*Publisher
	// report is nil for a notice.
	report *report.Report
	change Reviewed
	pull   Pull
	// siblings are the other open pull requests whose head is the commit.
	siblings []Pull
	// commit is the commit that own is about.
	commit string
	own    *standing
	// record is the summary's, with that of the change, once it has been read.
	record *findings.Record
	// decided are findings with decisions that the summary may lack.
	decided []state.Finding
	// threads are our inline comments.
	threads []thread
	// isRepeat is set where the report is to be the one that the summary remembers.
	isRepeat, missedFindings bool
	// isNews is set if the commit's status is known to differ from own.
	isNews bool
	// isFirstNotice is set if own is the first word of a new review.
	isFirstNotice bool
	// merged lists the files whose lines in the reviewed test merge are not those of the head.
	merged []string
	// notes are Markdown for the summary, about the publication itself.
	notes  []string
	result Published
}

func (p *publication) isHead() bool { return p.takesComments() && p.commit == p.pull.Head }

// retargeted reports whether the pull request has another base than the one that the review compares with.
func (p *publication) retargeted() bool {
	return p.isHead() && p.target.BaseBranch != p.pull.BaseBranch
}

func (p *publication) view() report.View {
	view := report.View{Link: p.link, Threads: map[string]string{}, Notes: p.notes, Override: p.own.Override, Commands: p.options.CommandsPerHour > 0}
	for _, item := range p.report.Items {
		if t, found := p.threadOf(subjectOf(item)); found {
			view.Threads[item.Finding.ID] = t.URL
		}
	}
	return view
}

func (p *publication) publish(ctx context.Context) error {
	if p.commit == "" || strings.Trim(p.commit, "0123456789abcdef") != "" {
		return errors.New("the report names no commit: publish from a git checkout that has one")
	}
	commentErr := p.readPulls(ctx)
	// Nothing that is left unread could be worse than a failure.
	if commentErr != nil && p.own.State != StatusFailure {
		return commentErr
	}
	if commentErr == nil && p.takesComments() {
		commentErr = p.publishComments(ctx)
	}
	// Only the summary can tell whether there is a verdict that must stay.
	if mustStop(commentErr) || commentErr != nil && p.record == nil && !p.own.Settled {
		return commentErr
	}
	statusErr := p.syncStatus(ctx)
	if errors.Is(commentErr, ErrReadOnly) && errors.Is(statusErr, ErrReadOnly) {
		// Both parts have the same cause, so it is said once.
		refusal, _ := errors.AsType[*Error](statusErr)
		return refusal
	}
	return errors.Join(commentErr, statusErr)
}

// readPulls reads the target's pull request and the others with the same head, if it can in one request.
func (p *publication) readPulls(ctx context.Context) (err error) {
	if p.target.MergeQueue {
		// The queue's commit passes on the same word as the head that it was made of.
		if record := p.change.Record; record != nil && len(record.Overrides) > 0 {
			p.pull, err = p.Pull(ctx)
			p.own.applyOverrides(record, p.pull, p.report)
		}
		return err
	}
	if p.takesComments() && p.commit != p.target.HeadSHA {
		if p.pull, err = p.Pull(ctx); err != nil {
			return err
		}
		if p.commit, err = p.OwnCommit(ctx, p.pull, p.commit); err != nil {
			return err
		}
	}
	var open []Pull
	err = p.retry(ctx, "find the commit's pull requests", func() (err error) {
		open, err = p.api.PullsAt(ctx, p.commit)
		return err
	})
	// The token of a job for a push need not be able to read pull requests.
	if err != nil && (p.takesComments() || !errors.Is(err, ErrReadOnly) && !errors.Is(err, ErrForbidden)) {
		return err
	}
	for _, pull := range open {
		switch {
		case pull.Number == p.target.PullRequest && pull.Base != "":
			p.pull, p.target.BaseBranch = pull, cmp.Or(p.target.BaseBranch, pull.BaseBranch)
		case pull.Number != p.target.PullRequest && pull.Head == p.commit:
			p.siblings = append(p.siblings, pull)
		}
	}
	if p.takesComments() && p.pull.Number == 0 {
		if p.pull, err = p.Pull(ctx); err != nil {
			return err
		}
	}
	if !p.takesComments() && len(p.siblings) == 0 {
		return nil
	}
	return p.identify(ctx)
}

func (p *publication) publishComments(ctx context.Context) error {
	if p.retargeted() {
		p.report, p.own = nil, notice(StatusPending, "the base has changed, so "+isDue)
	}
	var inlineErr error
	switch {
	case p.isRepeat:
		inlineErr = p.retry(ctx, "read the inline comments", func() error { return p.readThreads(ctx) })
	case p.report == nil:
	case !p.isHead():
		p.notes = append(p.notes, fmt.Sprintf("This review is of %s, which is not the head of this pull request.", p.commit))
	case p.commit != p.report.Commit && !p.compareWithHead(ctx):
		p.notes = append(p.notes, "There are no inline comments, because the job reviewed "+p.info.Name+"'s test merge, "+
			"whose lines may differ. Check out the pull request's head to get them.")
	default:
		inlineErr = p.postThreads(ctx)
	}
	if errors.Is(inlineErr, ErrReadOnly) || mustStop(inlineErr) {
		return inlineErr
	}
	err := p.retry(ctx, "post the summary comment", func() error { return p.syncSummary(ctx) })
	if err == nil && p.report != nil {
		err = p.revise(ctx)
	}
	return errors.Join(err, inlineErr)
}

// compareWithHead sets p.merged, and reports whether it could: a shallow clone lacks the head.
func (p *publication) compareWithHead(ctx context.Context) bool {
	if p.change.Differing == nil {
		return false
	}
	var err error
	p.merged, err = p.change.Differing(ctx, p.commit, p.report.Commit)
	return err == nil
}
