package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// Publisher publishes reports to one target. It is not for concurrent use.
type Publisher struct {
	api     API
	info    Info
	target  Target
	sleep   SleepFunc
	account *Account
	options Options
	// login is the name that our comments appear under, once it is known.
	login string
	// wasHead is the reviewed commit, once the pull request has had it as its head.
	wasHead string
}

// Options are the settings of a [Publisher].
type Options struct {
	config.PullRequests
	// Prefix is the reviewed folder within the repository.
	Prefix string
	// FailOn is the threshold that is in force, or empty where only the last review knows it.
	FailOn state.Severity
}

// NewPublisher returns a publisher that waits between attempts with sleep. It sends nothing.
func NewPublisher(api API, target Target, account *Account, sleep SleepFunc) *Publisher {
	return &Publisher{api: api, info: api.Info(), target: target, sleep: sleep, account: account}
}

// With sets the options, and returns pub.
func (pub *Publisher) With(options Options) *Publisher {
	options.Prefix = strings.Trim(options.Prefix, "/")
	pub.options = options
	return pub
}

// Name is how messages refer to the forge.
func (pub *Publisher) Name() string { return pub.info.Name }

// ChangeName is the name of the change that the pull request is.
func (pub *Publisher) ChangeName() string { return findings.PullRequestName(pub.target.PullRequest) }

// Target is where the publisher writes.
func (pub *Publisher) Target() Target { return pub.target }

func (pub *Publisher) scope() string { return text.DigestOf(pub.options.Prefix)[:12] }

// takesComments is false where only a status is set.
func (pub *Publisher) takesComments() bool {
	return pub.target.PullRequest != 0 && !pub.target.MergeQueue
}

func (pub *Publisher) retry(ctx context.Context, action string, step func() error) error {
	var last error
	return Retry(ctx, pub.sleep, action, func() error {
		pub.account.noteLimit(last, 0) // It has been waited out.
		last = pub.account.checkLimit()
		if last == nil {
			last = step()
		}
		wait, _ := backoff(last, 0)
		pub.account.noteLimit(last, wait)
		return last
	})
}

// Published says what a publication changed.
type Published struct {
	// Summary is the address of the summary comment, or empty if there is none.
	Summary string
	// Posted and Resolved count inline comments.
	Posted, Resolved int
	// Overridden is set if the commit passes on a maintainer's word.
	Overridden bool
}

// Reviewed is the change that a report is about.
type Reviewed struct {
	Diff *repo.Diff
	// Record is the change's. It is added to the one that the summary remembers.
	Record *findings.Record
	// Tree is the reviewed files. Without it, a replacement cannot be checked, and is not offered for one click.
	Tree anchor.Tree
	// Differing lists the files that differ between two commits. With it, the review
	// of a test merge gets inline comments in the files that the merge left alone.
	Differing func(ctx context.Context, from, to string) ([]string, error)
}

// Publish sets a status on the reviewed commit and, on a pull request, brings the summary
// and the inline comments up to date. When one part fails, the others are still published.
// The error of a token that may not write matches [ErrReadOnly].
func (pub *Publisher) Publish(ctx context.Context, r *report.Report, change Reviewed) (Published, error) {
	r = r.Public()
	p := &publication{Publisher: pub, report: r, change: change, commit: r.Commit, own: standingOf(r)}
	err := p.publish(ctx)
	if p.result.Overridden = p.own.Override != ""; err == nil && p.missedFindings {
		err = ErrMissedFindings
	}
	return p.result, err
}

// Republish adds people's decisions to what the summary remembers, and brings the pull request up to date with
// them. It returns the head's report, or nil while there is none.
func (pub *Publisher) Republish(ctx context.Context, decided *findings.Record) (*report.Report, error) {
	pull, err := pub.Pull(ctx)
	if err != nil {
		return nil, err
	}
	own := *pub
	own.target.HeadSHA, own.target.BaseBranch, own.target.MergeQueue = pull.Head, pull.BaseBranch, false
	// A finding of the base stays out of the record.
	record := *decided
	record.Findings = slices.DeleteFunc(slices.Clone(record.Findings), func(f state.Finding) bool { return f.Change != record.Name })
	p := &publication{
		Publisher: &own, change: Reviewed{Record: &record}, decided: decided.Findings, pull: pull, commit: pull.Head, own: notice(StatusPending, isDue), isRepeat: true,
	}
	err = p.publish(ctx)
	return p.report, err
}

// CompareWith names the base branch of the review, in place of the one that the job's variables name.
func (pub *Publisher) CompareWith(branch string) { pub.target.BaseBranch = branch }

// Pull reads the target's pull request.
func (pub *Publisher) Pull(ctx context.Context) (pull Pull, err error) {
	action := fmt.Sprintf("read pull request %d of %s/%s", pub.target.PullRequest, pub.target.Owner, pub.target.Repo)
	err = pub.retry(ctx, action, func() (err error) {
		pull, err = pub.api.Pull(ctx)
		return err
	})
	pub.target.BaseBranch = cmp.Or(pub.target.BaseBranch, pull.BaseBranch)
	return pull, err
}

// Pulls is [API.Pulls]. It tries once, since the server looks regularly.
func (pub *Publisher) Pulls(ctx context.Context, which PullFilter, since time.Time) ([]Pull, error) {
	return pub.api.Pulls(ctx, which, since)
}

// identify finds out who we are.
func (pub *Publisher) identify(ctx context.Context) error {
	pub.login = pub.account.knownLogin("")
	if pub.login != "" {
		return nil
	}
	return pub.retry(ctx, "find out whose token this is", func() error {
		login, err := pub.api.Login(ctx)
		pub.login = pub.account.knownLogin(login)
		return err
	})
}

// OwnCommit returns the pull request's commit that a test merge was made of, and any other commit
// as it is. By default a job checks out a test merge, on which no status would be seen.
// An author can push a merge that leaves its second parent's code out, so only the job's variables vouch for one.
func (pub *Publisher) OwnCommit(ctx context.Context, pull Pull, commit string) (string, error) {
	if commit == pull.Head {
		pub.wasHead = commit
	}
	merged := pub.target.HeadSHA
	if merged == "" && pub.target.MergeRef {
		merged = pull.Head
	}
	if commit == pub.wasHead || commit == merged || merged == "" || !pub.takesComments() {
		return commit, nil
	}
	var parents []string
	err := pub.retry(ctx, "read the reviewed commit", func() (err error) {
		if parents, err = pub.api.Parents(ctx, commit); errors.Is(err, ErrNotFound) {
			return nil
		}
		return err
	})
	if len(parents) == 2 && parents[1] == merged {
		return parents[1], err
	}
	return commit, err
}
