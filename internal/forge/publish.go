package forge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
)

// Publisher publishes reports to one target. It is not for concurrent use.
type Publisher struct {
	api    API
	info   Info
	target Target
	sleep  SleepFunc
}

// NewPublisher returns a publisher that waits between attempts with sleep. It sends nothing.
func NewPublisher(api API, target Target, sleep SleepFunc) *Publisher {
	return &Publisher{api: api, info: api.Info(), target: target, sleep: sleep}
}

func (pub *Publisher) retry(ctx context.Context, action string, step func() error) error {
	return Retry(ctx, pub.sleep, action, step)
}

// Published says what a publication changed.
type Published struct {
	// Summary is the address of the summary comment, or empty if there is none.
	Summary string
	// Posted and Resolved count inline comments.
	Posted, Resolved int
}

// publication is one report on its way to one target.
type publication struct {
	*Publisher
	report *report.Report
	diff   *repo.Diff
	prefix string
	scope  string
	login  string
	// commit is the commit that the verdict is for, and head is the pull request's head right now.
	commit, head string
	// notes are Markdown for the summary, about the publication itself.
	notes  []string
	result Published
}

// Publish sets a status on the reviewed commit and, on a pull request, brings the summary
// and the inline comments up to date. diff places the comments and may be nil. prefix is the
// reviewed folder within the repository. When one part fails, the others are still published.
// The error of a token that may not write matches [ErrReadOnly].
func (pub *Publisher) Publish(ctx context.Context, r *report.Report, diff *repo.Diff, prefix string) (Published, error) {
	if r.Commit == "" || strings.Trim(r.Commit, "0123456789abcdef") != "" {
		return Published{}, errors.New("the report names no commit: publish from a git checkout that has one")
	}
	prefix = strings.Trim(prefix, "/")
	p := &publication{
		Publisher: pub, report: r, diff: diff, commit: r.Commit,
		prefix: prefix, scope: text.DigestOf(prefix)[:12],
	}
	var commentErr error
	if p.target.PullRequest != 0 {
		commentErr = p.publishComments(ctx)
	}
	if mustStop(commentErr) {
		return p.result, commentErr
	}
	statusErr := p.retry(ctx, "set the commit status", func() error { return p.syncStatus(ctx) })
	if errors.Is(commentErr, ErrReadOnly) && errors.Is(statusErr, ErrReadOnly) {
		// Both parts have the same cause, so it is said once.
		refusal, _ := errors.AsType[*Error](statusErr)
		return p.result, refusal
	}
	return p.result, errors.Join(commentErr, statusErr)
}

func (p *publication) publishComments(ctx context.Context) error {
	action := fmt.Sprintf("read pull request %d of %s/%s", p.target.PullRequest, p.target.Owner, p.target.Repo)
	if err := p.retry(ctx, action, func() error { return p.locate(ctx) }); err != nil {
		return err
	}
	var inlineErr error
	switch {
	case p.commit != p.head:
		p.notes = append(p.notes, fmt.Sprintf("This review is of %s, which is not the head of this pull request.", p.commit))
	case p.commit != p.report.Commit:
		p.notes = append(p.notes, "There are no inline comments, because the job reviewed "+p.info.Name+"'s test merge, "+
			"whose lines may differ. Check out the pull request's head to get them.")
	default:
		inlineErr = p.syncInline(ctx)
	}
	if errors.Is(inlineErr, ErrReadOnly) || mustStop(inlineErr) {
		return inlineErr
	}
	summaryErr := p.retry(ctx, "post the summary comment", func() error { return p.syncSummary(ctx) })
	return errors.Join(summaryErr, inlineErr)
}

// locate finds out who we are and how the reviewed commit relates to the pull request.
func (p *publication) locate(ctx context.Context) (err error) {
	if p.head, err = p.api.Head(ctx); err != nil {
		return err
	}
	if p.login, err = p.api.Login(ctx); err != nil || p.commit == p.head {
		return err
	}
	// By default a workflow checks out a test merge, on which no status would be seen.
	parents, err := p.api.Parents(ctx, p.report.Commit)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if len(parents) == 2 && slices.Contains([]string{p.head, p.target.HeadSHA}, parents[1]) {
		p.commit = parents[1]
	}
	return nil
}
