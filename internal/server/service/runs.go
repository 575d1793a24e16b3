package service

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
)

const (
	defaultPage = 50
	maxPage     = 200
	// FollowPeriod is how often [Service.Follow] looks for news, which any process may have written.
	FollowPeriod = 200 * time.Millisecond
)

// Page is some runs, newest first.
type Page struct {
	Runs []queue.Run `json:"runs"`
	// Next is the Before of the next page, or empty on the last.
	Next string `json:"next,omitempty"`
}

// Runs lists runs. The zero filter gives the newest 50.
func (s *Service) Runs(ctx context.Context, filter queue.Filter) (_ Page, err error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	limit := cmp.Or(filter.Limit, defaultPage)
	if limit < 1 || limit > maxPage {
		return Page{}, config.Invalid("limit takes a number from 1 to %d", maxPage)
	}
	if filter.Before != "" && !queue.IsID(filter.Before) {
		return Page{}, config.Invalid(`before takes the "next" of an earlier page`)
	}
	if filter.Status != "" {
		if filter.Status, err = config.ParseEnum("status", string(filter.Status), filter.Status.Values()); err != nil {
			return Page{}, err
		}
	}
	if filter.Repo != "" {
		address, err := mirror.ParseAddress(filter.Repo)
		if err != nil {
			return Page{}, config.Invalid("repo is refused: %w", err)
		}
		filter.Repo = address.String()
	}
	filter.Limit = limit + 1
	runs, err := s.Queue.List(ctx, filter)
	if len(runs) > limit {
		return Page{Runs: runs[:limit], Next: runs[limit-1].ID}, err
	}
	return Page{Runs: runs}, err
}

// Detail is a run with its result.
type Detail struct {
	queue.Run
	// Report is nil until the review has ended. Its findings carry the decisions made since, and
	// its usage is that of all attempts. Its verdict stays as it was reached.
	Report *report.Report
}

// Run returns one run.
func (s *Service) Run(ctx context.Context, id string) (Detail, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	run, err := s.Queue.Get(ctx, id)
	if err != nil {
		return Detail{}, err
	}
	result, err := s.Reports.Get(ctx, run)
	if errors.Is(err, queue.ErrNoReport) {
		return Detail{Run: run}, nil
	}
	if err != nil {
		return Detail{}, err
	}
	result.RunID, result.Usage = run.ID, &run.Usage
	err = s.addDecisions(ctx, run.Repo, result)
	if run.Verdict != "" {
		run.Verdict = result.Verdict
	}
	return Detail{Run: run, Report: result}, err
}

// Events returns a run's events whose Seq is above after.
func (s *Service) Events(ctx context.Context, id string, after int64) ([]queue.Event, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	var all []queue.Event
	for {
		events, err := s.Queue.Events(ctx, id, after)
		all = append(all, events...)
		if err != nil || len(events) < queue.EventPage {
			return all, err
		}
		after = events[len(events)-1].Seq
	}
}

// Update is a look at a run.
type Update struct {
	Run queue.Run
	// Events are those since the last update.
	Events []queue.Event
}

// Follow yields an update at once and then every FollowPeriod, with news or without. It ends after
// an error, after the update in which the run is final, or when ctx ends or the process drains.
func (s *Service) Follow(ctx context.Context, id string, after int64) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		for {
			update, err := s.look(ctx, id, after)
			if !yield(update, err) || err != nil || update.Run.Status.Final() {
				return
			}
			if count := len(update.Events); count > 0 {
				after = update.Events[count-1].Seq
			}
			select {
			case <-ctx.Done():
				return
			case <-s.Drain:
				return
			case <-time.After(FollowPeriod):
			}
		}
	}
}

// look reads the record first, since an owner's events are all written by the time its run is final.
func (s *Service) look(ctx context.Context, id string, after int64) (update Update, err error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	if update.Run, err = s.Queue.Get(ctx, id); err == nil {
		update.Events, err = s.Events(ctx, id, after)
	}
	return update, err
}
