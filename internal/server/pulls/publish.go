package pulls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/repos"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/internal/trust"
	"github.com/clawrun/clawrun/state"
)

// Prepare returns the stated intent of a run's pull request, once the store has its record. A review goes on without either,
// unless the forge is not trusted: no wait mends that, so the result could not be published.
func (p *Pulls) Prepare(ctx context.Context, request queue.Request) (intent string, _ error) {
	const patience = 30 * time.Second
	if request.Pull == nil {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	intent = request.Pull.Title
	err := p.holding(ctx, writing, request, func(ctx context.Context, publisher *forge.Publisher) error {
		stated, err := p.begin(ctx, request, publisher)
		intent = cmp.Or(stated, intent)
		return err
	})
	if errors.Is(err, trust.ErrUntrusted) {
		return "", err
	}
	if err != nil && !errors.Is(err, ErrNoToken) {
		p.Log.Warn("cannot read the pull request before its review", "run", request.ID, "error", err)
	}
	return intent, nil
}

// begunRun is the latest run of a pull request that this process has announced.
type begunRun struct{ id, intent string }

// begin marks a run's commit as pending, restores the record, and returns the stated intent. The run's
// acceptance and its start both need that, and whichever comes first does it.
func (p *Pulls) begin(ctx context.Context, request queue.Request, publisher *forge.Publisher) (intent string, _ error) {
	if last, known := p.begun.Load(request.Group()); known && last.(begunRun).id == request.ID {
		return last.(begunRun).intent, nil
	}
	pull, record, err := publisher.Begin(ctx, request.Head, request.CreatedAt.After(p.Started))
	if err == nil && request.Pull.MergeCommit != "" && request.Pull.Number != 0 {
		// A merge queue's commit has no summary of its own.
		var discussion *forge.Discussion
		if discussion, err = publisher.Discussion(ctx); err == nil {
			pull, record = discussion.Pull, discussion.Record
		}
	}
	if record != nil {
		err = errors.Join(err, p.withStore(ctx, request, func(store *state.Store) error { return history.SaveRecord(ctx, store, record) }))
	}
	if err == nil {
		p.begun.Store(request.Group(), begunRun{request.ID, pull.Intent()})
	}
	return pull.Intent(), err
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
		change := forge.Reviewed{Diff: diff, Tree: snapshot}
		err = p.withStore(ctx, request, func(store *state.Store) (err error) {
			change.Record, err = loadRecord(ctx, store, request)
			return errors.Join(err, history.Reconsider(ctx, store, &result, nil))
		})
		if err := errors.Join(err, stillOwned(ctx)); err != nil {
			return err
		}
		published, err = publisher.Publish(ctx, &result, change)
		if errors.Is(err, forge.ErrMissedFindings) {
			return p.Submit(ctx, request, text.DigestOf("missed findings", request.Group(), request.Head))
		}
		if err != nil {
			return fmt.Errorf("publish to %s: %w", publisher.Name(), err)
		}
		return nil
	})
	return published, err
}

func loadRecord(ctx context.Context, store *state.Store, request queue.Request) (*findings.Record, error) {
	return history.LoadRecord(ctx, store, findings.PullRequestName(request.Pull.Number), func(...string) {}) // The review warns of damage.
}

// republish brings a pull request up to date with people's decisions, and returns its head's report or nil.
func (p *Pulls) republish(ctx context.Context, request queue.Request, decided *findings.Record) (result *report.Report, err error) {
	err = p.holding(ctx, writing, request, func(ctx context.Context, publisher *forge.Publisher) (err error) {
		result, err = publisher.Republish(ctx, decided)
		return err
	})
	return result, err
}

// publishDecisions publishes what people have decided on the dashboard or through the API.
func (p *Pulls) publishDecisions(ctx context.Context, request queue.Request) error {
	return p.withStore(ctx, request, func(store *state.Store) error {
		record, err := loadRecord(ctx, store, request)
		if err == nil {
			_, err = p.republish(ctx, request, record)
		}
		return err
	})
}

// syncStatus gives a run's commit the status that the run has no report for: pending
// while it is under way, and an error if it ended early. It reports whether the run has ended.
func (p *Pulls) syncStatus(ctx context.Context, request queue.Request) (ended bool, err error) {
	if run, err := p.Queue.Get(ctx, request.ID); errors.Is(err, queue.ErrNotFound) || err == nil && run.Status == queue.Completed {
		p.begun.Delete(request.Group())
		return true, nil
	}
	err = p.holding(ctx, writing, request, func(ctx context.Context, publisher *forge.Publisher) error {
		run, err := p.Queue.Get(ctx, request.ID)
		switch ended = run.Status.Final(); {
		case err != nil, run.Status == queue.Completed, !ended && run.ReviewID != "":
			return err
		case !ended && !run.WaitingSince.IsZero():
			return publisher.SetWaiting(ctx, run.Head, p.redact(run.Reason))
		case !ended:
			_, err := p.begin(ctx, request, publisher)
			return err
		}
		p.begun.Delete(request.Group())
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

// refreshStatus announces a run that is under way once more, since a first review has no summary to tell of it.
func (p *Pulls) refreshStatus(ctx context.Context, request queue.Request) error {
	runs, err := p.Queue.Unfinished(ctx, request.Group())
	if err == nil && len(runs) > 0 {
		p.begun.Delete(request.Group())
		_, err = p.syncStatus(ctx, runs[len(runs)-1])
	}
	return errors.Join(err, p.holding(ctx, writing, request, func(ctx context.Context, publisher *forge.Publisher) error {
		return publisher.Refresh(ctx, request.Head)
	}))
}
