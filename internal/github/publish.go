package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	rest "github.com/google/go-github/v93/github"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
)

// Published says what a publication changed.
type Published struct {
	// Summary is the address of the summary comment, or empty if there is none.
	Summary string
	// Posted and Resolved count inline comments.
	Posted, Resolved int
}

// publication is one report on its way to one target.
type publication struct {
	*Client
	Target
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
func (c *Client) Publish(ctx context.Context, target Target, r *report.Report, diff *repo.Diff, prefix string) (Published, error) {
	if !isName(r.Commit) {
		return Published{}, errors.New("the report names no commit: publish from a git checkout that has one")
	}
	prefix = strings.Trim(prefix, "/")
	p := &publication{
		Client: c, Target: target, report: r, diff: diff, commit: r.Commit,
		prefix: prefix, scope: text.DigestOf(prefix)[:12],
	}
	var commentErr error
	if target.PullRequest != 0 {
		commentErr = p.publishComments(ctx)
	}
	if halts(commentErr) {
		return p.result, commentErr
	}
	statusErr := p.retry(ctx, "set the commit status", func() error { return p.syncStatus(ctx) })
	if errors.Is(commentErr, ErrReadOnly) && errors.Is(statusErr, ErrReadOnly) {
		return p.result, ErrReadOnly
	}
	return p.result, errors.Join(commentErr, statusErr)
}

func (p *publication) publishComments(ctx context.Context) error {
	action := fmt.Sprintf("read pull request %d of %s/%s", p.PullRequest, p.Owner, p.Repo)
	if err := p.retry(ctx, action, func() error { return p.locate(ctx) }); err != nil {
		return err
	}
	var inlineErr error
	switch {
	case p.commit != p.head:
		p.notes = append(p.notes, fmt.Sprintf("This review is of %s, which is not the head of this pull request.", p.commit))
	case p.commit != p.report.Commit:
		p.notes = append(p.notes, "There are no inline comments, because the job reviewed GitHub's test merge, "+
			"whose lines may differ. Check out the pull request's head to get them.")
	default:
		inlineErr = p.syncInline(ctx)
	}
	if errors.Is(inlineErr, ErrReadOnly) || halts(inlineErr) {
		return inlineErr
	}
	summaryErr := p.retry(ctx, "post the summary comment", func() error { return p.syncSummary(ctx) })
	return errors.Join(summaryErr, inlineErr)
}

// locate finds out who we are and how the reviewed commit relates to the pull request.
func (p *publication) locate(ctx context.Context) error {
	pull, _, err := p.api.PullRequests.Get(ctx, p.Owner, p.Repo, p.PullRequest)
	if err != nil {
		return err
	}
	p.head = pull.GetHead().GetSHA()
	if p.login, err = p.Client.login(ctx); err != nil || p.commit == p.head {
		return err
	}
	// By default a workflow checks out a test merge, on which no status would be seen.
	commit, _, err := p.api.Git.GetCommit(ctx, p.Owner, p.Repo, p.report.Commit)
	if refusedWith(err, http.StatusNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	isHead := func(parent *rest.Commit) bool { return slices.Contains([]string{p.head, p.HeadSHA}, parent.GetSHA()) }
	if len(commit.Parents) == 2 && isHead(commit.Parents[1]) {
		p.commit = commit.Parents[1].GetSHA()
	}
	return nil
}
