package pulls

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/pullrequest"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/repos"
	"github.com/clawrun/clawrun/state"
)

// Prepare reads a run's pull request before its review, and returns the stated intent. It restores
// the record, and takes up commands whose delivery was missed. A review goes on without any of this.
func (p *Pulls) Prepare(ctx context.Context, request queue.Request) (intent string) {
	const patience = 30 * time.Second
	if request.Pull == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	intent = request.Pull.Title
	err := p.holding(ctx, writing, request, func(ctx context.Context, publisher *forge.Publisher) error {
		discussion, err := publisher.Discussion(ctx)
		if err != nil {
			return err
		}
		if intent = discussion.Pull.Intent(); len(discussion.Open()) > 0 {
			err = p.Commented(ctx, request)
		}
		return errors.Join(err, p.withStore(ctx, request, func(store *state.Store) error {
			return pullrequest.Restore(ctx, store, discussion)
		}))
	})
	if err != nil && !errors.Is(err, ErrNoToken) {
		p.Log.Warn("cannot read the pull request before its review", "run", request.ID, "error", err)
	}
	return intent
}

func (p *Pulls) withStore(ctx context.Context, request queue.Request, step func(*state.Store) error) error {
	store, release, err := p.Repos.Stores.Open(ctx, request.Repo)
	if err != nil {
		return err
	}
	defer release()
	return step(store)
}

// Publish posts a run's report with the decisions that were made since. stillOwned is asked last, before anything is sent.
func (p *Pulls) Publish(
	ctx context.Context, request queue.Request, checkout *repos.Checkout, result report.Report, stillOwned func(context.Context) error,
) (published forge.Published, err error) {
	tree, err := repo.Open(ctx, checkout.Dir, p.Settings.Current().Environ)
	if err != nil {
		return published, err
	}
	diff, err := tree.Diff(ctx, repo.DiffOptions{Since: checkout.Base, Head: checkout.Commit})
	if err != nil {
		return published, err
	}
	snapshot, err := tree.Snapshot(ctx, repo.SnapshotOptions{Commit: checkout.Commit, Committed: true})
	if err != nil {
		return published, err
	}
	defer snapshot.Close()
	request.Head = checkout.Commit
	err = p.holding(ctx, writing, request, func(ctx context.Context, publisher *forge.Publisher) (err error) {
		change := forge.Change{Diff: diff, Tree: snapshot}
		err = p.withStore(ctx, request, func(store *state.Store) (err error) {
			change.Record, err = history.LoadRecord(ctx, store, publisher.ChangeName(), func(...string) {})
			return err
		})
		if err := errors.Join(err, p.reconsider(ctx, request, &result), stillOwned(ctx)); err != nil {
			return err
		}
		if published, err = publisher.Publish(ctx, &result, change); err != nil {
			return fmt.Errorf("publish to %s: %w", publisher.Name(), err)
		}
		return nil
	})
	return published, err
}

func (p *Pulls) reconsider(ctx context.Context, request queue.Request, result *report.Report) error {
	return p.withStore(ctx, request, func(store *state.Store) error { return history.Reconsider(ctx, store, result, nil) })
}

// republish brings the review of a pull request's head up to date with people's decisions,
// and returns it. It returns nil if the head has none: the run that is due will see the decisions.
func (p *Pulls) republish(ctx context.Context, request queue.Request) (result *report.Report, err error) {
	err = p.holding(ctx, writing, request, func(ctx context.Context, publisher *forge.Publisher) (err error) {
		head := request.Pull.MergeCommit
		if head == "" {
			pull, err := publisher.Pull(ctx)
			if head = pull.Head; err != nil {
				return err
			}
		}
		var hasRun bool
		if result, hasRun, err = p.reportOn(ctx, request, head); err == nil && !hasRun {
			// The run may be forgotten, while its summary remembers it.
			var discussion *forge.Discussion
			if discussion, err = publisher.Discussion(ctx); err == nil && discussion.Report != nil && discussion.Report.Commit == head {
				result = discussion.Report
			}
		}
		if err != nil || result == nil {
			return err
		}
		if err = p.reconsider(ctx, request, result); err == nil {
			_, err = publisher.Publish(ctx, result, forge.Change{})
		}
		return err
	})
	return result, err
}

// reportOn returns the newest report of a pull request's runs on a commit, or nil. One that
// was made against another base than the newest run's does not count.
func (p *Pulls) reportOn(ctx context.Context, request queue.Request, commit string) (_ *report.Report, hasRun bool, _ error) {
	const pageSize, maxPages = 50, 20
	filter := queue.Filter{Repo: request.Repo, Limit: pageSize}
	var base string
	for range maxPages {
		runs, err := p.Queue.List(ctx, filter)
		for _, run := range runs {
			if filter.Before = run.ID; run.Group() != request.Group() || run.Commit != commit && run.Head != commit {
				continue
			}
			if !hasRun {
				base, hasRun = run.Base, true
			}
			if run.Base != base {
				continue
			}
			if result, err := p.Reports.Get(ctx, run); !errors.Is(err, queue.ErrNoReport) {
				return result, true, err
			}
		}
		if err != nil || len(runs) < pageSize {
			return nil, hasRun, err
		}
	}
	return nil, hasRun, nil
}

// syncStatus gives a run's commit the status that the run has no report for: pending
// while it is under way, and an error if it ended early. It reports whether the run has ended.
func (p *Pulls) syncStatus(ctx context.Context, request queue.Request) (ended bool, err error) {
	if run, err := p.Queue.Get(ctx, request.ID); errors.Is(err, queue.ErrNotFound) || err == nil && run.Status == queue.Completed {
		return true, nil
	}
	err = p.holding(ctx, writing, request, func(ctx context.Context, publisher *forge.Publisher) error {
		run, err := p.Queue.Get(ctx, request.ID)
		switch ended = run.Status.Final(); {
		case err != nil, run.Status == queue.Completed, !ended && run.ReviewID != "":
			return err
		case !ended:
			return publisher.SetPending(ctx, run.Head)
		}
		others, err := p.Queue.Unfinished(ctx, run.Group())
		for _, other := range others {
			if other.Head == run.Head && other.ID != run.ID {
				return nil // The status is that run's now.
			}
		}
		if err != nil {
			return err
		}
		return publisher.SetError(ctx, run.Head, p.redact(run.Reason))
	})
	return ended, err
}

// saySkipped leaves the status to a run that has been asked for since.
func (p *Pulls) saySkipped(ctx context.Context, request queue.Request, reason string) error {
	return p.holding(ctx, writing, request, func(ctx context.Context, publisher *forge.Publisher) error {
		runs, err := p.Queue.Unfinished(ctx, request.Group())
		if err != nil || slices.ContainsFunc(runs, func(run queue.Request) bool { return run.Head == request.Head }) {
			return err
		}
		return publisher.SetSkipped(ctx, request.Head, reason, reason == Draft)
	})
}
